"""Joins hard-wrapped lines and splits sentences, in TensorFlow ops.

All documents are concatenated into one array of code points, and the cost is linear in its length.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import tensorflow as tf

from pentad.console import track_progress
from pentad.data.chunking import HasText, iter_chunks
from pentad.tensor_ops import compute_row_ids, decode_code_points, find_true_indices, to_string_tensor
from re_bgru_2att.extraction.sequence_ops import encode_ranges, is_any_of, is_segment_start, shift_left, shift_right
from re_bgru_2att.preprocessing.token_ids import NON_ASCII_WHITESPACE

SENTENCE_TERMINATORS = "。！？!?｡"
CLOSING_PUNCTUATION = "”’」』）)"
# A line that ends in one of these continues on the next line.
CONTINUATION_PUNCTUATION = "，、：；,“（《"
LINE_BREAKS = "\n\r\x0b\x0c\x85\u2028\u2029"
_IDEOGRAPHIC_SPACE = 0x3000
_LINE_BREAK_PATTERN = rf"[\s\p{{Z}}]*[{LINE_BREAKS}][\s\p{{Z}}]*"


class SentenceBatch(NamedTuple):
    """The sentences of a batch of documents. A position is an index into `code_points.values`.

    Attributes:
        code_points: `(sentences, None)`, without whitespace except for a space between two ASCII words.
        sentence_ids: `(positions,)`: the sentence of each position.
        source_indices: `(positions,)`: the index of each position in `document_code_points.values`.
        document_ids: `(sentences,)`: the document of each sentence.
        starts_paragraph: `(sentences,)`: whether each sentence starts a paragraph, a heading or another line that does
            not continue a wrapped one.
        document_code_points: `(documents, None)`: the original texts.
    """

    code_points: tf.RaggedTensor
    sentence_ids: tf.Tensor
    source_indices: tf.Tensor
    document_ids: tf.Tensor
    starts_paragraph: tf.Tensor
    document_code_points: tf.RaggedTensor

    def slice_text(self, starts: tf.Tensor, ends: tf.Tensor) -> tf.Tensor:
        """Returns the string from each of the positions `starts` to the corresponding exclusive position in `ends`."""
        return encode_ranges(self.code_points.values, starts, ends)

    def slice_source_text(self, starts: tf.Tensor, ends: tf.Tensor) -> tf.Tensor:
        """Returns the original text of each non-empty range from `starts` to `ends`, with spaces but no line breaks."""
        source_starts, source_ends = (
            tf.gather(self.source_indices, starts),
            tf.gather(self.source_indices, ends - 1) + 1,
        )
        texts = encode_ranges(self.document_code_points.values, source_starts, source_ends)
        return tf.strings.regex_replace(texts, _LINE_BREAK_PATTERN, "")

    def to_strings(self) -> tf.Tensor:
        """Returns the `(sentences,)` texts."""
        return self.slice_text(self.code_points.row_starts(), self.code_points.row_limits())

    def get_sentence_bounds(self, positions: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the start and the exclusive end of the sentence that contains each of `positions`."""
        sentence_ids, row_splits = tf.gather(self.sentence_ids, positions), self.code_points.row_splits
        return tf.gather(row_splits, sentence_ids), tf.gather(row_splits, sentence_ids + 1)

    def get_document_ids(self, positions: tf.Tensor) -> tf.Tensor:
        """Returns the document that contains each of `positions`."""
        return tf.gather(self.document_ids, tf.gather(self.sentence_ids, positions))

    def get_document_spans(self, starts: tf.Tensor, ends: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Converts non-empty ranges from `starts` to `ends` to character offsets in the original documents."""
        document_starts = tf.gather(self.document_code_points.row_splits, self.get_document_ids(starts))
        first, last = (tf.gather(self.source_indices, positions) - document_starts for positions in (starts, ends - 1))
        return first, last + 1


def split_sentences(texts: tf.Tensor) -> SentenceBatch:
    """Returns the sentences of the `(documents,)` strings `texts`."""
    documents = decode_code_points(texts)
    code_points, document_ids = documents.values, compute_row_ids(documents)
    is_line_break = is_any_of(code_points, LINE_BREAKS)
    starts_crlf = (code_points == ord("\r")) & (shift_left(code_points) == ord("\n"))
    # Two line numbers are skipped between documents, so that their lines are never adjacent.
    line_numbers = tf.cumsum(tf.cast(is_line_break & ~starts_crlf, tf.int32), exclusive=True) + 2 * document_ids
    is_visible = (code_points > ord(" ")) & ~is_any_of(code_points, NON_ASCII_WHITESPACE + LINE_BREAKS)
    is_ascii = (code_points < 128) & is_visible & ~is_any_of(code_points, SENTENCE_TERMINATORS)
    is_word_separator = (code_points == ord(" ")) & shift_right(is_ascii) & shift_left(is_ascii)
    source_indices = find_true_indices(is_visible | is_word_separator)

    # `indents` is the width of the whitespace before each position in its line. An ideographic space has width 2.
    character_widths = 1 + tf.cast(code_points == _IDEOGRAPHIC_SPACE, tf.int32)
    cumulative_whitespace = tf.cumsum(tf.cast(~is_visible & ~is_line_break, tf.int32) * character_widths)
    line_starts = tf.searchsorted(line_numbers, tf.gather(line_numbers, source_indices))
    whitespace_before_line = tf.gather(tf.pad(cumulative_whitespace, [[1, 0]]), line_starts)
    indents = tf.gather(cumulative_whitespace, source_indices) - whitespace_before_line
    code_points, line_numbers = tf.gather(code_points, source_indices), tf.gather(line_numbers, source_indices)

    starts_paragraph = _detect_paragraph_starts(code_points, line_numbers, indents)
    is_terminator = is_any_of(code_points, SENTENCE_TERMINATORS)
    is_trailing = is_any_of(code_points, SENTENCE_TERMINATORS + CLOSING_PUNCTUATION)
    # A run of terminators and closing punctuation ends a sentence if it contains a terminator.
    run_ids = tf.cumsum(tf.cast(~is_trailing, tf.int32))
    run_has_terminator = tf.gather(tf.math.segment_max(tf.cast(is_terminator, tf.int32), run_ids), run_ids) > 0
    starts = find_true_indices(starts_paragraph | (~is_trailing & shift_right(run_has_terminator & is_trailing)))
    sentences = tf.RaggedTensor.from_row_starts(code_points, starts, validate=False)
    return SentenceBatch(
        code_points=sentences,
        sentence_ids=compute_row_ids(sentences),
        source_indices=source_indices,
        document_ids=tf.gather(document_ids, tf.gather(source_indices, starts)),
        starts_paragraph=tf.gather(starts_paragraph, starts),
        document_code_points=documents,
    )


def iter_sentences[Document: HasText](documents: Iterable[Document]) -> Iterator[tuple[str, Document]]:
    """Yields the text of each sentence of `documents`, with the document that contains it."""
    for batch in track_progress(iter_chunks(documents), "Reading", skip_first=True):
        sentences = split_sentences(to_string_tensor([document.text for document in batch]))
        for text, document_id in zip(sentences.to_strings().numpy(), sentences.document_ids.numpy(), strict=True):
            yield text.decode(), batch[document_id]


def _detect_paragraph_starts(code_points: tf.Tensor, line_numbers: tf.Tensor, indents: tf.Tensor) -> tf.Tensor:
    """Returns whether each position starts a line that does not continue a wrapped one.

    A block is a run of lines with no blank line. A line is wrapped if it ends in `CONTINUATION_PUNCTUATION`, or if it
    is at least half as wide as its block and a later line of the block has a terminator. The next line continues it
    unless it is indented further. These conditions keep headings and list items separate.
    """
    first_positions = find_true_indices(is_segment_start(line_numbers))
    last_positions = shift_left(first_positions, tf.size(code_points)) - 1
    # From here on, each tensor has one element for each non-blank line.
    line_numbers, indents = tf.gather(line_numbers, first_positions), tf.gather(indents, first_positions)
    widths = last_positions + 1 - first_positions
    is_adjacent = line_numbers == shift_right(line_numbers, -2) + 1
    block_ids = tf.cumsum(tf.cast(~is_adjacent, tf.int32))
    block_widths = tf.gather(tf.math.segment_max(widths, block_ids), block_ids)
    terminator_counts = tf.gather(
        tf.cumsum(tf.cast(is_any_of(code_points, SENTENCE_TERMINATORS), tf.int32)), last_positions
    )
    has_later_terminator = tf.gather(tf.math.segment_max(terminator_counts, block_ids), block_ids) > terminator_counts
    is_wrapped = is_any_of(tf.gather(code_points, last_positions), CONTINUATION_PUNCTUATION)
    is_wrapped |= (2 * widths >= block_widths) & has_later_terminator
    is_continuation = is_adjacent & shift_right(is_wrapped) & (indents <= shift_right(indents) + 1)
    return tf.scatter_nd(first_positions[:, None], tf.cast(~is_continuation, tf.int32), tf.shape(code_points)) > 0
