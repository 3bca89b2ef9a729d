"""Parses rows from delimited text or from the cells of a worksheet."""

import collections
import csv
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from pentad.console import log
from pentad.errors import InputError
from pentad.tables.header_detection import Header, detect_grid_header, detect_text_header, merge_overflow_cells
from pentad.tables.schema import Row, TableSchema

csv.field_size_limit(2**31 - 1)

MAX_CELL_LINES = 10_000
_DIGIT_PATTERN = re.compile(r"\d")

type Cells = list[str]
# Takes the cells of a line that opens a quote and of a later line before the quote closes. Returns whether the later
# line is a row by itself, which means that the quote is unbalanced.
type _RowDetector = Callable[[Cells, Cells], bool]


def read_delimited(
    first_lines: list[str], remaining_lines: Iterator[str], schema: TableSchema, source_name: str
) -> Iterator[Row]:
    """Returns the rows of delimited text.

    Args:
        first_lines: The lines from which the header and the delimiter are detected.
        remaining_lines: The lines after `first_lines`, which are consumed lazily.
        schema: The fields to read.
        source_name: The name of the source in messages.
    """
    header = detect_text_header(first_lines, schema, source_name)
    first_data_lines = first_lines[header.first_data_index :]
    lines = itertools.chain(first_data_lines, remaining_lines)
    if header.is_plain_text:
        return _build_plain_text_rows((line.rstrip("\r\n") for line in lines), header, source_name)
    is_separate_row = _build_row_detector(first_data_lines, header, schema, source_name)
    numbered_cells = _parse_lines(lines, header, is_separate_row, schema.bare_names, source_name)
    return _build_rows(numbered_cells, header, schema, source_name)


def read_grid(grid: list[Cells], schema: TableSchema, source_name: str) -> Iterator[Row]:
    """Returns the rows of `grid`, the cells of a worksheet, with the fields of `schema`."""
    header = detect_grid_header(grid, schema, source_name)
    if header.is_plain_text:  # The only non-empty cell may be in any column.
        return _build_plain_text_rows((" ".join(filter(None, cells)) for cells in grid), header, source_name)
    grid = [cells if any(cells) else [] for cells in grid]
    numbered_cells = enumerate(grid[header.first_data_index :], header.first_data_index + 1)
    return _build_rows(numbered_cells, header, schema, source_name)


def _build_plain_text_rows(texts: Iterable[str], header: Header, source_name: str) -> Iterator[Row]:
    (field,) = header.columns
    return (Row({field: text}, {field: text}, source_name, number) for number, text in enumerate(texts, 1) if text)


def _split_ignoring_quotes(line: str, header: Header) -> Cells:
    cells = line.rstrip("\r\n").split(header.delimiter)
    cells = merge_overflow_cells(cells, len(header.columns), header.overflow_index, header.delimiter)
    return [cell.lstrip(" ") for cell in cells] if header.skip_initial_space else cells


def _build_row_detector(sample_lines: list[str], header: Header, schema: TableSchema, source_name: str) -> _RowDetector:
    column_count = len(header.columns)
    column_indices = {
        field: header.columns.index(name) for field, name in schema.match_columns(header.columns, source_name).items()
    }
    if not (schema.free_text_field or schema.row_validator or schema.bare_names or header.delimiter == "\t"):
        return lambda *_: False  # Any paragraph with as many commas as a row would be a false positive.
    if not schema.free_text_field:
        return lambda opening_cells, cells: (
            len(opening_cells) >= len(cells) == column_count
            and schema.is_valid_row({field: cells[index] for field, index in column_indices.items()})
        )

    # Any fragment of free text is a valid text, so the other cells must match those of the rows without quotes.
    def compute_cell_patterns(cells: Cells) -> set[tuple[int, str]]:
        return {
            (index, _DIGIT_PATTERN.sub("0", cell))
            for index, cell in enumerate(cells)
            if index != column_indices[schema.free_text_field or ""]
        }

    unquoted_rows = (_split_ignoring_quotes(line, header) for line in sample_lines if '"' not in line)
    known_patterns = {
        (index, pattern)
        for cells in unquoted_rows
        if len(cells) == column_count
        for index, pattern in compute_cell_patterns(cells)
        if pattern
    }
    return lambda *rows: all(
        len(cells) == column_count > 1 and (header.delimiter == "\t" or compute_cell_patterns(cells) <= known_patterns)
        for cells in rows
    )


def _parse_lines(
    lines: Iterator[str], header: Header, is_separate_row: _RowDetector, bare_names: bool, source_name: str
) -> Iterator[tuple[int, Cells]]:
    """Yields each row's number and cells. An unbalanced quote is read as a literal, so that it merges no rows."""
    delimiter, column_count = header.delimiter, len(header.columns)
    lookahead: collections.deque[str] = collections.deque()

    def read_line() -> str:
        return lookahead.popleft() if lookahead else next(lines, "")

    def iter_row_lines(opening_cells: Cells, consumed_lines: list[str]) -> Iterator[str]:
        """Yields the lines that may belong to one row, and appends each line that it reads to `consumed_lines`."""
        yield consumed_lines[0]
        while len(consumed_lines) < MAX_CELL_LINES and (next_line := read_line()):
            consumed_lines.append(next_line)
            if is_separate_row(opening_cells, _split_ignoring_quotes(next_line, header)):
                return
            yield next_line

    row_number = header.first_data_index + 1
    while line := read_line():
        cells, consumed_lines = _split_ignoring_quotes(line, header), [line]
        if '"' in line and delimiter not in (" ", "###"):
            reader = csv.reader(
                iter_row_lines(cells, consumed_lines),
                delimiter=delimiter,
                strict=True,
                skipinitialspace=header.skip_initial_space,
            )
            try:
                parsed_cells = next(reader)
                has_too_few_cells = delimiter == "\t" and len(parsed_cells) < column_count == len(cells)
                has_too_many_cells = header.overflow_index is not None and len(parsed_cells) > column_count
                is_literal_quote = has_too_few_cells or has_too_many_cells
            except csv.Error:
                is_literal_quote = True
            if not is_literal_quote:
                keeps_quotes = bare_names and delimiter == "\t"
                cells = _restore_redundant_quotes(cells, parsed_cells) if keeps_quotes else parsed_cells
            elif len(cells) != column_count:
                raise InputError(
                    f"{source_name}, row {row_number}: a quote is opened and not closed. "
                    'Close it, and double each quote inside a quoted cell ("").'
                )
            else:
                lookahead.extendleft(reversed(consumed_lines[1:]))
                del consumed_lines[1:]
        yield row_number, cells if line.rstrip("\r\n") else []
        row_number += len(consumed_lines)


def _restore_redundant_quotes(raw_cells: Cells, parsed_cells: Cells) -> Cells:
    """Keeps the quotes that no CSV writer would add: it quotes either all cells or those with a quote or a comma."""
    if len(raw_cells) != len(parsed_cells) or all(cell.startswith('"') for cell in raw_cells if cell):
        return parsed_cells
    return [
        parsed_cell if not parsed_cell or {*parsed_cell} & {*'",'} else raw_cell
        for raw_cell, parsed_cell in zip(raw_cells, parsed_cells, strict=True)
    ]


def _build_rows(
    numbered_cells: Iterable[tuple[int, Cells]], header: Header, schema: TableSchema, source_name: str
) -> Iterator[Row]:
    if header.title_row_count:
        log.warning(
            f"{source_name}: the data starts at row {header.first_data_index + 1}; "
            "the rows above are skipped as a title."
        )
    column_by_field = schema.match_columns(header.columns, source_name)
    columns = _deduplicate_column_names(header.columns)
    column_count, padding = len(columns), [""] * len(columns)
    # Concatenated files repeat the header. In a one-column table, however, a Chinese column name may also be a text.
    skips_repeated_header = column_count > 1 or columns[0].isascii()
    for row_number, cells in numbered_cells:
        # In a one-column table, a blank cell is still a row.
        if not "".join(cells).strip() and not (column_count == len(cells) == 1):
            continue
        if cells[:column_count] == header.columns and skips_repeated_header:
            continue
        if len(cells) > column_count and "".join(cells[column_count:]).strip():
            raise InputError(
                f"{source_name}, row {row_number}: {len(cells)} cells, but {column_count} columns "
                f"({', '.join(columns)}). Name every column, and quote any cell that contains the delimiter."
            )
        cell_by_column = dict(zip(columns, cells + padding, strict=False))
        fields = {field: cell_by_column[column] for field, column in column_by_field.items()}
        yield Row(cell_by_column, fields, source_name, row_number)


def _deduplicate_column_names(columns: Sequence[str]) -> list[str]:
    """Makes empty and repeated names unique with their 1-based position, so that no column is lost."""
    unique_names: list[str] = []
    for position, name in enumerate(columns, 1):
        name = name or f"column {position}"
        while name in unique_names:
            name = f"{name} {position}"
        unique_names.append(name)
    return unique_names
