"""Locates the mentions of the head and the tail in their text, with TensorFlow ops.

The texts of a batch are concatenated into one array of code points, and all positions index that array. The cost is
linear in the total length, so one long row does not slow down the others.
"""

from typing import NamedTuple

import tensorflow as tf

from pentad.tensor_ops import (
    EMPTY_TEXT_ERROR,
    MAX_TEXT_CHARACTERS,
    TEXT_TOO_LONG_ERROR,
    clear_overlong_texts,
    compute_row_ids,
    decode_code_points,
    find_true_indices,
    select_segment_minima,
)
from re_bgru_2att.data.examples import MAX_NAME_CHARACTERS, NO_OFFSET

_OUTER_WHITESPACE_PATTERN = r"^[\s\p{Z}]+|[\s\p{Z}]+$"
_SENTINEL_POSITION = 2**30


class Entity(NamedTuple):
    """The head or the tail of every row.

    Attributes:
        code_points: The `(rows, max_name_length + 2)` names, padded with -1.
        length: Their `(rows,)` lengths.
        mention_starts: The ascending `(mentions,)` start positions of the mentions in all rows.
        start: The `(rows,)` start positions of the selected mentions; undefined for a row with an error.
    """

    code_points: tf.Tensor
    length: tf.Tensor
    mention_starts: tf.Tensor
    start: tf.Tensor


class LocatedPairs(NamedTuple):
    """The `(rows, None)` code points of each `text`, its entities, and a `(rows,)` `error` that is "" on success."""

    text: tf.RaggedTensor
    head: Entity
    tail: Entity
    error: tf.Tensor


def locate_mentions(
    head: tf.Tensor, tail: tf.Tensor, text: tf.Tensor, head_start: tf.Tensor, tail_start: tf.Tensor
) -> LocatedPairs:
    """Selects one mention of each entity per row: the one at the given offset, or else the closest two.

    Args:
        head: `(rows,)` names.
        tail: `(rows,)` names.
        text: `(rows,)` texts.
        head_start: `(rows,)` character offsets of the head in its text, or `NO_OFFSET`.
        tail_start: The same for the tail.
    """
    names = [tf.strings.regex_replace(name, _OUTER_WHITESPACE_PATTERN, "") for name in (head, tail)]
    characters, is_text_too_long = _decode_with_limit(text, MAX_TEXT_CHARACTERS)
    decoded_names, is_name_too_long = zip(
        *(_decode_with_limit(name, MAX_NAME_CHARACTERS) for name in names), strict=True
    )
    padded_names = [name.to_tensor(-1, shape=(None, None)) for name in decoded_names]
    padded_names = [tf.pad(name, [[0, 0], [0, 2]], constant_values=-1) for name in padded_names]
    name_lengths = [name.row_lengths() for name in decoded_names]
    row_ids, row_starts = compute_row_ids(characters), characters.row_starts()
    occurrences = [
        _find_occurrences(characters, row_ids, name, length)
        for name, length in zip(padded_names, name_lengths, strict=True)
    ]

    # Each check is a `(rows,)` failure mask and a message. A row reports the first check that it fails.
    checks = [(is_text_too_long, TEXT_TOO_LONG_ERROR), (characters.row_lengths() == 0, EMPTY_TEXT_ERROR)]
    mention_starts, candidate_starts = [], []
    for side, (field, offset) in enumerate([("head", head_start), ("tail", tail_start)]):
        starts, other_side = occurrences[side], 1 - side
        rows = tf.gather(row_ids, starts)
        is_at_offset = starts - tf.gather(row_starts, rows) == tf.gather(offset, rows)
        is_standalone = ~_is_inside_longer_mention(
            starts, tf.gather(name_lengths[side], rows), occurrences[other_side], row_ids, name_lengths[other_side]
        )
        is_candidate = tf.where(tf.gather(offset, rows) == NO_OFFSET, is_standalone, is_at_offset)
        mention_starts.append(_apply_mask(starts, is_standalone | is_at_offset))
        candidate_starts.append(_apply_mask(starts, is_candidate))
        has_occurrence = _reduce_any_by_row(tf.ones_like(is_candidate), rows, tf.size(text))
        has_candidate = _reduce_any_by_row(is_candidate, rows, tf.size(text))
        prefix = f"{field} " + names[side]
        checks += [
            (is_name_too_long[side], f"the {field} is longer than {MAX_NAME_CHARACTERS} characters"),
            (name_lengths[side] == 0, f"the {field} is empty"),
            (~has_occurrence, prefix + " is not in the text"),
            (
                ~has_candidate & (offset != NO_OFFSET),
                prefix + f" is not at {field}_start, which counts characters from 0",
            ),
            (~has_candidate, prefix + " occurs only inside the other name"),
        ]

    selected_starts, has_pair = _select_closest_pairs(candidate_starts, name_lengths, row_ids)
    checks.append((~has_pair, "the text has no two separate mentions of " + names[0] + " and " + names[1]))
    error = tf.fill(tf.shape(text), "")
    for has_failed, message in reversed(checks):
        error = tf.where(has_failed, message, error)
    head_entity, tail_entity = map(Entity, padded_names, name_lengths, mention_starts, selected_starts, strict=True)
    return LocatedPairs(characters, head_entity, tail_entity, error)


def _decode_with_limit(strings: tf.Tensor, max_characters: int) -> tuple[tf.RaggedTensor, tf.Tensor]:
    strings, is_too_long = clear_overlong_texts(strings, max_characters)
    return decode_code_points(strings), is_too_long


def _find_occurrences(text: tf.RaggedTensor, row_ids: tf.Tensor, name: tf.Tensor, length: tf.Tensor) -> tf.Tensor:
    starts = find_true_indices(text.values == tf.gather(name[:, 0], row_ids))
    rows = tf.gather(row_ids, starts)
    positions = tf.minimum(starts[:, None] + tf.range(tf.shape(name)[1]), tf.size(row_ids) - 1)
    expected = tf.gather(name, rows)
    is_match = tf.reduce_all((tf.gather(text.values, positions) == expected) | (expected < 0), axis=1)
    return _apply_mask(starts, is_match & (starts + tf.gather(length, rows) <= tf.gather(text.row_limits(), rows)))


def _is_inside_longer_mention(
    starts: tf.Tensor, length: tf.Tensor, other_starts: tf.Tensor, row_ids: tf.Tensor, other_length: tf.Tensor
) -> tf.Tensor:
    """Returns whether each occurrence is inside an occurrence of a longer other name, as 王明 is in 王明华."""
    other_ends = other_starts + tf.gather(other_length, tf.gather(row_ids, other_starts))
    preceding_index = tf.searchsorted(other_starts, starts, side="right")
    start, end = (tf.gather(tf.pad(values, [[1, 0]]), preceding_index) for values in (other_starts, other_ends))
    return (starts + length <= end) & (length < end - start)


def _select_closest_pairs(
    starts: list[tf.Tensor], lengths: list[tf.Tensor], row_ids: tf.Tensor
) -> tuple[list[tf.Tensor], tf.Tensor]:
    """Returns the starts of each row's closest non-overlapping head and tail, and whether it has such a pair.

    Ties are resolved in favour of the earliest pair.
    """
    candidates = []
    for side in (0, 1):
        # Each mention is paired with the next mention of the other entity.
        rows = tf.gather(row_ids, starts[side])
        ends = starts[side] + tf.gather(lengths[side], rows)
        other_starts = tf.pad(starts[1 - side], [[0, 1]], constant_values=_SENTINEL_POSITION)
        next_starts = tf.gather(other_starts, tf.searchsorted(other_starts, ends))
        next_rows = tf.gather(tf.pad(row_ids, [[0, 1]], constant_values=-1), tf.minimum(next_starts, tf.size(row_ids)))
        head_and_tail = [starts[side], next_starts] if side == 0 else [next_starts, starts[side]]
        gaps = tf.where(next_rows == rows, next_starts - ends, _SENTINEL_POSITION)
        candidates.append(tf.stack([rows, gaps, starts[side], *head_and_tail]))
    rows, gaps, first_starts, head_starts, tail_starts = tf.unstack(tf.concat(candidates, axis=1), 5)

    row_count = tf.size(lengths[0])
    is_selected = select_segment_minima(gaps < _SENTINEL_POSITION, (gaps, first_starts, head_starts), rows, row_count)
    selected_starts = [
        tf.math.unsorted_segment_sum(tf.where(is_selected, positions, 0), rows, row_count)
        for positions in (head_starts, tail_starts)
    ]
    return selected_starts, _reduce_any_by_row(is_selected, rows, row_count)


def _reduce_any_by_row(mask: tf.Tensor, rows: tf.Tensor, row_count: tf.Tensor) -> tf.Tensor:
    return tf.math.unsorted_segment_sum(tf.cast(mask, tf.int32), rows, row_count) > 0


def _apply_mask(values: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    return tf.gather(values, find_true_indices(mask))
