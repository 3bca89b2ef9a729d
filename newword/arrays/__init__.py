"""NumPy arrays on disk, and sorting and grouping of integer keys."""
