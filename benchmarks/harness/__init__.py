"""Timing, memory measurement and load generation for the benchmarks."""
