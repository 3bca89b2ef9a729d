"""Shallow Malay syntax in TensorFlow ops: part-of-speech tags, syntactic roles and a compression grammar."""
