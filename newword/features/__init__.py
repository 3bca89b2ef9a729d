"""Statistical features of candidate words."""
