"""Converts documents to the character ids of the document model, in TensorFlow ops."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import tensorflow as tf

from pentad.tensor_ops import find_true_indices, map_ranges
from re_bgru_2att.extraction.sentence_splitter import SentenceBatch, split_sentences
from re_bgru_2att.extraction.sequence_ops import find_group_splits, is_segment_start
from re_bgru_2att.ner.tag_ids import SEPARATOR_LENGTH, UNKNOWN_ID
from re_bgru_2att.preprocessing.character_table import CharacterFolder, CharacterTable

# A longer sentence is split into units of this length.
MAX_UNIT_LENGTH = 320
# A segment has the units that start within this many characters. With one more unit, it fits in a BERT.
SEGMENT_LENGTH = 160
# The approximate number of characters in one call of the character encoder.
SLICE_LENGTH = 2048


class EncodedDocuments(NamedTuple):
    """A batch of documents. A position is an index into the characters of `sentences`.

    Attributes:
        sentences: The sentences, with their original characters.
        code_points: `(positions,)` folded code points.
        character_ids: `(positions,)` vocabulary ids.
        document_ids: `(positions,)`: the document of each position.
        unit_starts: `(units,)`: the first position of each unit, which is a sentence or a part of a long one.
        segment_ids: `(positions,)`: the segment of each position. The character encoder reads each segment alone.
    """

    sentences: SentenceBatch
    code_points: tf.Tensor
    character_ids: tf.Tensor
    document_ids: tf.Tensor
    unit_starts: tf.Tensor
    segment_ids: tf.Tensor


class DocumentPreprocessor(tf.Module):
    """Splits and encodes documents. `characters` is the vocabulary, starting with the tagger's reserved tokens."""

    def __init__(self, characters: Sequence[str]) -> None:
        self.characters = list(characters)
        self.folder = CharacterFolder()
        self.table = CharacterTable(characters, UNKNOWN_ID)
        # Training and each exported function share one trace.
        self._traced_encode = tf.function(self._encode, [tf.TensorSpec([None], tf.string)], autograph=False)

    def __call__(self, texts: tf.Tensor) -> EncodedDocuments:
        """Encodes the `(documents,)` strings `texts`."""
        return self._traced_encode(texts)

    def _encode(self, texts: tf.Tensor) -> EncodedDocuments:
        sentences = split_sentences(texts)
        code_points = self.folder(sentences.code_points.values)
        positions = tf.range(tf.size(code_points))
        document_ids = sentences.get_document_ids(positions)
        is_unit_start = (positions - sentences.get_sentence_bounds(positions)[0]) % MAX_UNIT_LENGTH == 0
        unit_starts = find_true_indices(is_unit_start)
        starts_segment = mark_group_starts(unit_starts, tf.gather(document_ids, unit_starts), SEGMENT_LENGTH)
        unit_ids = tf.cumsum(tf.cast(is_unit_start, tf.int32)) - 1
        segment_ids = tf.gather(tf.cumsum(tf.cast(starts_segment, tf.int32)) - 1, unit_ids)
        return EncodedDocuments(sentences, code_points, self.table(code_points), document_ids, unit_starts, segment_ids)


def mark_group_starts(offsets: tf.Tensor, document_ids: tf.Tensor, group_length: int) -> tf.Tensor:
    """Returns whether each unit is the first of its document to start in an interval of `group_length`.

    Args:
        offsets: The `(units,)` ascending starts. The intervals are measured from the first unit of each document.
        document_ids: The `(units,)` ascending document indices.
        group_length: The length of an interval.
    """
    document_offsets = offsets - tf.gather(offsets, tf.searchsorted(document_ids, document_ids))
    return is_segment_start(document_ids) | is_segment_start(document_offsets // group_length)


def apply_to_segments(
    function: Callable[[tf.Tensor, tf.Tensor], Sequence[tf.Tensor]], inputs: tf.Tensor, segment_ids: tf.Tensor
) -> list[tf.Tensor]:
    """Calls `function` on one sequence of all segments, with `SEPARATOR_LENGTH` steps of zeros between them.

    Args:
        function: Maps `(1, time, ...)` inputs and their `(1, time)` padding mask to `(1, time, dim)` outputs.
        inputs: `(positions, ...)` values for at least one position.
        segment_ids: Their `(positions,)` ascending segment indices.

    Returns:
        The `(positions, dim)` outputs.
    """
    steps = tf.range(tf.size(segment_ids)) + SEPARATOR_LENGTH * (segment_ids - segment_ids[0])
    packed_inputs, step_counts = (
        tf.math.unsorted_segment_sum(values, steps, steps[-1] + 1)[None] for values in (inputs, tf.ones_like(steps))
    )
    return [tf.gather(outputs[0], steps) for outputs in function(packed_inputs, step_counts > 0)]


def map_segment_slices(
    function: Callable[[tf.Tensor, tf.Tensor], Sequence[tf.Tensor]],
    documents: EncodedDocuments,
    output_dims: Sequence[int],
) -> list[tf.Tensor]:
    """Like `apply_to_segments` on the character ids of `documents`, for about `SLICE_LENGTH` positions at a time."""
    segment_ids = documents.segment_ids
    splits = find_group_splits(tf.searchsorted(segment_ids, segment_ids) // SLICE_LENGTH)
    return map_ranges(
        lambda start, end: apply_to_segments(function, documents.character_ids[start:end], segment_ids[start:end]),
        splits,
        [tf.TensorSpec([None, dim]) for dim in output_dims],
    )
