"""Logistic regression on named columns.

scikit-learn's has no offset term, and importing it would take longer than a whole `discover` command.
"""

import numpy as np

from newword.counting.candidates import Columns

BIAS_KEY = "bias"
MAX_NEWTON_STEPS = 50

# The weight of each column by name, and the intercept under `BIAS_KEY`.
type FeatureWeights = dict[str, float]


def compute_log_odds(weights: FeatureWeights, columns: Columns) -> np.ndarray:
    """Returns the bias plus the weighted sum of those `columns` that have an entry in `weights`."""
    weighted_sum = sum(weight * columns[name] for name, weight in weights.items() if name != BIAS_KEY)
    return np.add(weights[BIAS_KEY], weighted_sum)


def fit_logistic_regression(
    columns: Columns, labels: np.ndarray, l2_penalty: float, offset: np.ndarray | float = 0
) -> FeatureWeights:
    """Fits the weights by Newton's method with step halving.

    Args:
        columns: The features, each of shape `(rows,)`.
        labels: Booleans of shape `(rows,)`.
        l2_penalty: The penalty on the weights of the standardized features.
        offset: A fixed term that is added to the log odds during fitting.

    Returns:
        The weights of the original, unstandardized `columns`.
    """
    features = np.stack(list(columns.values()), axis=1, dtype=float)
    means, scales = features.mean(axis=0), features.std(axis=0) + 1e-6
    features = np.column_stack([(features - means) / scales, np.ones(len(features))])
    penalties = np.append(np.full(len(columns), l2_penalty), 1e-3)

    def compute_loss(weights: np.ndarray) -> float:
        log_odds = features @ weights + offset
        return (np.logaddexp(0, log_odds) - labels * log_odds).sum() + penalties @ weights**2 / 2

    weights = np.zeros(len(penalties))
    for _ in range(MAX_NEWTON_STEPS):
        probabilities = _compute_sigmoid(features @ weights + offset)
        hessian = (features.T * (probabilities * (1 - probabilities))) @ features + np.diag(penalties)
        step = np.linalg.solve(hessian, features.T @ (probabilities - labels) + penalties * weights)
        current_loss = compute_loss(weights)
        while compute_loss(weights - step) > current_loss:
            step /= 2
        weights -= step
        if np.abs(step).max() < 1e-4:
            break
    unscaled_weights = weights[:-1] / scales
    bias = float(weights[-1] - unscaled_weights @ means)
    return {**dict(zip(columns, unscaled_weights.tolist(), strict=True)), BIAS_KEY: bias}


def fit_group_weights(
    group_ids: np.ndarray, group_count: int, labels: np.ndarray, l2_penalty: float, offset: np.ndarray
) -> np.ndarray:
    """Fits a logistic regression on one categorical feature. Groups are disjoint, so each is solved independently.

    Args:
        group_ids: Shape `(rows,)`. The group of each row, below `group_count`.
        group_count: The number of groups.
        labels: Booleans of shape `(rows,)`.
        l2_penalty: The penalty on each weight.
        offset: Shape `(rows,)`. A fixed term that is added to the log odds.

    Returns:
        Weights of shape `(group_count,)`, with 0 for a group without rows.
    """
    unique_ids, inverse_indices = np.unique(group_ids, return_inverse=True)
    weights = np.zeros(len(unique_ids))
    for iteration in range(MAX_NEWTON_STEPS // 2):
        probabilities = _compute_sigmoid(offset + weights[inverse_indices])
        gradient = np.bincount(inverse_indices, probabilities - labels) + l2_penalty * weights
        hessian_diagonal = np.bincount(inverse_indices, probabilities * (1 - probabilities)) + l2_penalty
        # A decaying step limit prevents oscillation.
        max_step = 2 * 0.8**iteration
        weights -= (gradient / hessian_diagonal).clip(-max_step, max_step)
    return np.bincount(unique_ids, weights, group_count)


def _compute_sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(log_odds / 2)) / 2
