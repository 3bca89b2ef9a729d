"""Evaluation metrics of predicted class probabilities."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pentad.metrics.calibration import compute_calibration_metrics
from pentad.metrics.classification import compute_classification_metrics, compute_predicted_classes


def compute_sentiment_metrics(y_true: np.ndarray, probabilities: np.ndarray, labels: Sequence[str]) -> dict[str, Any]:
    """Returns the classification and calibration metrics.

    Args:
        y_true: `(rows,)` indices into `labels`.
        probabilities: `(rows, classes)` probabilities. An all-zero row was not scored, and counts as incorrect.
        labels: The model's `classes` labels, followed by any that occur only in `y_true`.
    """
    y_pred, is_scored = compute_predicted_classes(probabilities), probabilities.any(axis=1)
    calibration = compute_calibration_metrics(probabilities.max(axis=1)[is_scored], (y_pred == y_true)[is_scored])
    return compute_classification_metrics(y_true, y_pred, labels) | calibration
