"""Writes results to a terminal, a pipe, or a JSONL, CSV or xlsx file."""

import csv
import itertools
import json
import marshal
import re
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

from pentad.atomic_files import PathLike, atomic_path
from pentad.errors import InputError
from pentad.runtime.memory import pause_garbage_collection
from pentad.tables.records import is_dataframe
from pentad.tables.schema import format_cell

type Records = Iterable[Mapping[str, Any]]

BATCH_ROWS = 1000
MAX_SHEET_ROWS = 1_048_576

_FORMULA_PATTERN = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER_PATTERN = re.compile(r"[+-]?\d+(\.\d+)?")
_CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_encode_json = json.JSONEncoder(ensure_ascii=False).encode


def merge_results(
    cells: Mapping[str, Any], results: Mapping[str, Any], reserved_names: Iterable[str]
) -> dict[str, Any]:
    """Returns the input `cells` followed by `results`. A column in `reserved_names` gets the prefix `input_`."""
    row = dict(cells)
    for name in reserved_names:
        if name in row:
            new_name = name
            while new_name in row:
                new_name = f"input_{new_name}"
            row[new_name] = row.pop(name)
    row.update(results)
    return row


def collect_results(source: Any, rows: Records, result_fields: Sequence[str]) -> Any:
    """Collects `rows` in the container type of the input.

    Args:
        source: The input that produced `rows`.
        rows: One result per input row.
        result_fields: The keys of `rows` to add to a DataFrame. "error" is added only if a row has it.

    Returns:
        If `source` is a DataFrame, a copy with the added columns that keeps its index and dtypes; else a list.
    """
    with pause_garbage_collection():
        results = list(rows)
    if not is_dataframe(source):
        return results
    old_name_by_new = merge_results({name: name for name in source.columns}, {}, result_fields)
    added_fields = [name for name in result_fields if name != "error" or any(name in result for result in results)]
    frame = source.rename(columns={old_name: new_name for new_name, old_name in old_name_by_new.items()})
    return frame.assign(**{name: [result.get(name) for result in results] for name in added_fields})


def check_output_path(output_path: Path | None, source: PathLike | None, extra_suffixes: Sequence[str] = ()) -> None:
    """Validates `--out` before any processing.

    Args:
        output_path: The value of `--out`, or None for standard output.
        source: The input path, if any, which must not be overwritten.
        extra_suffixes: The suffixes that the caller writes itself, besides those of `write_table`.
    """
    if output_path is None:
        return
    suffixes = [*_WRITERS_BY_SUFFIX, *extra_suffixes]
    if output_path.suffix.lower() not in suffixes or output_path.is_dir():
        raise InputError(f"--out {output_path}: specify a file that ends in {', '.join(suffixes)}.")
    if source is not None:
        check_not_input_path(output_path, source, "--out")


def check_not_input_path(output_path: Path, source: PathLike, option_name: str) -> None:
    """Raises `InputError` naming `option_name` if `output_path` is the same file as `source`, also through a link."""
    input_path = Path("/dev/stdin" if source == "-" else source)
    if output_path.exists() and input_path.exists() and output_path.samefile(input_path):
        raise InputError(f"{option_name} {output_path} is the input file. Choose another path.")


def write_table(records: Records, output_path: Path | None = None, header: Sequence[str] = ()) -> None:
    """Writes `records`, with at most `BATCH_ROWS` of them in memory.

    Args:
        records: The rows, which may have different keys.
        output_path: The file to write atomically, in the format of its suffix. If None, standard output gets a table
            on a terminal and JSON Lines otherwise.
        header: The first columns of a CSV or xlsx file, which are written even if there are no records.
    """
    if output_path is not None:
        with atomic_path(output_path) as temporary_path:
            _WRITERS_BY_SUFFIX[output_path.suffix.lower()](records, temporary_path, header)
    elif sys.stdout.isatty():
        for batch in _iter_batches(records):
            print_table(batch)
    else:
        _dump_json_lines(records, sys.stdout)


def print_table(records: Sequence[Mapping[str, Any]], wrap: bool = True) -> None:
    """Prints `records` as an aligned table. If `wrap` is true, cells wrap to fit the width of the terminal."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    def render_cell(value: Any) -> Text:
        if isinstance(value, float):
            return Text(f"{value:.3f}")
        # Neither rich's markup nor an escape sequence in the user's text may be interpreted.
        return Text(_CONTROL_CHARACTER_PATTERN.sub("\ufffd", format_cell(value)))

    columns = list(dict.fromkeys(name for record in records for name in record))
    table = Table(*(Column(render_cell(name), overflow="fold") for name in columns), box=None, header_style="bold")
    for record in records:
        table.add_row(*(render_cell(record.get(name)) for name in columns))
    Console(width=None if wrap else 10_000).print(table)


def _iter_batches(records: Records) -> Iterator[list[Mapping[str, Any]]]:
    remaining_records = iter(records)
    return iter(lambda: list(itertools.islice(remaining_records, BATCH_ROWS)), [])


def _iter_grid_rows(
    records: Records, header: Sequence[str], encode_cell: Callable[[Any], Any], spill_path: Path
) -> Generator[list[Any]]:
    """Yields the header, then the rows. Any record may add a column, so all are first buffered in `spill_path`."""
    columns = dict.fromkeys(header)
    batch_byte_counts = []
    with spill_path.open("w+b") as stream:
        for batch in _iter_batches(records):
            columns |= dict.fromkeys(itertools.chain.from_iterable(batch))
            rows = [[encode_cell(record.get(name)) for name in columns] for record in batch]
            batch_byte_counts.append(stream.write(marshal.dumps(rows)))
        stream.seek(0)
        yield [encode_cell(name) for name in columns]
        for byte_count in batch_byte_counts:
            yield from (row + [""] * (len(columns) - len(row)) for row in marshal.loads(stream.read(byte_count)))


def _dump_json_lines(records: Records, stream: TextIO) -> None:
    stream.writelines(_encode_json(record) + "\n" for record in records)


def _write_json_lines(records: Records, path: Path, _header: Sequence[str]) -> None:
    # A lone surrogate, as in JSON that was truncated within an emoji, is written back as its \u escape.
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as stream:
        _dump_json_lines(records, stream)


def _write_csv(records: Records, path: Path, header: Sequence[str]) -> None:
    def encode_cell(value: Any) -> str:
        text = format_cell(value)
        return f"'{text}" if _FORMULA_PATTERN.match(text) and not _NUMBER_PATTERN.fullmatch(text) else text

    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as stream:
        csv.writer(stream).writerows(_iter_grid_rows(records, header, encode_cell, path.with_suffix(".rows")))


def _write_workbook(records: Records, path: Path, header: Sequence[str]) -> None:
    import xlsxwriter

    def encode_cell(value: Any) -> float | str:
        if isinstance(value, float) and abs(value) < 1e15:
            return float(value)
        return format_cell(value).encode(errors="backslashreplace").decode()

    rows = _iter_grid_rows(itertools.islice(records, MAX_SHEET_ROWS), header, encode_cell, path.with_suffix(".rows"))
    with xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": path.parent}) as workbook:
        sheet = workbook.add_worksheet()
        columns = next(rows)
        for row_index, values in enumerate(itertools.chain([columns], rows)):
            for column_index, value in enumerate(values):
                write_cell = sheet.write_number if isinstance(value, float) else sheet.write_string
                # XlsxWriter returns a nonzero status if the cell is out of range or truncated.
                if value != "" and write_cell(row_index, column_index, value):
                    rows.close()
                    raise InputError(
                        f"Result {row_index}, column {columns[column_index]!r}, does not fit in xlsx (32,767 "
                        "characters per cell, 1,048,576 rows). Write CSV or JSONL instead."
                    )


_WRITERS_BY_SUFFIX: dict[str, Callable[[Records, Path, Sequence[str]], None]] = {
    ".jsonl": _write_json_lines,
    ".csv": _write_csv,
    ".xlsx": _write_workbook,
}
