"""Stored artifacts: run directories, SavedModels, their metadata and published versions."""
