"""Reads triples, aligned pairs and queries as rows of names, from tables or from files of ids."""

import dataclasses
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from kgnas.data.id_formats import is_openke_file, is_rsn_pairs_file, read_openke_triples, read_rsn_pairs
from pentad.errors import InputError
from pentad.tables import Row, Source, TableSchema, is_dataframe, stream_table
from pentad.tables.reader import get_source_name

TRIPLE_FIELDS = ("head", "relation", "tail")
PAIR_FIELDS = ("entity", "match")
ALIGNMENT_QUERY_FIELDS = ("entity", "graph")

TRIPLE_SCHEMA = TableSchema(
    aliases={
        "head": (
            "h",
            "s",
            "subject",
            "source",
            "src",
            "from",
            "head entity",
            "entity1",
            "node1",
            "头实体",
            "主体",
            "实体1",
        ),
        "relation": ("r", "p", "rel", "predicate", "property", "relationship", "edge", "type", "label", "关系"),
        "tail": (
            "t",
            "o",
            "object",
            "target",
            "dst",
            "to",
            "tail entity",
            "entity2",
            "node2",
            "尾实体",
            "客体",
            "实体2",
        ),
    },
    required_fields=TRIPLE_FIELDS,
    headerless_orders=[TRIPLE_FIELDS],
    bare_names=True,
)
PAIR_SCHEMA = TableSchema(
    aliases={
        "entity": ("entity1", "left", "first", "source", "graph1", "kg1", "name1", "id1", "实体1"),
        "match": ("entity2", "right", "second", "target", "graph2", "kg2", "name2", "id2", "实体2"),
    },
    required_fields=PAIR_FIELDS,
    headerless_orders=[PAIR_FIELDS],
    bare_names=True,
)
LINK_QUERY_SCHEMA = dataclasses.replace(
    TRIPLE_SCHEMA, required_fields=("relation",), headerless_orders=[TRIPLE_FIELDS, TRIPLE_FIELDS[:2]]
)
ALIGNMENT_QUERY_SCHEMA = TableSchema(
    aliases={"entity": ("name", "实体"), "graph": ()},
    required_fields=("entity",),
    free_text_field="entity",
    bare_names=True,
)


@dataclasses.dataclass(frozen=True)
class GraphReader:
    """Reads a path, dicts, tuples or a DataFrame.

    Attributes:
        columns: The column name of each field that is not detected automatically.
        encoding: The encoding of files, or None to detect it.
    """

    columns: Mapping[str, str] | None = None
    encoding: str | None = None

    def read_triples(self, source: Source) -> Iterator[Row]:
        """Yields the triples of `source`. Raises `InputError` if there are none, or if a field is empty."""
        if (path := _get_file_path(source)) and is_openke_file(path, self.encoding):
            return _validate_rows(read_openke_triples(path, self.encoding), TRIPLE_FIELDS, source)
        return _validate_rows(self.read_rows(source, TRIPLE_SCHEMA), TRIPLE_FIELDS, source)

    def read_pairs(self, source: Source) -> Iterator[Row]:
        """Yields the aligned pairs of `source`. Raises `InputError` if there are none, or if a field is empty."""
        if (path := _get_file_path(source)) and is_rsn_pairs_file(path):
            return _validate_rows(read_rsn_pairs(path, self.encoding), PAIR_FIELDS, source)
        return _validate_rows(self.read_rows(source, PAIR_SCHEMA), PAIR_FIELDS, source)

    def read_rows(self, source: Source, schema: TableSchema) -> Iterator[Row]:
        """Yields the rows of the table `source` under `schema`. Fields may be empty."""
        # One command reads both triples and pairs, so each schema ignores the other's --column overrides.
        ignored_fields = {*TRIPLE_FIELDS, *PAIR_FIELDS} - schema.aliases.keys()
        overrides = {field: name for field, name in (self.columns or {}).items() if field not in ignored_fields}
        records = _name_positional_fields(source, list(schema.aliases))
        return stream_table(records, dataclasses.replace(schema, column_overrides=overrides), self.encoding)


def get_field_values(row: Row, fields: tuple[str, ...]) -> tuple[str, ...]:
    """Returns the stripped value of each of `fields` in `row`; "" for a missing one."""
    return tuple([row.fields.get(field, "").strip() for field in fields])


def _validate_rows(rows: Iterator[Row], fields: tuple[str, ...], source: Source) -> Iterator[Row]:
    row = None
    for row in rows:
        if not all(values := get_field_values(row, fields)):
            raise InputError(
                f"{row.location}: {sum(map(bool, values))} of {len(fields)} fields ({', '.join(fields)}). "
                "Complete the row or remove it."
            )
        yield row
    if row is None:
        raise InputError(f"{get_source_name(source)} has no rows. Pass a file with the columns {', '.join(fields)}.")


def _get_file_path(source: Source) -> Path | None:
    return Path(source) if isinstance(source, str | os.PathLike) and os.path.isfile(source) else None  # noqa: PTH113


def _name_positional_fields(source: Any, fields: list[str]) -> Any:
    """Returns `source` with `fields` as the keys of its tuples, or as the columns of a DataFrame that has no header."""
    if is_dataframe(source) and list(source.columns) == list(range(len(fields))):
        return source.set_axis(fields, axis="columns")
    if isinstance(source, str | os.PathLike | Mapping) or hasattr(source, "notna"):  # A DataFrame or a Series.
        return source

    def convert_row(row: Any) -> Any:
        is_sequence = hasattr(row, "__len__") and not isinstance(row, str | Mapping)
        return dict(zip(fields, row, strict=True)) if is_sequence and len(row) == len(fields) else row

    return map(convert_row, source)
