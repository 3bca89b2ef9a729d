"""Extracts n-gram and polarity features with negation scopes, in TensorFlow ops.

A few thousand posts are too few to learn that 不 inverts every positive word. All lexicon words of one polarity
therefore share one feature, whose weight is learned from the labels like that of any n-gram.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from pentad.data.resources import get_resource_path
from pentad.tensor_ops import compute_row_ids, find_true_indices, to_string_tensor
from sentiment.preprocessing.hashing import HASH_MULTIPLIERS, build_hash_table
from sentiment.preprocessing.input_format import MAX_NGRAM_ORDER
from sentiment.preprocessing.segment_ops import shift_left, shift_right
from sentiment.preprocessing.tokenizer import Tokenizer, Tokens

LEXICON_PATH = get_resource_path("sentiment", "lexicon.tsv")
# The categories as lexicon.tsv spells them. A `passed over` word, such as 很, does not count towards the length of a
# negation scope. An `other` word contains a negation or a polar word as a substring, but is neither.
CATEGORY_NAMES = ("", "positive", "negative", "negation", "passed over", "other")
NONE, POSITIVE, NEGATIVE, NEGATION, SKIPPED, OTHER = range(len(CATEGORY_NAMES))
NEGATED = len(CATEGORY_NAMES)  # The polarity of a token in a negation scope, unless it ends a positive word.
NEGATION_SCOPE_TOKENS = 2
# The key of a polarity is this plus the polarity. These are code points of control characters, which are never tokens.
POLARITY_KEY_OFFSET = 16


class TokenFeatures(NamedTuple):
    """The features of all tokens of a batch, concatenated.

    Attributes:
        keys: `(tokens, FEATURES_PER_TOKEN)` int64 keys: of the n-gram of each order that ends at the token, and of
            its polarity, which is 0 if it has none.
        polarity_lengths: The `(tokens,)` length of the span, ending at the token, that determined its polarity.
    """

    keys: tf.Tensor
    polarity_lengths: tf.Tensor


class FeatureExtractor(tf.Module):
    """Maps the `Tokens` of `tokenizer` to `TokenFeatures`, using the sentiment lexicon."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        lines = [line.split("\t") for line in LEXICON_PATH.read_text("utf-8").splitlines()[1:]]
        entries = [(word, CATEGORY_NAMES.index(name)) for name, words in lines for word in words.split()]
        self.category_table = build_word_table(tokenizer, *zip(*entries, strict=True))

    def __call__(self, tokens: Tokens) -> TokenFeatures:
        """Returns the features of `tokens`. An n-gram that starts in a negation scope gets a different key."""
        positions = _compute_positions(tokens.keys)
        ngram_keys = compute_ngram_keys(tokens.keys, positions)
        categories, word_lengths, enclosing_categories = self._match_words(ngram_keys)
        # The middle token of an A-not-A question, such as 好不好 or 有没有, is not a negation.
        has_equal_neighbours = shift_right(ngram_keys[0]) == shift_left(ngram_keys[0])
        is_question = has_equal_neighbours & (word_lengths == 1) & (positions > 0) & (shift_left(positions) > 0)
        is_negation_end = (categories == NEGATION) & ~is_question
        is_counted = (enclosing_categories != NEGATION) & (enclosing_categories != SKIPPED)
        is_clause_start = ~tokens.is_han | (positions == 0)
        is_negated, negation_spans = _find_negation_scopes(is_negation_end, is_counted, is_clause_start, word_lengths)
        is_negated &= enclosing_categories != NEGATION

        # A word or an n-gram is negated if its first token is.
        word_starts = tf.range(tf.size(positions)) - tf.maximum(word_lengths - 1, 0)
        is_word_negated = tf.gather(is_negated, word_starts)
        is_polar = (categories == POSITIVE) | (categories == NEGATIVE)
        word_polarities = tf.where(is_word_negated, tf.where(categories == POSITIVE, NEGATIVE, NEGATED), categories)
        polarities = tf.where(is_polar, word_polarities, tf.where(is_negated, NEGATED, NONE))
        negation_offsets = tf.cast(is_negated, tf.int64) * HASH_MULTIPLIERS[1]
        keys = [ngram_keys[0] + negation_offsets]
        for lag in range(1, MAX_NGRAM_ORDER):
            keys.append(ngram_keys[lag] + _shift_within_rows(negation_offsets, positions, lag))
        keys.append(tf.cast(tf.where(polarities == NONE, 0, POLARITY_KEY_OFFSET + polarities), tf.int64))
        polarity_lengths = tf.where(is_negated | is_word_negated, negation_spans, tf.maximum(word_lengths, 1))
        return TokenFeatures(tf.stack(keys, axis=1), polarity_lengths)

    def _match_words(self, ngram_keys: list[tf.Tensor]) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Returns per token the category and length of the word ending at it, and the category of the enclosing one."""
        categories = lengths = tf.zeros_like(ngram_keys[0], tf.int32)
        for length, keys in enumerate(ngram_keys, 1):
            matches = self.category_table.lookup(keys)
            categories = tf.where(matches == NONE, categories, matches)
            lengths = tf.where(matches == NONE, lengths, length)
        # Of two overlapping words the later is kept, and the other suppresses nothing: 不满意 is 不 + 满意, not 不满.
        offsets, kept_lengths = range(1, MAX_NGRAM_ORDER), lengths
        for _ in range(2):
            is_overlapped = tf.reduce_any([shift_left(kept_lengths, offset) > offset for offset in offsets], axis=0)
            kept_lengths = tf.where(is_overlapped, 0, lengths)
        enclosing_categories = categories = tf.where(kept_lengths > 0, categories, NONE)
        for offset in offsets:
            is_enclosed = shift_left(kept_lengths, offset) > offset
            enclosing_categories = tf.where(is_enclosed, shift_left(categories, offset), enclosing_categories)
        return categories, kept_lengths, enclosing_categories


def build_word_table(tokenizer: Tokenizer, words: Sequence[str], values: Sequence[int]) -> tf.lookup.StaticHashTable:
    """Returns a table from the n-gram key of each of `words`, as `tokenizer` splits it, to its entry in `values`.

    Words of more than `MAX_NGRAM_ORDER` tokens are omitted, and the later of two equal ones wins. The default is 0.
    """
    token_keys = tokenizer(to_string_tensor(words)).keys
    ngram_keys = tf.stack(compute_ngram_keys(token_keys), axis=1).numpy()
    word_spans = zip(token_keys.row_limits().numpy(), token_keys.row_lengths().numpy(), values, strict=True)
    value_by_key = {
        ngram_keys[end - 1, length - 1]: value for end, length, value in word_spans if 1 <= length <= MAX_NGRAM_ORDER
    }
    return build_hash_table(np.array(list(value_by_key)), np.array(list(value_by_key.values()), np.int32), 0)


def _find_negation_scopes(
    is_negation_end: tf.Tensor, is_counted: tf.Tensor, is_clause_start: tf.Tensor, word_lengths: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns per token whether it is in a negation scope, and the length of the span from that negation to it."""
    # Entry 0 of each per-negation tensor is a sentinel for the tokens before the first negation.
    negation_ends = tf.pad(find_true_indices(is_negation_end), [[1, 0]])
    latest_negation_ids = tf.cumsum(tf.cast(is_negation_end, tf.int32))
    token_counts, clause_ids = (tf.cumsum(tf.cast(mask, tf.int32)) for mask in (is_counted, is_clause_start))
    negation_token_counts, negation_clause_ids, negation_lengths = (
        tf.gather(tf.pad(values, [[0, 1]]), negation_ends) for values in (token_counts, clause_ids, word_lengths)
    )
    # The second negation of a double negation, as in 不是不喜欢, cancels the first.
    negation_ids = tf.range(tf.size(negation_ends))
    is_double_negation = (
        (negation_ids > 1)
        & (negation_token_counts == shift_right(negation_token_counts))
        & (negation_clause_ids == shift_right(negation_clause_ids))
    )
    scope_limits = tf.where((negation_ids == 0) | is_double_negation, -1, negation_token_counts + NEGATION_SCOPE_TOKENS)
    preceding_counts = token_counts - tf.cast(is_counted, tf.int32)
    is_within_limit = preceding_counts < tf.gather(scope_limits, latest_negation_ids)
    is_same_clause = clause_ids == tf.gather(negation_clause_ids, latest_negation_ids)
    token_indices = tf.range(tf.size(latest_negation_ids))
    span_lengths = token_indices - tf.gather(negation_ends - negation_lengths, latest_negation_ids)
    return is_within_limit & is_same_clause, span_lengths


def _compute_positions(token_keys: tf.RaggedTensor) -> tf.Tensor:
    """Returns the `(tokens,)` index of each token within its row."""
    return tf.range(tf.size(token_keys.values)) - tf.gather(token_keys.row_starts(), compute_row_ids(token_keys))


def compute_ngram_keys(token_keys: tf.RaggedTensor, positions: tf.Tensor | None = None) -> list[tf.Tensor]:
    """Returns for each order the `(tokens,)` key of the n-gram ending at each token. Rows are left-padded with 0.

    `positions` is the index of each of `token_keys` within its row, if the caller has already computed it.
    """
    keys, positions = [token_keys.values], _compute_positions(token_keys) if positions is None else positions
    for lag in range(1, MAX_NGRAM_ORDER):
        lagged_keys = _shift_within_rows(token_keys.values, positions, lag)
        keys.append(keys[-1] * HASH_MULTIPLIERS[-lag] + lagged_keys + HASH_MULTIPLIERS[-lag - MAX_NGRAM_ORDER])
    return keys


def _shift_within_rows(values: tf.Tensor, positions: tf.Tensor, lag: int) -> tf.Tensor:
    """Returns the int64 value `lag` tokens before each token, or 0 if that is before the start of its row."""
    return shift_right(values, lag) * tf.cast(positions >= lag, tf.int64)
