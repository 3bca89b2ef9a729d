"""HTML reports, plots and comparison tables."""
