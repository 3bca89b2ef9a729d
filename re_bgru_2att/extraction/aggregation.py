"""Aggregates the evidence sentences of each pair into one triple, in TensorFlow ops."""

from collections.abc import Sequence

import tensorflow as tf

from pentad.tensor_ops import to_string_tensor
from re_bgru_2att.extraction.sequence_ops import find_first_indices

type Outputs = dict[str, tf.Tensor]

# The evidence columns that `aggregate_evidence` takes after `pair`, in order.
AGGREGATED_KEYS = ("head", "senior", "attention", "logits")


def aggregate_evidence(
    labels: Sequence[str], pair: tf.Tensor, head: tf.Tensor, senior: tf.Tensor, attention: tf.Tensor, logits: tf.Tensor
) -> Outputs:
    """Applies sentence-level attention over the evidence rows of each pair.

    The SavedModel stores this as `extraction.merge`, with its parameter names and output keys.

    Args:
        labels: The labels, of which the first is the no-relation class.
        pair: `(rows,)` pair ids, consecutive from 0.
        head: `(rows,)` names.
        senior: `(rows,)`: 1 if the row's head is the senior, -1 if its tail is, and 0 if unknown.
        attention: `(rows,)` unnormalized attention scores.
        logits: `(rows, labels)` logits.

    Returns:
        `predicted`, `probability` and `directed` of shape `(pairs,)`. Of shape `(rows,)`, the attention `weight`, and
        `swapped`, which is true if the row's head is the tail of the triple.
    """
    pair_count = tf.maximum(tf.reduce_max(pair) + 1, 0)

    def sum_by_pair(values: tf.Tensor) -> tf.Tensor:
        return tf.math.unsorted_segment_sum(values, pair, pair_count)

    exponentials = tf.exp(attention - tf.gather(tf.math.unsorted_segment_max(attention, pair, pair_count), pair))
    weights = exponentials / tf.gather(sum_by_pair(exponentials), pair)
    probabilities = tf.nn.softmax(sum_by_pair(logits * weights[:, None]))[:, 1:]
    label_ids = tf.argmax(probabilities, axis=1)

    # The rows that predict the pair's label vote on whether the head of the pair's first row is the senior.
    is_reversed = head != tf.gather(head, tf.gather(find_first_indices(pair), pair))
    has_pair_label = tf.argmax(logits[:, 1:], axis=1) == tf.gather(label_ids, pair)
    votes = sum_by_pair(tf.where(has_pair_label, tf.where(is_reversed, -senior, senior), 0))
    return {
        "predicted": tf.gather(to_string_tensor(labels[1:]), label_ids),
        "probability": tf.reduce_max(probabilities, axis=1),
        "directed": votes != 0,
        "weight": weights,
        "swapped": is_reversed != (tf.gather(votes, pair) < 0),
    }


def build_triple_outputs(evidence: Outputs, pair_ids: tf.Tensor, aggregates: Outputs) -> Outputs:
    """Builds the outputs of the `extract` signature. They cannot be nested, so each triple has one evidence sentence.

    Args:
        evidence: The `(rows, ...)` outputs of `extraction.evidence`.
        pair_ids: The `(rows,)` pair ids.
        aggregates: The result of `aggregate_evidence`.

    Returns:
        `(pairs,)` tensors. `evidence`, `word`, `document`, `start` and `end` are those of the highest-weighted row.
    """
    pair_count, row_count, weights = tf.size(aggregates["predicted"]), tf.size(pair_ids), aggregates["weight"]
    has_max_weight = weights == tf.gather(tf.math.unsorted_segment_max(weights, pair_ids, pair_count), pair_ids)
    top_rows = tf.math.unsorted_segment_min(
        tf.where(has_max_weight, tf.range(row_count), row_count), pair_ids, pair_count
    )
    top_evidence = {key: tf.gather(values, top_rows) for key, values in evidence.items()}
    is_swapped = tf.gather(aggregates["swapped"], top_rows)
    return {
        "head": tf.where(is_swapped, top_evidence["tail"], top_evidence["head"]),
        "tail": tf.where(is_swapped, top_evidence["head"], top_evidence["tail"]),
        **{key: aggregates[key] for key in ("predicted", "probability", "directed")},
        "inferred": tf.math.unsorted_segment_min(tf.cast(evidence["inferred"], tf.int32), pair_ids, pair_count) > 0,
        "evidence": top_evidence["text"],
        **{key: top_evidence[key] for key in ("word", "document", "start", "end")},
    }
