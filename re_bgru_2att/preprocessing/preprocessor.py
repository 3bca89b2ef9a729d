"""Converts raw strings to model inputs with TensorFlow ops, in both training and serving."""

from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from pentad.tensor_ops import compute_row_ids, find_true_indices
from re_bgru_2att.config import RelationConfig
from re_bgru_2att.preprocessing.character_table import CharacterTable
from re_bgru_2att.preprocessing.mention_locator import Entity, LocatedPairs, locate_mentions
from re_bgru_2att.preprocessing.token_ids import (
    CHANNEL_COUNT,
    FIRST_ENTITY_ID,
    FIRST_REPEAT_ID,
    HEAD_START_TYPE,
    MAX_DISTANCE,
    NAME_SUFFIX_LENGTH,
    NON_ASCII_WHITESPACE,
    OUTSIDE_TYPE,
    SECOND_ENTITY_ID,
    SECOND_REPEAT_ID,
    SURNAME_MATCH_BASE_TYPE,
    TAIL_START_TYPE,
    UNKNOWN_ID,
)

_WHITESPACE_CODE_POINTS = [ord(character) for character in NON_ASCII_WHITESPACE]


class EncodedExamples(NamedTuple):
    """The output of `Preprocessor`.

    Attributes:
        tokens: `(rows, None, CHANNEL_COUNT)` token features. A row with an error has no tokens.
        offsets: The `(rows, None)` character offset of each token in its text.
        pair_features: `(rows, PAIR_FEATURE_COUNT)` binary features of the two names.
        name_suffixes: The `(rows, 2, NAME_SUFFIX_LENGTH)` ids of the last characters of the names, in text order.
        error: `(rows,)` messages; "" for a valid row.
    """

    tokens: tf.RaggedTensor
    offsets: tf.RaggedTensor
    pair_features: tf.Tensor
    name_suffixes: tf.Tensor
    error: tf.Tensor

    def gather_batch(self, row_indices: tf.Tensor) -> dict[str, tf.Tensor]:
        """Returns the model inputs `tokens` (padded), `pair` and `names` for `row_indices`.

        An empty row gets one unknown token, because cuDNN rejects empty sequences.
        """
        padded = tf.gather(self.tokens, row_indices).to_tensor()
        first_token = tf.maximum(tf.pad(padded[:, :1], [[0, 0], [0, 1], [0, 0]])[:, :1], [UNKNOWN_ID, 0, 0, 0])
        return {
            "tokens": tf.ensure_shape(tf.concat([first_token, padded[:, 1:]], axis=1), (None, None, CHANNEL_COUNT)),
            "pair": tf.gather(self.pair_features, row_indices),
            "names": tf.gather(self.name_suffixes, row_indices),
        }


class _Names(NamedTuple):
    """One name per row: `(rows, width)` code points that are padded with -1, and `(rows,)` lengths."""

    code_points: tf.Tensor
    length: tf.Tensor


class Preprocessor(tf.Module):
    """Locates the entities, masks their names, and encodes a window of tokens around them.

    Args:
        config: Provides `mask_names`, `name_features`, `maximum_length` and `margin`.
        vocabulary: `RESERVED_TOKENS` followed by the known characters.
    """

    def __init__(self, config: RelationConfig, vocabulary: Sequence[str]) -> None:
        self.config = config
        self.character_table = CharacterTable(vocabulary, UNKNOWN_ID)

    def __call__(
        self, head: tf.Tensor, tail: tf.Tensor, text: tf.Tensor, head_start: tf.Tensor, tail_start: tf.Tensor
    ) -> EncodedExamples:
        """Encodes a batch. The arguments are the `(rows,)` tensors that `locate_mentions` takes."""
        pairs = locate_mentions(head, tail, text, head_start, tail_start)
        code_points, row_ids = pairs.text.values, compute_row_ids(pairs.text)
        is_head_first = pairs.head.start < pairs.tail.start
        first, second = _sort_names_by_position(pairs.head, pairs.tail, is_head_first)

        ids, types, is_token = self._encode_characters(pairs, row_ids, is_head_first)
        if self.config.name_features:
            is_first_surname, is_second_surname = (
                tf.cast(code_points == tf.gather(name.code_points[:, 0], row_ids), tf.int32) for name in (first, second)
            )
            surname_bits = is_first_surname + 2 * is_second_surname
            is_surname_match = (types == OUTSIDE_TYPE) & (surname_bits > 0)
            types = tf.where(is_surname_match, SURNAME_MATCH_BASE_TYPE + surname_bits, types)

        # `token_indices[i]` counts the tokens before character i, so it is the index of the token that starts there.
        token_indices = tf.pad(tf.cumsum(tf.cast(is_token, tf.int32)), [[1, 0]])
        is_in_window = self._compute_window_mask(pairs, token_indices, row_ids)
        positions = find_true_indices(is_token & is_in_window & tf.gather(pairs.error == "", row_ids))
        token_rows, window_indices = tf.gather(row_ids, positions), tf.gather(token_indices, positions)
        distances = []
        for entity in (pairs.head, pairs.tail):
            entity_indices = tf.gather(tf.gather(token_indices, entity.start), token_rows)
            distances.append(
                tf.clip_by_value(window_indices - entity_indices, -MAX_DISTANCE, MAX_DISTANCE) + MAX_DISTANCE
            )
        features = tf.stack([tf.gather(ids, positions), tf.gather(types, positions), *distances], axis=1)
        tokens = tf.RaggedTensor.from_value_rowids(features, token_rows, tf.size(text), validate=False)
        offsets = tokens.with_values(positions - tf.gather(pairs.text.row_starts(), token_rows))
        name_suffixes = tf.stack([self.character_table(_gather_suffix(name)) for name in (first, second)], axis=1)
        return EncodedExamples(tokens, offsets, _compute_pair_features(first, second), name_suffixes, pairs.error)

    def _encode_characters(
        self, pairs: LocatedPairs, row_ids: tf.Tensor, is_head_first: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Returns each character's id, its entity type, and whether it starts a token. A masked name is one token."""
        code_points = pairs.text.values
        ids = self.character_table(code_points)
        positions = tf.range(tf.size(row_ids))
        types = tf.zeros_like(ids)
        # Whitespace in Chinese text comes from a segmenter, a PDF or a spreadsheet, and must not affect the prediction.
        is_token = (code_points > ord(" ")) & tf.reduce_all(code_points[:, None] != _WHITESPACE_CODE_POINTS, axis=1)
        entities = [(pairs.head, HEAD_START_TYPE, is_head_first), (pairs.tail, TAIL_START_TYPE, ~is_head_first)]
        # The selected mentions are written last, so they overwrite any other mentions that they overlap.
        for is_selected in (False, True):
            marker_ids = (FIRST_ENTITY_ID, SECOND_ENTITY_ID) if is_selected else (FIRST_REPEAT_ID, SECOND_REPEAT_ID)
            for entity, start_type, is_first in entities:
                start = tf.gather(entity.start, row_ids) if is_selected else _find_preceding_starts(entity, row_ids)
                offset, length = positions - start, tf.gather(entity.length, row_ids)
                is_inside = (start >= tf.gather(pairs.text.row_starts(), row_ids)) & (offset >= 0) & (offset < length)
                type_offset = tf.where(offset == 0, 0, tf.where(offset == length - 1, 2, 1))
                types = tf.where(is_inside, start_type + type_offset, types)
                if self.config.mask_names:
                    ids = tf.where(is_inside, tf.gather(tf.where(is_first, *marker_ids), row_ids), ids)
                is_token = tf.where(is_inside, (offset == 0) | (not self.config.mask_names), is_token)
        return ids, types, is_token

    def _compute_window_mask(self, pairs: LocatedPairs, token_indices: tf.Tensor, row_ids: tf.Tensor) -> tf.Tensor:
        """Selects the pair and a margin around it. If the pair does not fit, tokens in its middle are dropped."""
        head, tail, max_length = pairs.head, pairs.tail, self.config.maximum_length
        start = tf.gather(token_indices, tf.minimum(head.start, tail.start))
        end_position = tf.maximum(head.start + head.length, tail.start + tail.length)
        end = tf.gather(token_indices, tf.minimum(end_position, tf.size(row_ids)))
        left_margin = tf.minimum(start - tf.gather(token_indices, pairs.text.row_starts()), self.config.margin)
        right_margin = tf.minimum(tf.gather(token_indices, pairs.text.row_limits()) - end, self.config.margin)
        # A distant pair still keeps some context on each side, which contains cues such as 的妻子.
        margin_budget = tf.maximum(max_length - (end - start), tf.minimum(left_margin + right_margin, max_length // 4))
        left_margin = tf.minimum(left_margin, tf.maximum(margin_budget // 2, margin_budget - right_margin))
        right_margin = tf.minimum(right_margin, margin_budget - left_margin)
        inner_length = max_length - left_margin - right_margin
        bounds = [
            start - left_margin,
            start + inner_length // 2,
            end - (inner_length - inner_length // 2),
            end + right_margin,
        ]
        window_start, gap_start, gap_end, window_end = (tf.gather(bound, row_ids) for bound in bounds)
        indices = token_indices[:-1]
        return (indices >= window_start) & (indices < window_end) & ((indices < gap_start) | (indices >= gap_end))


def _find_preceding_starts(entity: Entity, row_ids: tf.Tensor) -> tf.Tensor:
    """Returns, for each character, the start of the last mention of `entity` at or before it, or -1."""
    starts = entity.mention_starts
    mention_counts = tf.cumsum(tf.scatter_nd(starts[:, None], tf.ones_like(starts), tf.shape(row_ids)))
    return tf.gather(tf.pad(starts, [[1, 0]], constant_values=-1), mention_counts)


def _sort_names_by_position(head: Entity, tail: Entity, is_head_first: tf.Tensor) -> tuple[_Names, _Names]:
    width = tf.maximum(tf.shape(head.code_points)[1], tf.shape(tail.code_points)[1])
    padded_head, padded_tail = (
        tf.pad(entity.code_points, [[0, 0], [0, width - tf.shape(entity.code_points)[1]]], constant_values=-1)
        for entity in (head, tail)
    )
    row_mask = is_head_first[:, None]
    return (
        _Names(tf.where(row_mask, padded_head, padded_tail), tf.where(is_head_first, head.length, tail.length)),
        _Names(tf.where(row_mask, padded_tail, padded_head), tf.where(is_head_first, tail.length, head.length)),
    )


def _gather_suffix(names: _Names) -> tf.Tensor:
    """Returns the last `NAME_SUFFIX_LENGTH` code points of each name, which correlate with the person's sex."""
    indices = tf.maximum(names.length[:, None] + tf.range(-NAME_SUFFIX_LENGTH, 0), 0)
    return tf.maximum(tf.gather(names.code_points, indices, batch_dims=1), 0)


def _compute_pair_features(first: _Names, second: _Names) -> tf.Tensor:
    """Chinese relatives often share a surname and, within a generation, a character of the given name."""
    has_same_surname = first.code_points[:, 0] == second.code_points[:, 0]
    has_same_last_character = _gather_suffix(first)[:, -1] == _gather_suffix(second)[:, -1]
    given_name = first.code_points[:, 1:4, None]
    features = [
        has_same_surname,
        has_same_surname & (first.code_points[:, 1] == second.code_points[:, 1]),
        has_same_surname & has_same_last_character,
        has_same_surname & (first.length == second.length),
        has_same_last_character,
        tf.reduce_any((given_name == second.code_points[:, None, 1:4]) & (given_name >= 0), axis=(1, 2)),
    ]
    for length in (first.length, second.length):
        features += [length == 2, length == 3, length > 3]
    return tf.cast(tf.stack(features, axis=1), tf.float32)
