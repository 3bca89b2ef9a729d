"""Constrained beam search and reranking."""
