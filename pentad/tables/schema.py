"""The fields that a task reads from a table, and the matching of column names to them."""

import dataclasses
import functools
import json
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pentad.databases import PAGES_COLLECTION
from pentad.errors import InputError


@dataclasses.dataclass(slots=True)
class Row:
    """One row of an input table.

    Attributes:
        cells: The original values, by column name.
        fields: The values that the task reads, as strings, by field name.
        source_name: The name of the file or other source, for messages.
        number: The 1-based row number in the source, or 0 for a line of a file that is read as one text.
    """

    cells: dict[str, Any]
    fields: dict[str, str]
    source_name: str
    number: int

    @property
    def location(self) -> str:
        """The source name and row number, as a prefix for error messages."""
        return f"{self.source_name}, row {self.number}"


@dataclasses.dataclass(frozen=True, kw_only=True)
class TableSchema:
    """A task's fields, their accepted column names, and how to read a file that has no header.

    Attributes:
        aliases: The alternative column names of each field.
        required_fields: The fields without which a table is rejected.
        headerless_orders: The column orders to try for a file that has no header.
        row_validator: Returns whether the fields are plausible as a data row. If None, all are.
        flatten_record: Converts a nested JSON record to flat columns.
        free_text_field: The field, if any, that a plain line, a bare string or an entire file can fill.
        bare_names: Whether files usually consist of unquoted names with no header. If true, redundant quotes between
            tabs are part of a name, a short first line is a row and not a title, and a row may resemble a header.
        file_is_one_text: Whether a text file is a single text. Its lines are then yielded as rows with the number 0.
        mongo_collection: The collection to read if the source is a MongoDB URL.
        column_overrides: The column name that the user selected for a field with `--column`.
    """

    aliases: Mapping[str, Sequence[str]]
    required_fields: Sequence[str]
    headerless_orders: Sequence[Sequence[str]] = ()
    row_validator: Callable[[Mapping[str, str]], bool] | None = None
    flatten_record: Callable[[dict[str, Any]], dict[str, Any]] = lambda cells: cells
    free_text_field: str | None = None
    bare_names: bool = False
    file_is_one_text: bool = False
    mongo_collection: str = PAGES_COLLECTION
    column_overrides: Mapping[str, str] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        for field in self.column_overrides.keys() - self.aliases.keys():
            raise InputError(f"--column: there is no field {field!r}. Choose from: {', '.join(self.aliases)}.")

    def find_candidate_columns(self, columns: Sequence[str]) -> dict[str, list[str]]:
        """Returns the `columns` that match each field. A field's own name takes precedence over its aliases."""
        reserved_names = {normalize_column_name(name) for name in self.column_overrides.values()}
        candidates = {}
        for field, aliases in self.aliases.items():
            if field in self.column_overrides:
                names_by_priority = [{normalize_column_name(self.column_overrides[field])}]
            else:
                names_by_priority = [
                    {normalize_column_name(field)} - reserved_names,
                    {normalize_column_name(alias) for alias in aliases} - reserved_names,
                ]
            for names in names_by_priority:
                if matches := [column for column in columns if normalize_column_name(column) in names]:
                    candidates[field] = matches
                    break
        return candidates

    def is_valid_row(self, fields: Mapping[str, str]) -> bool:
        """Returns whether `row_validator` accepts `fields`, or True if there is no validator."""
        return self.row_validator is None or self.row_validator(fields)

    def is_header(self, cells: Sequence[str]) -> bool:
        """Returns whether `cells` name a column for every required or overridden field."""
        return self.find_candidate_columns(cells).keys() >= {*self.required_fields, *self.column_overrides}

    def make_missing_column_error(self, columns: Sequence[str], location: str) -> InputError:
        """Returns an error, prefixed by `location`, for the first required or overridden field not in `columns`."""
        candidates = self.find_candidate_columns(columns)
        missing_field = next(
            (field for field in [*self.required_fields, *self.column_overrides] if field not in candidates),
            self.required_fields[0],
        )
        expected_name = self.column_overrides.get(missing_field, missing_field)
        actual_names = ", ".join(repr(column[:30]) for column in columns[:20])
        return InputError(
            f"{location}: no column {expected_name!r} among {actual_names}. Add a header row "
            f"({', '.join(self.required_fields)}), or select a column with --column {missing_field}=NAME."
        )

    def match_columns(self, columns: Sequence[str], location: str) -> dict[str, str]:
        """Maps each field to its column in `columns`. Raises `InputError`, prefixed by `location`, if ambiguous."""
        candidates = self.find_candidate_columns(columns)
        for field, matches in candidates.items():
            if len(matches) > 1:
                raise InputError(
                    f"{location}: field {field!r} could be in column {' or '.join(map(repr, matches))}. "
                    f"Rename one, or select one with --column {field}=NAME."
                )
        return {field: matches[0] for field, matches in candidates.items()}


def format_cell(value: Any) -> str:
    """Returns `value` as a spreadsheet displays it: None and NaN are empty, and 7.0 is "7". Containers become JSON."""
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, float) and value != value):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return str(value)


@functools.lru_cache(maxsize=4096)
def normalize_column_name(name: str) -> str:
    """Returns `name` NFKC-normalized and case-folded, without whitespace, underscores, hyphens or a BOM."""
    return re.sub(r"[\s_\-\ufeff]", "", unicodedata.normalize("NFKC", name)).casefold()
