"""Calibrates an ensemble's probabilities, and measures calibration."""

from typing import Any

import numpy as np

PRIOR_STRENGTH = 30  # The weight of the prior on the ensemble weights, as a number of validation rows.
BIN_COUNT = 10


def fit_ensemble_weights(logits: np.ndarray, y_true: np.ndarray, prior_weights: np.ndarray) -> tuple[float, float]:
    """Fits the weights of two models' logits by maximum likelihood, with an L2 penalty on their log-ratio to a prior.

    Args:
        logits: `(rows, classes, 2)`, the logits of both models on the validation set.
        y_true: `(rows,)`, the class ids.
        prior_weights: `(2,)`, the default weights. Each result is within a factor of e³ of its default.

    Returns:
        The weight of each model.
    """
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    def compute_loss(log_ratios: np.ndarray) -> float:
        log_probabilities = log_softmax(logits @ (prior_weights * np.exp(log_ratios)), axis=1)
        log_likelihood = log_probabilities[np.arange(len(y_true)), y_true].sum()
        return (PRIOR_STRENGTH * log_ratios @ log_ratios - log_likelihood) / len(y_true)

    first_weight, second_weight = prior_weights * np.exp(minimize(compute_loss, np.zeros(2), bounds=[(-3, 3)] * 2).x)
    return float(first_weight), float(second_weight)


def compute_calibration_metrics(confidences: np.ndarray, is_correct: np.ndarray) -> dict[str, Any]:
    """Computes the expected calibration error over `BIN_COUNT` bins of equal width.

    Args:
        confidences: `(rows,)`, the probability of each predicted class.
        is_correct: `(rows,)`, whether each prediction is correct.

    Returns:
        "calibration_error", and under "calibration" the mean "probability" and "accuracy" of each non-empty bin.
    """
    bin_indices = np.searchsorted(np.linspace(0, 1, BIN_COUNT + 1)[1:-1], confidences)
    bin_sizes = np.bincount(bin_indices)
    is_nonempty = bin_sizes > 0
    mean_confidences, accuracies = (
        np.bincount(bin_indices, values)[is_nonempty] / bin_sizes[is_nonempty] for values in (confidences, is_correct)
    )
    calibration_error = np.abs(mean_confidences - accuracies) @ bin_sizes[is_nonempty] / max(len(is_correct), 1)
    return {
        "calibration_error": float(calibration_error),
        "calibration": {"probability": mean_confidences.round(4).tolist(), "accuracy": accuracies.round(4).tolist()},
    }
