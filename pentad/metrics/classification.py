"""Classification metrics from class ids.

They equal scikit-learn's, which the tests check. They are computed with NumPy because importing `sklearn.metrics`
would add about a fifth to the CPU time of `evaluate` on a small file.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

UNSCORED_CLASS_ID = -1  # The prediction for a row that the model rejected.
MAX_CURVE_POINTS = 100


def compute_predicted_classes(probabilities: np.ndarray) -> np.ndarray:
    """Returns the argmax of each row of `(rows, classes)` `probabilities`, or `UNSCORED_CLASS_ID` if it is all zero."""
    return np.where(probabilities.any(axis=1), probabilities.argmax(axis=1), UNSCORED_CLASS_ID)


def compute_top_margins(scores: np.ndarray) -> np.ndarray:
    """Returns the `(rows,)` differences between the two highest of each row of `(rows, classes)` `scores`."""
    return np.diff(np.sort(scores)[:, -2:]).ravel()


def compute_classification_metrics(
    y_true: np.ndarray, y_pred: np.ndarray, labels: Sequence[str], ignored_class_id: int | None = None
) -> dict[str, Any]:
    """Computes accuracy, and precision, recall and F1 per class and as micro and macro averages.

    Args:
        y_true: `(rows,)`, the true class ids.
        y_pred: `(rows,)`, the predicted class ids. `UNSCORED_CLASS_ID` counts as incorrect.
        labels: The name of each class.
        ignored_class_id: A class to exclude from the averages. The macro average also excludes the classes that are
            in neither `y_true` nor `y_pred`.

    Returns:
        "count", "errors" (the number of unscored rows), "accuracy", "micro_*", "macro_*", "classes" (by label), and
        "confusion", a `(classes, classes + 1)` matrix whose last column counts the unscored rows.
    """
    confusion = np.zeros((len(labels), len(labels) + 1), dtype=int)
    np.add.at(confusion, (y_true, y_pred), 1)
    correct_counts, predicted_counts = np.diagonal(confusion), confusion.sum(axis=0)[:-1]
    support = confusion.sum(axis=1)
    is_averaged = (np.arange(len(labels)) != ignored_class_id) & (predicted_counts + support > 0)
    class_metrics = _compute_precision_recall_f1(correct_counts, predicted_counts, support)
    micro_metrics = _compute_precision_recall_f1(
        correct_counts[is_averaged].sum(), predicted_counts[is_averaged].sum(), support[is_averaged].sum()
    )
    return {
        "count": len(y_true),
        "errors": int(confusion[:, -1].sum()),
        "accuracy": float(correct_counts.sum() / max(len(y_true), 1)),
        **{f"micro_{name}": float(value) for name, value in micro_metrics.items()},
        **{
            f"macro_{name}": float(values[is_averaged].sum() / max(is_averaged.sum(), 1))
            for name, values in class_metrics.items()
        },
        "classes": {
            label: {
                **{name: float(values[class_id]) for name, values in class_metrics.items()},
                "support": int(support[class_id]),
            }
            for class_id, label in enumerate(labels)
        },
        "confusion": confusion.tolist(),
    }


def compute_match_rates(correct_count: int, predicted_count: int, expected_count: int) -> dict[str, float]:
    """Returns `precision`, `recall` and `f1` if `correct_count` of the predicted items are among the expected ones."""
    rates = _compute_precision_recall_f1(*np.array([correct_count, predicted_count, expected_count]))
    return {name: float(rate) for name, rate in rates.items()}


def _compute_precision_recall_f1(
    correct_counts: np.ndarray, predicted_counts: np.ndarray, support: np.ndarray
) -> dict[str, np.ndarray]:
    return {
        "precision": correct_counts / np.maximum(predicted_counts, 1),
        "recall": correct_counts / np.maximum(support, 1),
        "f1": 2 * correct_counts / np.maximum(predicted_counts + support, 1),
    }


def compute_precision_recall_curve(
    y_true: np.ndarray, probabilities: np.ndarray, ignored_class_id: int | None
) -> dict[str, Any]:
    """Computes the micro-averaged precision-recall curve by ranking all (row, class) pairs.

    Args:
        y_true: `(rows,)`, the true class ids.
        probabilities: `(rows, classes)`. Pairs with probability 0, such as those of an unscored row, are not ranked.
        ignored_class_id: A class to exclude, or None.

    Returns:
        "average_precision", and under "curve" at most `MAX_CURVE_POINTS` values of "recall" and "precision".
    """
    class_ids = np.array([class_id for class_id in range(probabilities.shape[1]) if class_id != ignored_class_id])
    scores, is_correct = probabilities[:, class_ids].ravel(), (y_true[:, None] == class_ids).ravel()
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
    threshold_indices = np.flatnonzero(np.diff(scores[order], append=-1))  # The last index of each run of ties.
    true_positives = np.cumsum(is_correct[order])[threshold_indices]
    precision = true_positives / (threshold_indices + 1)
    recall = true_positives / max(np.count_nonzero(y_true != ignored_class_id), 1)
    recall_grid = np.linspace(0, recall.max(initial=0), MAX_CURVE_POINTS)
    point_indices = np.unique(np.searchsorted(recall, recall_grid))[: len(recall)]
    return {
        "average_precision": float(np.diff(recall, prepend=0) @ precision),
        "curve": {
            "recall": recall[point_indices].round(4).tolist(),
            "precision": precision[point_indices].round(4).tolist(),
        },
    }


def build_metrics_table(metrics: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Returns a table row for each class and average in `metrics`, a result of `compute_classification_metrics`."""
    averages = {
        f"{average} average": {name: metrics[f"{average}_{name}"] for name in ("precision", "recall", "f1")}
        for average in ("micro", "macro")
    }
    return [{"class": label, **values} for label, values in [*metrics["classes"].items(), *averages.items()]]


def build_confusion_table(metrics: Mapping[str, Any], numbered: bool = False) -> list[dict[str, Any]]:
    """Returns the confusion matrix in `metrics`, a result of `compute_classification_metrics`, as table rows.

    If `numbered` is true, rows are numbered and columns are headed by those numbers, so that the table fits a terminal.
    """
    row_names = [f"{number} {label}" if numbered else label for number, label in enumerate(metrics["classes"], 1)]
    column_names = [name.partition(" ")[0] if numbered else name for name in row_names]
    if metrics["errors"]:
        column_names.append("(not scored)")
    return [
        {"true \\ predicted": row_name, **dict(zip(column_names, counts, strict=False))}
        for row_name, counts in zip(row_names, metrics["confusion"], strict=True)
    ]
