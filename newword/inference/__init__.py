"""Discovery of new words with a trained or untrained method, and its output files."""
