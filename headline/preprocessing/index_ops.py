"""Ops on flat vectors with one element per token."""

import tensorflow as tf


def find_unique_pairs(left: tf.Tensor, right: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Assigns consecutive ids to the distinct pairs of the `(elements,)` int32 tensors `left` and `right`.

    Returns:
        The `(elements,)` pair id of each element, and the `(pairs,)` index of each pair's first occurrence.
    """
    unique_pairs, pair_ids = tf.unique(tf.bitcast(tf.stack([left, right], axis=1), tf.int64))
    return pair_ids, tf.math.unsorted_segment_min(tf.range(tf.size(left)), pair_ids, tf.size(unique_pairs))


def shift_right(values: tf.Tensor, fill_value: object) -> tf.Tensor:
    """Returns the predecessor of each of the `(elements,)` `values`, with `fill_value` for the first."""
    return tf.concat([[fill_value], values], axis=0)[:-1]
