"""Entity matching between two knowledge graphs."""
