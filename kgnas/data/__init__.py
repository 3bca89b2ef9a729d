"""Loading, splitting and sampling of knowledge graphs."""
