"""Out-of-core n-gram counting and candidate generation."""
