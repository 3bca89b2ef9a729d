"""Locations of test data."""

from pathlib import Path

FIXTURES_DIRECTORY = Path(__file__).parents[1] / "fixtures"
