"""A classifier's predictions, as signature outputs and as result rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from pentad.tensor_ops import to_string_tensor

CLASSIFIER_RESULT_FIELDS = ("predicted", "probability", "error")


def build_signature_outputs(labels: Sequence[str], probabilities: tf.Tensor, error: tf.Tensor) -> dict[str, tf.Tensor]:
    """Returns the outputs of a classifier's signature.

    Args:
        labels: The class names.
        probabilities: `(rows, len(labels))` class probabilities.
        error: `(rows,)` messages; "" for a row that was scored.

    Returns:
        `predicted` ("" for a row with an error) and `probability`, both `(rows,)`, with the two input tensors.
    """
    predicted = tf.gather(to_string_tensor(labels), tf.argmax(probabilities, axis=1))
    return {
        "predicted": tf.where(error == "", predicted, ""),
        "probability": tf.reduce_max(probabilities, axis=1),
        "probabilities": probabilities,
        "error": error,
    }


def decode_predictions(labels: Sequence[str], probabilities: np.ndarray, errors: np.ndarray) -> list[dict[str, Any]]:
    """Returns `predicted` and `probability` for each row; both are None, with an `error`, if it was not scored.

    Args:
        labels: The class names.
        probabilities: `(rows, len(labels))` class probabilities; all zero for a row that was not scored.
        errors: `(rows,)` UTF-8 messages.
    """
    rows = zip(probabilities.argmax(axis=1).tolist(), round_scores(probabilities.max(axis=1)), errors, strict=True)
    return [
        {"predicted": labels[class_id], "probability": probability}
        if probability
        else {"predicted": None, "probability": None, "error": error.decode()}
        for class_id, probability, error in rows
    ]


def round_scores(scores: np.ndarray) -> list[Any]:
    """Returns `scores` as a list of Python floats with six decimals."""
    return scores.astype(float).round(6).tolist()
