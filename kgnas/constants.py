"""Constants that several subpackages share. This module imports nothing, so that `--help` can use it."""

STRATEGIES = ("warm", "cold", "random")
DEFAULT_ANSWER_COUNT = 10
MAX_ANSWER_COUNT = 1000

# Queries are scored against all entities in slices, to bound the size of the `(queries, entities)` score matrix.
MAX_SCORES_PER_SLICE = 2**22
MIN_QUERIES_PER_SLICE = 16
