"""Extracts a graph of people and their relations from raw documents."""
