"""Streams documents in bounded chunks from text files, directories, tables with a text column, or memory."""

import dataclasses
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping

from pentad.tables import Row, Source, TableSchema, stream_table
from pentad.tables.schema import format_cell, normalize_column_name
from re_bgru_2att.data.examples import EXAMPLE_SCHEMA

MAX_CHUNK_CHARACTERS = 100_000
# The columns that identify a document, in order of preference.
_SOURCE_COLUMNS = ("file", "url", "id")
# The boundaries at which a long document is split, in order of preference.
_CHUNK_BOUNDARY_PATTERNS = [
    re.compile(pattern, re.DOTALL)
    for pattern in (r".+\n[ \t\r]*\n", r".+[。！？][”’」]*\r?\n", r".+[。！？][”’」]*", r".+[\n，]")
]


@dataclasses.dataclass(slots=True)
class DocumentChunk:
    """A document, or a slice of a long one.

    Attributes:
        text: At most `MAX_CHUNK_CHARACTERS` characters.
        source: The document's file name, URL, id or row location.
        offset: The character offset of `text` in the document.
    """

    text: str
    source: str
    offset: int


def stream_document_chunks(
    source: Source, columns: Mapping[str, str] | None, encoding: str | None
) -> Iterator[DocumentChunk]:
    """Yields the chunks of each document in order.

    Args:
        source: A text file, which is one document; a directory of them; or a table with one document in each row.
        columns: The column name of `text`, if it is not detected automatically.
        encoding: The encoding of `source`, or None to detect it.
    """
    schema = TableSchema(
        aliases={"text": [*EXAMPLE_SCHEMA.aliases["text"], "article", "body", "document"]},
        required_fields=("text",),
        free_text_field="text",
        column_overrides=columns or {},
        file_is_one_text=True,
    )
    rows = stream_table(source, schema, encoding)
    # Each line of a text file is a row with the number 0, so each group is one document.
    for _, document_rows in itertools.groupby(rows, lambda row: (row.source_name, row.number)):
        first_row = next(document_rows)
        lines = (row.fields.get("text", "") for row in itertools.chain([first_row], document_rows))
        yield from split_document(lines, _get_document_source(first_row))


def _get_document_source(row: Row) -> str:
    cells = {normalize_column_name(str(column)): value for column, value in row.cells.items()}
    identifiers = (format_cell(cells.get(column)) for column in _SOURCE_COLUMNS)
    return next(filter(None, identifiers), row.location if row.number else row.source_name)


def split_document(lines: Iterable[str], source: str) -> Iterator[DocumentChunk]:
    """Yields the chunks of the concatenated `lines`, which are the document `source`."""
    buffer, buffer_offset = "", 0
    for line in lines:
        buffer += line
        start = 0
        while len(buffer) - start > MAX_CHUNK_CHARACTERS:
            min_end, max_end = start + MAX_CHUNK_CHARACTERS // 2, start + MAX_CHUNK_CHARACTERS
            matches = (pattern.match(buffer, min_end, max_end) for pattern in _CHUNK_BOUNDARY_PATTERNS)
            end = next((match.end() for match in matches if match), max_end)
            yield DocumentChunk(buffer[start:end], source, buffer_offset + start)
            start = end
        if start:
            buffer, buffer_offset = buffer[start:], buffer_offset + start
    yield DocumentChunk(buffer, source, buffer_offset)
