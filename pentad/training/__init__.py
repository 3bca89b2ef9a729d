"""The training pipeline and its components."""
