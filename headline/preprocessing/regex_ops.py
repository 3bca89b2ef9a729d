"""String ops on tensors of text. Patterns are in RE2 syntax, which has no look-ahead."""

from collections.abc import Iterable

import tensorflow as tf

# Cleaning removes control characters, so later steps can use this one as a placeholder or delimiter.
SENTINEL = "\x01"


def apply_rewrites(texts: tf.Tensor, rewrites: Iterable[tuple[str, str]]) -> tf.Tensor:
    """Returns `texts` after applying each `(pattern, replacement)` of `rewrites` in order, to all matches."""
    for pattern, replacement in rewrites:
        texts = tf.strings.regex_replace(texts, pattern, replacement)
    return texts


def is_full_match(texts: tf.Tensor, pattern: str) -> tf.Tensor:
    """Returns whether `pattern` matches each of `texts` entirely."""
    return tf.strings.regex_full_match(texts, pattern)


def to_lowercase(texts: tf.Tensor) -> tf.Tensor:
    """Returns the UTF-8 `texts` in lowercase, including non-ASCII letters."""
    return tf.strings.lower(texts, encoding="utf-8")


def split_texts(texts: tf.Tensor, separators: str) -> tf.RaggedTensor:
    """Splits `(rows,)` `texts` at each ASCII character in `separators`, into `(rows, None)` non-empty pieces."""
    indices, pieces, _ = tf.raw_ops.StringSplit(input=texts, delimiter=separators, skip_empty=True)
    row_ids = tf.cast(indices[:, 0], tf.int32)
    return tf.RaggedTensor.from_value_rowids(pieces, row_ids, tf.size(texts), validate=False)


def join_rows(pieces: tf.RaggedTensor, separator: str = "") -> tf.Tensor:
    """Joins `(rows, None)` `pieces` with `separator`, into `(rows,)` texts."""
    return tf.strings.unsorted_segment_join(pieces.values, pieces.value_rowids(), pieces.nrows(), separator)
