"""TensorFlow ops on flat `(length,)` sequences, which the extraction stages share."""

from collections.abc import Iterable

import tensorflow as tf

from pentad.tensor_ops import compute_row_ids, find_true_indices


def is_any_of(code_points: tf.Tensor, characters: Iterable[str]) -> tf.Tensor:
    """Returns whether each of `code_points` is one of `characters`."""
    sorted_codes = tf.constant(sorted({-1, *map(ord, characters)}))
    return tf.gather(sorted_codes, tf.searchsorted(sorted_codes, code_points, side="right") - 1) == code_points


def is_segment_start(segment_ids: tf.Tensor) -> tf.Tensor:
    """Returns whether each of the non-negative `segment_ids` is the first of a run of equal ids."""
    return segment_ids != shift_right(segment_ids, -1)


def find_group_splits(group_ids: tf.Tensor) -> tf.Tensor:
    """Returns the first index of each run of equal, non-negative `group_ids`, followed by their count."""
    return tf.concat([find_true_indices(is_segment_start(group_ids)), tf.shape(group_ids)], axis=0)


def shift_right(values: tf.Tensor, fill_value: object = 0) -> tf.Tensor:
    """Returns the predecessor of each of `values`, and `fill_value` for the first."""
    return tf.concat([tf.cast([fill_value], values.dtype), values], axis=0)[:-1]


def shift_left(values: tf.Tensor, fill_value: object = 0) -> tf.Tensor:
    """Returns the successor of each of `values`, and `fill_value` for the last."""
    return tf.concat([values, tf.cast([fill_value], values.dtype)], axis=0)[1:]


def expand_ranges(starts: tf.Tensor, ends: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the concatenated integers from each of `starts` to its exclusive end, and the range of each."""
    splits, values = tf.raw_ops.RaggedRange(starts=starts, limits=ends, deltas=1, Tsplits=tf.int32)
    return values, compute_row_ids(tf.RaggedTensor.from_row_splits(values, splits, validate=False))


def encode_ranges(code_points: tf.Tensor, starts: tf.Tensor, ends: tf.Tensor) -> tf.Tensor:
    """Returns the string of the `code_points` from each of `starts` to its exclusive end."""
    splits, indices = tf.raw_ops.RaggedRange(starts=starts, limits=ends, deltas=1)
    return tf.raw_ops.UnicodeEncode(
        input_values=tf.gather(code_points, indices), input_splits=splits, output_encoding="UTF-8"
    )


def find_first_indices(ids: tf.Tensor) -> tf.Tensor:
    """Returns the index of the first occurrence of each of the `ids`, which are consecutive from 0."""
    return tf.math.unsorted_segment_min(tf.range(tf.size(ids)), ids, tf.maximum(tf.reduce_max(ids) + 1, 0))


def compute_pair_ids(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
    """Numbers the distinct pairs of the non-negative int32 `first` and `second` from 0, by first occurrence."""
    return tf.unique(tf.cast(first, tf.int64) * 2**31 + tf.cast(second, tf.int64)).idx


def look_up_indices(keys: tf.Tensor, queries: tf.Tensor) -> tf.Tensor:
    """Returns the index of each of `queries` in the distinct `keys`, or `len(keys)` if it is absent."""
    return tf.minimum(tf.unique(tf.concat([keys, queries], axis=0)).idx[tf.size(keys) :], tf.size(keys))


def compute_scoped_ids(scope_ids: tf.Tensor, names: tf.Tensor) -> tf.Tensor:
    """Returns int32 ids from 0 that are equal exactly where both the integer `scope_ids` and the `names` are."""
    return tf.unique(tf.strings.join([tf.strings.as_string(scope_ids), names], " ")).idx
