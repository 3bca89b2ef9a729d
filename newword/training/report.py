"""The sections of a run's `report.html`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from newword.metrics import LabelledCandidates
from newword.modeling.cascade import Cascade
from newword.modeling.methods import DiscoveryMethod
from pentad.reporting.html_report import Section
from pentad.reporting.plots import plot_lines


def build_report_sections(
    method: DiscoveryMethod,
    metrics: Mapping[str, Mapping[str, Any]],
    scored_splits: Mapping[str, tuple[LabelledCandidates, np.ndarray]],
) -> list[Section]:
    """Returns a section of metrics and precision-recall curves, and one of the learned parameters.

    Args:
        method: The trained method.
        metrics: The metrics of each split.
        scored_splits: The candidates of each split, and their scores.
    """
    parameters = method.to_json() if isinstance(method, Cascade) else method.feature_weights
    curves = {name: _compute_curve(labelled, scores) for name, (labelled, scores) in scored_splits.items()}
    return [
        Section(
            "Scores",
            "The validation (dev) scores are cross-validated over the candidates of the training text.",
            [plot_lines(curves, "recall", "precision", unit_axes=True)],
            [{"split": name, **split_metrics} for name, split_metrics in metrics.items()],
        ),
        Section("Learned parameters", table=[{"name": name, "value": value} for name, value in parameters.items()]),
    ]


def _compute_curve(labelled: LabelledCandidates, scores: np.ndarray) -> tuple[list[float], list[float]]:
    """Returns the recall and the precision at the rank of each gold word."""
    rows = np.flatnonzero(labelled.is_evaluated & np.isfinite(scores))
    gold_ranks = 1 + np.flatnonzero(labelled.is_gold[rows[np.argsort(-scores[rows])]])
    correct_counts = np.arange(1, len(gold_ranks) + 1)
    return (correct_counts / labelled.gold_count).tolist(), (correct_counts / gold_ranks).tolist()
