"""Row-level and bag-level metrics, and the train/test overlap that inflates them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pentad.metrics.classification import (
    compute_classification_metrics,
    compute_precision_recall_curve,
    compute_predicted_classes,
)
from re_bgru_2att.data.examples import Example


def compute_bag_targets(targets: np.ndarray, bag_ids: np.ndarray, no_relation_id: int | None) -> np.ndarray:
    """Returns the `(bags,)` class of each bag: its most frequent relation, or no relation if no row has one.

    Args:
        targets: `(rows,)` class ids.
        bag_ids: `(rows,)` bag indices.
        no_relation_id: The id of the no-relation class, or None.
    """
    votes = np.zeros((bag_ids.max() + 1, targets.max() + 1), np.float32)
    np.add.at(votes, (bag_ids, targets), np.where(targets == no_relation_id, 0.5 / len(targets), 1))
    return votes.argmax(axis=1)


def compute_relation_metrics(
    y_true: np.ndarray, probabilities: np.ndarray, labels: Sequence[str], no_relation_id: int | None
) -> dict[str, Any]:
    """Returns classification metrics and the precision-recall curve.

    Args:
        y_true: `(rows,)` indices into `labels`.
        probabilities: `(rows, classes)` probabilities. An all-zero row was not scored, and counts as incorrect.
        labels: The model's classes, followed by any that occur only in `y_true`.
        no_relation_id: The class that the averages and the curve exclude, or None.
    """
    probabilities = np.pad(probabilities, [(0, 0), (0, len(labels) - probabilities.shape[1])])
    metrics = compute_classification_metrics(y_true, compute_predicted_classes(probabilities), labels, no_relation_id)
    return metrics | compute_precision_recall_curve(y_true, probabilities, no_relation_id)


def compute_overlap(train_examples: Sequence[Example], held_out_examples: Sequence[Example]) -> dict[str, float]:
    """Returns the fraction of `held_out_examples` whose text, unordered pair, or both occur in `train_examples`."""
    key_functions = {
        "texts": lambda example: example.text,
        "pairs": lambda example: frozenset(example.pair),
        "rows": lambda example: (frozenset(example.pair), example.text),
    }
    fractions = {}
    for name, get_key in key_functions.items():
        train_keys = set(map(get_key, train_examples))
        fractions[name] = sum(get_key(example) in train_keys for example in held_out_examples) / len(held_out_examples)
    return fractions
