"""Reads rows from records: JSON objects, dicts or the rows of a DataFrame."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pentad.errors import InputError
from pentad.tables.decoding import join_lines
from pentad.tables.schema import Row, TableSchema, format_cell

FIELD_SEARCH_RECORDS = 10_000
_WHITESPACE_PATTERN = re.compile(r"[\s\ufeff]*")
_JSON_DECODER = json.JSONDecoder(strict=False)


def is_dataframe(source: object) -> bool:
    """Returns whether `source` is a pandas DataFrame. The check is duck-typed, because pandas is optional."""
    return hasattr(source, "columns")


def parse_json_records(lines: Iterator[str], source_name: str) -> Iterator[Any]:
    """Yields the records in `lines`: JSON Lines lazily, or else an array or an object that wraps one array."""
    for value in _parse_json_values(lines, source_name):
        if isinstance(value, dict) and len(value) == 1:
            (wrapped_value,) = value.values()
            if isinstance(wrapped_value, list) and all(isinstance(item, dict) for item in wrapped_value[:1]):
                value = wrapped_value
        yield from value if isinstance(value, list) else [value]


def _parse_json_values(lines: Iterator[str], source_name: str) -> Iterator[Any]:
    for line_index, line in enumerate(lines):
        try:
            yield from list(_decode_concatenated_json(line))
        except RecursionError, ValueError:  # The value may span several lines.
            try:
                yield from _decode_concatenated_json(join_lines(itertools.chain([line], lines), source_name))
            except json.JSONDecodeError as error:
                raise InputError(
                    f"{source_name}, row {line_index + error.lineno}: invalid JSON at column {error.colno} "
                    f"({error.msg}). Fix or remove that row."
                ) from None
            except InputError:
                raise
            except RecursionError, ValueError:
                raise InputError(
                    f"{source_name}, row {line_index + 1}: the JSON value is too large or too deeply nested. Remove it."
                ) from None


def _decode_concatenated_json(text: str) -> Iterator[Any]:
    position = 0
    while (position := _WHITESPACE_PATTERN.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        value, position = _JSON_DECODER.raw_decode(text, position)
        yield value


def convert_to_records(source: Any) -> Iterable[Any]:
    """Returns the records of `source`: a DataFrame, a Series, one mapping or an iterable. pandas NAs become None."""
    if is_dataframe(source):
        if source.columns.has_duplicates:
            raise InputError("The DataFrame has duplicate column names. Rename one of the columns.")
        return source.astype(object).where(source.notna(), None).to_dict("records")
    if hasattr(source, "notna"):  # A Series.
        return source.astype(object).where(source.notna(), None)
    return [source] if isinstance(source, Mapping) else source


def read_records(records: Iterable[Any], schema: TableSchema, source_name: str) -> Iterator[Row]:
    """Yields a row for each of `records`. A field that a record lacks is absent from its `Row.fields`.

    Raises:
        InputError: If none of the first `FIELD_SEARCH_RECORDS` records has all required fields of `schema`.
    """
    matches_by_keys: dict[tuple[str, ...], dict[str, str]] = {}
    pending_rows, has_required_fields = [], False
    for row_number, record in enumerate(records, 1):
        if schema.free_text_field and (record is None or isinstance(record, str | int | float)):
            record = {schema.column_overrides.get(schema.free_text_field, schema.free_text_field): record}
        elif not isinstance(record, Mapping):
            raise InputError(
                f"{source_name}, row {row_number}: expected an object with {', '.join(schema.required_fields)}."
            )
        cells = dict(record)
        flat_record = schema.flatten_record(cells)
        keys = tuple(flat_record)
        if keys not in matches_by_keys:
            key_by_name = {str(key): key for key in keys}
            name_by_field = schema.match_columns(list(key_by_name), f"{source_name}, row {row_number}")
            matches_by_keys[keys] = {field: key_by_name[name] for field, name in name_by_field.items()}
            has_required_fields = has_required_fields or schema.is_header(list(key_by_name))
        fields = {field: format_cell(flat_record[key]) for field, key in matches_by_keys[keys].items()}
        pending_rows.append(Row(cells, fields, source_name, row_number))
        if has_required_fields:
            yield from pending_rows
            pending_rows.clear()
        elif row_number >= FIELD_SEARCH_RECORDS:
            break
    if pending_rows:
        raise schema.make_missing_column_error([str(key) for key in next(iter(matches_by_keys))], source_name)
