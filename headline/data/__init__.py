"""Loading and validation of articles."""
