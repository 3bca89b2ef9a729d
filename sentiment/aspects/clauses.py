"""Decodes opinion targets from tags, and splits texts into clauses, in TensorFlow ops."""

from collections.abc import Iterable
from typing import NamedTuple

import tensorflow as tf

from pentad.tensor_ops import compute_row_ids, find_true_indices
from sentiment.aspects.model import BEGIN, OUTSIDE
from sentiment.preprocessing.hashing import hash_words
from sentiment.preprocessing.segment_ops import shift_left, shift_right
from sentiment.preprocessing.tokenizer import Tokens

CLAUSE_DELIMITERS = ",，。!！?？;；~～…"
# Targets that one of these joins share their opinion, as in 环境和服务都好.
COORDINATORS = "和与及跟、的/"
# In a text without punctuation, one of these before a target belongs to that target's clause.
CONJUNCTIONS = ("但是", "不过", "可是", "就是", "只是", "而且", "可惜", "然而", "虽然", "但", "而")


class ClauseSegmentation(NamedTuple):
    """The clauses and the targets of a batch of texts, in text order.

    Attributes:
        clauses: The tokens, without delimiters, with one row per clause.
        clause_rows: The `(clauses,)` index of each clause's text.
        target_clauses: The `(targets,)` index of each target's clause.
        target_starts: The `(targets,)` character offsets.
        target_ends: The `(targets,)` exclusive end offsets.
    """

    clauses: Tokens
    clause_rows: tf.Tensor
    target_clauses: tf.Tensor
    target_starts: tf.Tensor
    target_ends: tf.Tensor


def find_target_boundaries(tags: tf.Tensor, is_row_start: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns whether each token is the first of a target, and whether it is the last, from its `(tokens,)` `tags`."""
    is_target = tags != OUTSIDE
    is_first = is_target & ((tags == BEGIN) | ~shift_right(is_target) | is_row_start)
    return is_first, is_target & (shift_left(is_first) | ~shift_left(is_target))


def segment_clauses(tokens: Tokens, tags: tf.Tensor) -> ClauseSegmentation:
    """Splits `tokens` at punctuation, and before each further target of a clause that has its own opinion.

    Args:
        tokens: The tokens of the texts.
        tags: The `(tokens,)` tag of each.
    """
    keys, row_ids = tokens.keys.values, compute_row_ids(tokens.keys)
    is_delimiter, is_row_start = _match_keys(keys, CLAUSE_DELIMITERS), row_ids + 1 != shift_right(row_ids + 1)
    is_first, is_last = find_target_boundaries(tf.where(is_delimiter, OUTSIDE, tags), is_row_start)
    is_start = is_row_start | shift_right(is_delimiter)

    first_indices = find_true_indices(is_first)
    target_segments = tf.gather(tf.cumsum(tf.cast(is_start, tf.int32)), first_indices)
    has_earlier_target = tf.scatter_nd(
        first_indices[:, None], tf.cast(target_segments == shift_right(target_segments), tf.int32), tf.shape(keys)
    )
    is_coordinated = shift_right(is_last) | (shift_right(is_last, 2) & shift_right(_match_keys(keys, COORDINATORS)))
    is_split = (has_earlier_target > 0) & ~is_coordinated
    # The key of a character token is its code point.
    conjunction_pairs = [[ord(character) for character in word] for word in CONJUNCTIONS if len(word) == 2]
    token_pairs = tf.stack([keys, shift_left(keys)], axis=1)
    is_pair = tf.reduce_any(tf.reduce_all(token_pairs[:, None] == tf.constant(conjunction_pairs, tf.int64), 2), 1)
    splits_at_pair = is_pair & shift_left(is_split, 2)
    is_split &= ~shift_right(splits_at_pair, 2)
    splits_at_word = _match_keys(keys, CONJUNCTIONS) & shift_left(is_split)
    is_start |= splits_at_pair | splits_at_word | (is_split & ~shift_right(splits_at_word))

    kept_indices = find_true_indices(~is_delimiter)
    segment_ids = tf.gather(tf.cumsum(tf.cast(is_start, tf.int32)), kept_indices)
    is_clause_start = segment_ids != shift_right(segment_ids)
    start_indices = find_true_indices(is_clause_start)
    keys, starts, ends, is_han = (
        tf.gather(values, kept_indices) for values in (keys, tokens.starts, tokens.ends, tokens.is_han)
    )
    row_splits = tf.concat([start_indices, [tf.size(keys)]], axis=0)
    clause_keys = tf.RaggedTensor.from_row_splits(keys, row_splits, validate=False)
    first_token_indices = tf.gather(kept_indices, start_indices)
    return ClauseSegmentation(
        clauses=Tokens(clause_keys, starts, ends, is_han, tf.fill(tf.shape(start_indices), "")),
        clause_rows=tf.gather(row_ids, first_token_indices),
        target_clauses=tf.searchsorted(first_token_indices, first_indices, side="right") - 1,
        target_starts=tf.gather(tokens.starts, first_indices),
        target_ends=tf.gather(tokens.ends, find_true_indices(is_last)),
    )


def find_opinion_clauses(segmentation: ClauseSegmentation, is_neutral: tf.Tensor) -> tf.Tensor:
    """Returns the `(targets,)` index of the clause with the opinion on each target of `segmentation`.

    That is its own clause, unless the `(clauses,)` `is_neutral` is true for it and the next clause of the text has no
    target, as in 点了酸菜鱼，很好吃.
    """
    clause_rows, target_clauses = segmentation.clause_rows, segmentation.target_clauses
    target_counts = tf.math.unsorted_segment_sum(tf.ones_like(target_clauses), target_clauses, tf.size(clause_rows))
    is_continued = is_neutral & (clause_rows + 1 == shift_left(clause_rows + 1)) & shift_left(target_counts == 0)
    return target_clauses + tf.gather(tf.cast(is_continued, tf.int32), target_clauses)


def _match_keys(keys: tf.Tensor, words: Iterable[str]) -> tf.Tensor:
    """Returns whether each of the `(tokens,)` `keys` is that of one of `words`."""
    with tf.init_scope():
        word_keys = hash_words(list(words))
    return tf.reduce_any(keys[:, None] == word_keys, axis=1)
