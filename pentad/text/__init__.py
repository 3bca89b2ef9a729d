"""Text normalization, Chinese language resources and word embeddings."""
