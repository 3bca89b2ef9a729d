"""The outputs of the `aspects` signature: how they are computed, and how they are read."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from pentad.inference.classifier_outputs import round_scores
from pentad.tensor_ops import to_string_tensor
from sentiment.aspects.clauses import find_opinion_clauses, segment_clauses
from sentiment.data.polarity import NEUTRAL, get_polarity
from sentiment.preprocessing.tokenizer import Tokens

# One text's row of each output.
type AspectOutputs = Mapping[str, np.ndarray]


def build_aspect_outputs(
    tokens: Tokens,
    tags: tf.Tensor,
    compute_probabilities: Callable[[Tokens], tf.Tensor],
    labels: Sequence[str],
) -> dict[str, tf.Tensor]:
    """Classifies every clause of a batch of texts, and assigns each target to one.

    Args:
        tokens: The tokens of the texts.
        tags: The `(tokens,)` tag of each.
        compute_probabilities: Returns the `(rows, len(labels))` class probabilities of the rows of its argument.
        labels: The class names.

    Returns:
        The `(rows,)` `error`; the `(rows, max_clauses)` `clause_starts`, `clause_ends`, `clause_labels` and
        `clause_probabilities`; and the `(rows, max_targets)` `target_starts`, `target_ends` and `target_clauses`, the
        index of each target's clause within its row. Integers are padded with -1.
    """
    row_count, segmentation = tf.size(tokens.errors), segment_clauses(tokens, tags)
    clauses, probabilities = segmentation.clauses, compute_probabilities(segmentation.clauses)
    class_ids = tf.argmax(probabilities, axis=1)
    is_neutral = tf.gather([get_polarity(label) == NEUTRAL for label in labels], class_ids)
    target_clauses = find_opinion_clauses(segmentation, is_neutral)
    clause_splits = tf.searchsorted(segmentation.clause_rows, tf.range(row_count + 1))
    target_rows = tf.gather(segmentation.clause_rows, target_clauses)
    target_splits = tf.searchsorted(target_rows, tf.range(row_count + 1))

    def pad_rows(values: tf.Tensor, row_splits: tf.Tensor, padding_value: Any = -1) -> tf.Tensor:
        return tf.RaggedTensor.from_row_splits(values, row_splits, validate=False).to_tensor(padding_value)

    return {
        "error": tokens.errors,
        "clause_starts": pad_rows(tf.gather(clauses.starts, clauses.keys.row_starts()), clause_splits),
        "clause_ends": pad_rows(tf.gather(clauses.ends, clauses.keys.row_limits() - 1), clause_splits),
        "clause_labels": pad_rows(tf.gather(to_string_tensor(labels), class_ids), clause_splits, ""),
        "clause_probabilities": pad_rows(tf.reduce_max(probabilities, axis=1), clause_splits, 0.0),
        "target_starts": pad_rows(segmentation.target_starts, target_splits),
        "target_ends": pad_rows(segmentation.target_ends, target_splits),
        "target_clauses": pad_rows(target_clauses - tf.gather(clause_splits, target_rows), target_splits),
    }


def decode_aspects(text: str, outputs: AspectOutputs, min_probability: float = 0) -> list[dict[str, Any]]:
    """Returns the targets of `text` in `outputs` whose clause is not neutral and has at least `min_probability`.

    Each is a dict with `target`, `label`, `probability`, `clause`, and the target's offsets `start` and `end`.
    """
    aspects, probabilities = [], round_scores(outputs["clause_probabilities"])
    columns = (outputs[name].tolist() for name in ("target_starts", "target_ends", "target_clauses"))
    for start, end, clause_index in zip(*columns, strict=True):
        if start < 0:
            break
        label, probability = outputs["clause_labels"][clause_index].decode(), probabilities[clause_index]
        if get_polarity(label) != NEUTRAL and probability >= min_probability:
            clause = text[outputs["clause_starts"][clause_index] : outputs["clause_ends"][clause_index]]
            aspect = {"target": text[start:end], "label": label, "probability": probability, "clause": clause}
            aspects.append(aspect | {"start": start, "end": end})
    return aspects


def get_clause_label(outputs: AspectOutputs, offset: int) -> str:
    """Returns the label in `outputs` of the last clause that starts at or before `offset`, or "" if there is none."""
    clause_count = np.count_nonzero((outputs["clause_starts"] >= 0) & (outputs["clause_starts"] <= offset))
    return outputs["clause_labels"][clause_count - 1].decode() if clause_count else ""
