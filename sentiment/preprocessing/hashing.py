"""Hashes text to int64 keys, which TensorFlow looks up much faster than strings."""

import hashlib
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from pentad.tensor_ops import compute_row_ids, decode_code_points, to_string_tensor

HASH_PERIOD = 64
# A key is the sum of `code_point * HASH_MULTIPLIERS[position % HASH_PERIOD]`, with int64 wraparound. The first
# multiplier is 1, so that the key of a single character is its code point.
HASH_MULTIPLIERS = np.frombuffer(hashlib.shake_128(b"pentad").digest(8 * HASH_PERIOD), "<i8") | 1
HASH_MULTIPLIERS[0] = 1


def hash_segments(code_points: tf.Tensor, segment_ids: tf.Tensor, segment_starts: tf.Tensor) -> tf.Tensor:
    """Returns the `(segments,)` int64 keys of consecutive segments of `code_points`.

    Args:
        code_points: `(characters,)` code points.
        segment_ids: The `(characters,)` ascending segment index of each character.
        segment_starts: The `(segments,)` index of each segment's first character.
    """
    positions = tf.range(tf.size(code_points)) - tf.gather(segment_starts, segment_ids)
    multipliers = tf.gather(HASH_MULTIPLIERS, tf.bitwise.bitwise_and(positions, HASH_PERIOD - 1))
    # Differences of prefix sums are faster than a segment sum.
    prefix_sums = tf.pad(tf.cumsum(tf.cast(code_points, tf.int64) * multipliers), [[1, 0]])
    boundary_sums = tf.gather(prefix_sums, tf.concat([segment_starts, [tf.size(code_points)]], axis=0))
    return boundary_sums[1:] - boundary_sums[:-1]


def hash_words(words: Sequence[str]) -> np.ndarray:
    """Returns the `(len(words),)` int64 keys of `words`."""
    code_points = decode_code_points(to_string_tensor(words))
    return hash_segments(code_points.values, compute_row_ids(code_points), code_points.row_starts()).numpy()


def build_hash_table(keys: np.ndarray, values: np.ndarray, default_value: float) -> tf.lookup.StaticHashTable:
    """Returns a table from the int64 `keys` to `values`, which maps any other key to `default_value`."""
    if not len(keys):  # TensorFlow does not support an empty table.
        keys, values = np.zeros(1, np.int64), np.full(1, default_value, values.dtype)
    initializer = tf.lookup.KeyValueTensorInitializer(keys, values)
    return tf.lookup.StaticHashTable(initializer, values.dtype.type(default_value))
