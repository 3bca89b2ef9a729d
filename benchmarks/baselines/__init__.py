"""Other tools that the benchmarks compare against."""
