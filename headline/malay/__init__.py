"""Malay word lists, morphology and syllabification, in plain Python."""
