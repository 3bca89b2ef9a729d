"""The methods that score candidates: the ranker and the paper's filter cascade."""
