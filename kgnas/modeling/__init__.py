"""The components of the model."""
