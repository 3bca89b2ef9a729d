"""Finds opinion targets, and classifies the clause of each."""
