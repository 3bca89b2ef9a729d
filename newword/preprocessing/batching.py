"""Concatenates posts into one text per shard."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from newword.data.time_period import DateIndex
from newword.preprocessing.noise_patterns import MAX_LINE_LENGTH, split_lines
from pentad.tables import Row


class TextBatch(NamedTuple):
    """The `text` of one shard, in which every line ends with a newline, its UTF-8 bytes, and each line's date ID."""

    text: str
    utf8_bytes: bytes
    line_date_ids: np.ndarray


class PostBatcher:
    """An iterable of `TextBatch`. Its attributes are final once iteration has finished.

    Args:
        rows: The posts.
        date_index: Assigns the date IDs.
        batch_characters: A batch ends with the line that reaches this number of characters.

    Attributes:
        row_count: The number of rows read.
        undated_row_count: The number of rows without a valid date.
        digest: The SHA-256 hash of the text.
    """

    def __init__(self, rows: Iterable[Row], date_index: DateIndex, batch_characters: int) -> None:
        self._rows, self._date_index, self._batch_characters = rows, date_index, batch_characters
        self.row_count = self.undated_row_count = 0
        self.digest = hashlib.sha256()

    def __iter__(self) -> Iterator[TextBatch]:
        lines: list[str] = []
        date_ids: list[int] = []
        remaining_characters = self._batch_characters
        # This loop dominates the reading time, so it calls no Python function for a short row without a date.
        for row in self._rows:
            post = row.fields.get("text", "")
            date_id = self._date_index.register_date(row) if len(row.fields) > 1 else 0
            self.row_count += 1
            if not date_id:
                self.undated_row_count += 1
            for line in split_lines(post) if "\n" in post or len(post) > MAX_LINE_LENGTH else (post,):
                lines.append(line)
                date_ids.append(date_id)
                remaining_characters -= len(line) + 1
                if remaining_characters <= 0:
                    yield self._build_batch(lines, date_ids)
                    lines, date_ids, remaining_characters = [], [], self._batch_characters
        # The empty line guarantees at least one shard.
        yield self._build_batch([*lines, ""], [*date_ids, 0])

    def _build_batch(self, lines: list[str], date_ids: list[int]) -> TextBatch:
        text = "\n".join([*lines, ""])
        utf8_bytes = text.encode(errors="surrogatepass")
        self.digest.update(utf8_bytes)
        return TextBatch(text, utf8_bytes, np.array(date_ids, np.int32))
