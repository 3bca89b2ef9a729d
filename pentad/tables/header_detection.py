"""Detects the first data row, the delimiter and the column names of a table."""

import csv
import dataclasses
import itertools
from collections.abc import Sequence
from typing import NamedTuple

from pentad.tables.schema import TableSchema, normalize_column_name

DELIMITERS = ("\t", ",", ";", "|", "###", "，", " ")
NATURAL_TEXT_DELIMITERS = ("，", " ")  # These also occur in ordinary sentences.
HEADER_SEARCH_ROWS = 30
MAX_COLUMN_NAME_LENGTH = 30
# The limits of a spreadsheet. They prevent searching an entire one-line corpus for column names.
MAX_COLUMNS = 16_384
MAX_CELL_LENGTH = 32_767


@dataclasses.dataclass(frozen=True)
class Header:
    """The detected structure of a table.

    Attributes:
        columns: The column names, from the header row or from `TableSchema.headerless_orders`.
        delimiter: The cell delimiter; empty for a worksheet or plain text.
        first_data_index: The 0-based index of the first data row.
        title_row_count: The number of non-empty rows above the table.
        skip_initial_space: Whether a space follows each delimiter.
        overflow_index: The index of the column, if any, that may contain unquoted delimiters.
        is_plain_text: Whether each line is one text, including any quotes and delimiters.
    """

    columns: list[str]
    delimiter: str
    first_data_index: int
    title_row_count: int
    skip_initial_space: bool = False
    overflow_index: int | None = None
    is_plain_text: bool = False


class _SplitLine(NamedTuple):
    """A line as one candidate delimiter splits it."""

    row_index: int
    delimiter: str
    cells: list[str]


def detect_text_header(lines: Sequence[str], schema: TableSchema, source_name: str) -> Header:
    """Detects the structure of the text that starts with `lines`. Raises `InputError` if none matches `schema`."""
    nonempty_lines = ((index, line) for index, line in enumerate(lines) if line.strip())
    first_lines = list(itertools.islice(nonempty_lines, HEADER_SEARCH_ROWS))
    split_lines = [
        _SplitLine(index, delimiter, _split_line(line, delimiter))
        for delimiter in DELIMITERS
        for index, line in first_lines
    ]
    return _select_header(split_lines, schema, source_name)


def detect_grid_header(grid: Sequence[list[str]], schema: TableSchema, source_name: str) -> Header:
    """Detects the structure of the worksheet cells in `grid`. Raises `InputError` if none matches `schema`."""
    nonempty_rows = (_SplitLine(index, "", cells) for index, cells in enumerate(grid) if any(map(str.strip, cells)))
    return _select_header(list(itertools.islice(nonempty_rows, HEADER_SEARCH_ROWS)), schema, source_name)


def merge_overflow_cells(cells: list[str], column_count: int, overflow_index: int | None, delimiter: str) -> list[str]:
    """Reduces `cells` to `column_count` by rejoining the excess with `delimiter` in the column `overflow_index`."""
    if overflow_index is None or len(cells) <= column_count:
        return cells
    end = overflow_index + 1 + len(cells) - column_count
    return [*cells[:overflow_index], delimiter.join(cells[overflow_index:end]), *cells[end:]]


def _find_overflow_index(columns: Sequence[str], delimiter: str, free_text_column: str | None) -> int | None:
    """Returns the index of `free_text_column`, or of a final `text` column if the delimiter is a space."""
    if delimiter and free_text_column in columns:
        return columns.index(free_text_column)
    return len(columns) - 1 if delimiter == " " and columns[-1] == "text" else None


def _split_line(line: str, delimiter: str) -> list[str]:
    if len(delimiter) == 1:
        try:
            return next(csv.reader([line], delimiter=delimiter, strict=True))
        except csv.Error:
            pass
    return line.rstrip("\r\n").split(delimiter)


def _select_header(split_lines: list[_SplitLine], schema: TableSchema, source_name: str) -> Header:
    """Tries a header row, then the headerless column orders, then plain text. `split_lines` is grouped by delimiter."""
    lines_by_delimiter = {
        delimiter: list(lines) for delimiter, lines in itertools.groupby(split_lines, lambda line: line.delimiter)
    }
    candidates = [
        line for line in split_lines if _is_header_candidate(line, lines_by_delimiter[line.delimiter], schema)
    ]
    for line in candidates:
        cells = _strip_trailing_blanks(line.cells)
        columns = [cell.strip().strip('"') for cell in cells]
        if schema.is_header(columns):
            only_column = columns[0] if len(line.cells) == 1 else None
            return Header(
                columns,
                line.delimiter,
                first_data_index=line.row_index + 1,
                title_row_count=_count_title_rows(split_lines, line),
                skip_initial_space=len(columns) > 1 and all(cell.startswith(" ") for cell in cells[1:]),
                overflow_index=_find_overflow_index(columns, line.delimiter, only_column),
            )

    def count_matched_fields(line: _SplitLine) -> int:
        return len(schema.find_candidate_columns(line.cells)) if line in candidates else 0

    best_line = max(split_lines, key=lambda line: (count_matched_fields(line), -line.row_index, len(line.cells)))
    if count_matched_fields(best_line) < 2 and not schema.column_overrides:
        for lines, column_order in itertools.product(lines_by_delimiter.values(), schema.headerless_orders):
            if header := _match_headerless_order(lines, column_order, schema):
                return header
        if schema.free_text_field and schema.is_header([schema.free_text_field]):
            unknown_headers = [found for lines in lines_by_delimiter.values() if (found := _find_unknown_header(lines))]
            if not unknown_headers:
                return Header([schema.free_text_field], "", first_data_index=0, title_row_count=0, is_plain_text=True)
            best_line = unknown_headers[0]
    location = f"{source_name}, row {best_line.row_index + 1}"
    raise schema.make_missing_column_error(_strip_trailing_blanks(best_line.cells), location)


def _is_header_candidate(line: _SplitLine, lines: list[_SplitLine], schema: TableSchema) -> bool:
    if len(line.cells) > MAX_COLUMNS:
        return False
    if schema.free_text_field:
        return max(map(len, line.cells), default=0) <= MAX_CELL_LENGTH and not _is_free_text(line, lines)
    return not _is_bare_name_row(line, lines, schema)


def _is_bare_name_row(line: _SplitLine, lines: list[_SplitLine], schema: TableSchema) -> bool:
    """Returns whether `line` is a data row, although entities may be named like columns.

    No data row precedes a header, and a header's names do not recur in their columns.
    """
    cells = _strip_trailing_blanks(line.cells)
    if not schema.bare_names or len({*map(normalize_column_name, cells)} & schema.aliases.keys()) > 1:
        return False
    if len(cells) < 2 or any(
        other.row_index < line.row_index and len(_strip_trailing_blanks(other.cells)) >= len(cells) for other in lines
    ):
        return True
    other_rows = (other.cells for other in lines if other.cells != line.cells)
    return any(
        cell and cell == other_cell
        for other_cells in other_rows
        for cell, other_cell in zip(cells, other_cells, strict=False)
    )


def _is_free_text(line: _SplitLine, lines: list[_SplitLine]) -> bool:
    """Returns whether `line` is a text, although it may equal a column name or contain one between spaces."""
    if line is lines[0] and line.delimiter not in NATURAL_TEXT_DELIMITERS:
        return False
    if len(line.cells) == 1:
        # Below a title, a single column name differs from a text only by being ASCII or by the blank line above it.
        indices_if_below_title = [line.row_index - 2, line.row_index, line.row_index + 1]
        return not line.cells[0].isascii() and [other.row_index for other in lines[:3]] != indices_if_below_title
    return not _has_matching_rows_below(line, lines)


def _has_matching_rows_below(line: _SplitLine, lines: list[_SplitLine]) -> bool:
    """Returns whether enough of the later `lines` have as many cells as `line`."""
    cell_counts = [len(other.cells) for other in lines if other.row_index > line.row_index]
    # In real files, line breaks in quoted cells and unquoted delimiters change the cell count of some rows.
    min_fraction = 0.9 if line.delimiter in NATURAL_TEXT_DELIMITERS else 0.5
    return bool(cell_counts) and cell_counts.count(len(line.cells)) > min_fraction * len(cell_counts)


def _find_unknown_header(lines: list[_SplitLine]) -> _SplitLine | None:
    """Returns the probable header of a table with unknown column names, which must not be read as plain text."""
    first_line = next((line for line in lines if len(_strip_trailing_blanks(line.cells)) > 1), None)
    if first_line is None or not first_line.delimiter:
        return first_line
    if first_line.delimiter in NATURAL_TEXT_DELIMITERS or first_line not in lines[:3]:
        return None
    has_names = all(len(cell) <= MAX_COLUMN_NAME_LENGTH for cell in first_line.cells) or first_line.delimiter == "\t"
    has_quoted_cells = any(cell.startswith('"') for line in lines for cell in line.cells[1:])
    is_tabular = _has_matching_rows_below(first_line, lines) or (
        has_quoted_cells and first_line is lines[0] and "".join(first_line.cells).isascii()
    )
    return first_line if has_names and is_tabular else None


def _match_headerless_order(lines: list[_SplitLine], columns: Sequence[str], schema: TableSchema) -> Header | None:
    """Returns a header with `columns` if most of `lines` are valid rows in that column order, else None."""
    delimiter, column_count = lines[0].delimiter, len(columns)
    overflow_index = _find_overflow_index(columns, delimiter, schema.free_text_field)
    kept_count = column_count if schema.bare_names else 0  # This many cells are kept even if they are blank.
    stripped_rows = (line.cells[:kept_count] + _strip_trailing_blanks(line.cells[kept_count:]) for line in lines)
    rows = [merge_overflow_cells(cells, column_count, overflow_index, delimiter) for cells in stripped_rows]
    is_valid = [
        len(cells) == column_count
        and "\t" not in "".join(cells)
        and schema.is_valid_row(dict(zip(columns, cells, strict=True)))
        for cells in rows
        if len(cells) >= column_count
    ]
    if not any(is_valid) or 2 * sum(is_valid) < len(is_valid):
        return None
    # Free text may split into valid rows by coincidence, and an invalid first row is a header with unknown names.
    if schema.free_text_field and not (is_valid[0] and sum(is_valid) >= 0.75 * len(lines)):
        return None
    min_cell_count = min(column_count, 2 if schema.bare_names else max(len(schema.required_fields), 2))
    first_line = next(
        (line for line, cells in zip(lines, rows, strict=True) if len(_strip_trailing_blanks(cells)) >= min_cell_count),
        lines[0],
    )
    title_row_count = _count_title_rows(lines, first_line)
    return Header(list(columns), delimiter, first_line.row_index, title_row_count, overflow_index=overflow_index)


def _count_title_rows(lines: list[_SplitLine], first_line: _SplitLine) -> int:
    return sum(
        line.row_index < first_line.row_index and line.delimiter == first_line.delimiter and any(line.cells)
        for line in lines
    )


def _strip_trailing_blanks(cells: list[str]) -> list[str]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell.strip()), default=0)]
