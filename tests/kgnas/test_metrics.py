import numpy as np
import pytest

from kgnas.metrics import compute_ranking_metrics


def test_ranking_metrics_count_infinite_rank_as_miss():
    expected = {"mrr": (1 + 1 / 1.5 + 0.1) / 4, "hits1": 0.25, "hits10": 0.75}
    assert compute_ranking_metrics(np.array([1, 1.5, 10, np.inf])) == pytest.approx(expected)
