"""Ranking metrics: mean reciprocal rank (MRR) and Hits@k."""

import numpy as np

from pentad.errors import DivergedError

METRIC_NAMES = ("mrr", "hits1", "hits10")


def compute_ranking_metrics(ranks: np.ndarray) -> dict[str, float]:
    """Returns the `METRIC_NAMES` of the `(queries,)` 1-based `ranks`. An infinite rank counts as a miss.

    Raises:
        DivergedError: If a rank is NaN.
    """
    if np.isnan(ranks).any():
        raise DivergedError("The model's scores are not finite numbers. Start a new run with a lower learning_rate.")
    per_query_values = (1 / ranks.astype(float), ranks <= 1, ranks <= 10)
    return {name: float(np.mean(values)) for name, values in zip(METRIC_NAMES, per_query_values, strict=True)}
