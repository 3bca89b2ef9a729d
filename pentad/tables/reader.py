"""Reads rows from a file, a directory, standard input, MongoDB, dicts or a DataFrame."""

import io
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pentad.atomic_files import PathLike
from pentad.console import format_truncated_list, log
from pentad.databases import is_mongo_url, iter_mongo_records, redact_url
from pentad.errors import InputError
from pentad.tables.decoding import decode_lines, join_lines, open_binary_stream, read_all_bytes, read_text
from pentad.tables.delimited import read_delimited, read_grid
from pentad.tables.header_detection import HEADER_SEARCH_ROWS, detect_text_header
from pentad.tables.records import convert_to_records, parse_json_records, read_records
from pentad.tables.schema import Row, TableSchema, format_cell

if TYPE_CHECKING:
    import pandas

type Source = PathLike | Iterable[Mapping[str, Any] | str] | pandas.DataFrame

_WORKBOOK_MAGIC_BYTES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_START_PATTERN = re.compile(r'\s*(\{\s*["}]|\[\s*[{\]"])')
_CODE_FENCE_PATTERN = re.compile(r"```\w*(\r?\n.*\n)```\s*", re.DOTALL)


def read_table(source: Source, schema: TableSchema, encoding: str | None = None) -> list[Row]:
    """Returns all rows of `source`, which as a file may hold at most `MAX_INPUT_BYTES`. See `stream_table`."""
    return list(stream_table(source, schema, encoding, preload=True))


def stream_table(
    source: Source, schema: TableSchema, encoding: str | None = None, preload: bool = False
) -> Iterator[Row]:
    """Yields the rows of `source` lazily. Only a workbook or a JSON array is held in memory entirely.

    Args:
        source: A path, "-" for standard input, a MongoDB URL, a DataFrame, or an iterable of dicts or strings. The
            format of a file is detected from its content, not from its name.
        schema: The fields to read.
        encoding: The text encoding. If None, it is detected.
        preload: Whether to read a file into memory first, so that an oversized one is rejected before any row.

    Raises:
        InputError: If the source is unreadable or malformed, or lacks a required column.
    """
    source_name = get_source_name(source)
    if not isinstance(source, str | os.PathLike):
        yield from read_records(convert_to_records(source), schema, source_name)
    elif is_mongo_url(source):
        yield from read_records(iter_mongo_records(str(source), schema.mongo_collection), schema, source_name)
    elif schema.free_text_field and source != "-" and os.path.isdir(source):  # noqa: PTH112 - Path raises on a long name.
        yield from _read_directory(Path(source), schema, encoding)
    else:
        with open_binary_stream(source, source_name, preload) as stream:
            if is_workbook(stream):
                yield from _read_workbook(read_all_bytes(stream, source_name), schema, source_name)
            else:
                yield from _read_lines(decode_lines(stream, source_name, encoding), schema, source_name)


def is_workbook(stream: io.BufferedReader) -> bool:
    """Returns whether `stream` starts with the magic bytes of xlsx or xls, without consuming them."""
    return stream.peek().startswith(_WORKBOOK_MAGIC_BYTES)


def is_document(path: Path) -> bool:
    """Returns whether the suffix of `path` is one that is read when the source is a directory."""
    return path.name.lower().endswith((".txt", ".txt.gz"))


def check_not_raw_text(source: Source) -> None:
    """Raises `InputError` if the string `source` is no path or URL, since the caller may have meant it as a text."""
    if isinstance(source, str) and source != "-" and not (os.path.lexists(source) or is_mongo_url(source)):
        raise InputError(f"There is no file {source[:100]!r}. To pass a text, put it in a list.")


def get_source_name(source: Source) -> str:
    """Returns the name of `source` for messages. A URL's credentials are redacted."""
    if not isinstance(source, str | os.PathLike):
        return "input"
    if is_mongo_url(source):
        return redact_url(str(source))
    return "standard input" if source == "-" else os.fspath(source)


def _read_lines(lines: Iterator[str], schema: TableSchema, source_name: str) -> Iterator[Row]:
    """Detects from the first `lines` whether they are JSON, a single text or a delimited table, and reads them."""
    first_lines, nonempty_count = [], 0
    for line in lines:
        first_lines.append(line)
        nonempty_count += bool(line.strip(" \t\r\n,;"))
        if nonempty_count >= HEADER_SEARCH_ROWS:
            break
    if nonempty_count and first_lines[0].startswith("```"):  # Copied from a chat or a Markdown page.
        text = join_lines(itertools.chain(first_lines, lines), source_name)
        fence_match = _CODE_FENCE_PATTERN.fullmatch(text)
        first_lines = io.StringIO(fence_match[1] if fence_match else text, newline="").readlines()
    if _JSON_START_PATTERN.match("".join(first_lines)):
        yield from read_records(
            parse_json_records(itertools.chain(first_lines, lines), source_name), schema, source_name
        )
    elif nonempty_count and schema.file_is_one_text and _is_single_text(first_lines, schema, source_name):
        yield from _read_single_text(itertools.chain(first_lines, lines), schema, source_name)
    elif nonempty_count:
        yield from read_delimited(first_lines, lines, schema, source_name)


def _is_single_text(first_lines: list[str], schema: TableSchema, source_name: str) -> bool:
    """Returns whether the file is one text and not a table.

    Any line of a .txt file may equal a column name by coincidence, so there a one-column header counts only if it is
    ASCII and has no title above it.
    """
    is_text_file = is_document(Path(source_name)) and not schema.column_overrides
    try:
        header = detect_text_header(first_lines, schema, source_name)
    except InputError:
        if is_text_file:
            return True
        raise
    is_ambiguous = len(header.columns) == 1 and (header.title_row_count > 0 or not header.columns[0].isascii())
    return header.is_plain_text or (is_text_file and is_ambiguous)


def _read_single_text(lines: Iterable[str], schema: TableSchema, source_name: str) -> Iterator[Row]:
    """Yields each line as a row with the number 0. CRLF becomes LF, so that offsets are the same on every platform."""
    return (Row({}, {schema.free_text_field or "": line.replace("\r\n", "\n")}, source_name, 0) for line in lines)


def _read_directory(directory: Path, schema: TableSchema, encoding: str | None) -> Iterator[Row]:
    """Reads each text file as a row, whose label is the name of its top-level subdirectory."""

    def read_record(relative_path: Path) -> dict[str, str]:
        label_cell = {"label": relative_path.parts[0]} if len(relative_path.parts) > 1 else {}
        text = read_text(directory / relative_path, encoding)
        return {"file": relative_path.as_posix(), schema.free_text_field or "": text, **label_cell}

    if not schema.file_is_one_text:
        yield from read_records(map(read_record, _list_documents(directory)), schema, os.fspath(directory))
        return
    for relative_path in _list_documents(directory):
        path = directory / relative_path
        with open_binary_stream(path, str(path), preload=False) as stream:
            yield from _read_single_text(decode_lines(stream, str(path), encoding), schema, relative_path.as_posix())


def _list_documents(directory: Path) -> list[Path]:
    """Returns the sorted relative paths of the text files under `directory`, excluding hidden ones."""
    paths = sorted(path.relative_to(directory) for path in directory.rglob("*") if path.is_file())
    paths = [path for path in paths if not any(component.startswith(".") for component in path.parts)]
    skipped_paths = [path for path in paths if not is_document(path)]
    if len(skipped_paths) == len(paths):
        raise InputError(f"{directory} is a directory with no .txt file. Pass a table, or a directory of text files.")
    if skipped_paths:
        log.warning(f"{directory}: only .txt files are read. Skipped: {format_truncated_list(skipped_paths)}.")
    return sorted(set(paths) - set(skipped_paths))


def _read_workbook(data: bytes, schema: TableSchema, source_name: str) -> Iterator[Row]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in workbook.sheet_names
        }
    except CalamineError as error:
        raise InputError(f"{source_name} is not a readable workbook ({error}). Save it as xlsx or CSV.") from None
    grids = {name: [[format_cell(cell) for cell in cells] for cells in sheet] for name, sheet in sheets.items()}
    column_counts = {
        name: max((sum(bool(cell.strip()) for cell in cells) for cells in grid), default=0)
        for name, grid in grids.items()
    }
    min_column_count = max(len(schema.required_fields), 2)
    for name, grid in grids.items():
        has_too_few_columns = 0 < column_counts[name] < min_column_count <= max(column_counts.values())
        if has_too_few_columns and not any(map(schema.is_header, grid[:HEADER_SEARCH_ROWS])):
            log.warning(f"{source_name}: skipped sheet {name!r}, which has no header and too few columns.")
        elif column_counts[name]:
            yield from read_grid(grid, schema, f"{source_name}, sheet {name!r}" if len(grids) > 1 else source_name)
