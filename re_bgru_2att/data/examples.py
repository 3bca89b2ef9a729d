"""Relation examples, and the readers of the table formats that contain them."""

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pentad.data.entity_pairs import ENTITY_COLUMN_ALIASES, RELATION_COLUMN_ALIASES
from pentad.data.resources import get_resource_path
from pentad.databases import CORPUS_COLLECTION, PAGES_COLLECTION
from pentad.errors import InputError
from pentad.tables import Row, Source, TableSchema, read_table, stream_table
from pentad.tables.decoding import read_text
from pentad.tables.reader import get_source_name
from re_bgru_2att.data.labelled_documents import LabelledDocument, parse_document

SAMPLE_PATH = get_resource_path("re_bgru_2att", "sample.tsv")
NO_OFFSET, INVALID_OFFSET = -1, -2
MAX_NAME_CHARACTERS = 100


@dataclasses.dataclass(slots=True)
class Example:
    """A text and two entities in it.

    Attributes:
        head: The head entity's name; "" for a raw text.
        tail: The tail entity's name; "" for a raw text.
        text: The text.
        relation: The label, or "".
        head_start: The character offset of the head's mention, `NO_OFFSET` or `INVALID_OFFSET`.
        tail_start: The same for the tail.
        row: The table row that the example was read or derived from.
        document: The labels if the row is a labelled document, whose head, tail and relation are then "".
        is_derived: Whether this is a pair from a labelled document.
    """

    head: str
    tail: str
    text: str
    relation: str
    head_start: int
    tail_start: int
    row: Row
    document: LabelledDocument | None = None
    is_derived: bool = False

    @property
    def pair(self) -> tuple[str, str]:
        """The head and the tail."""
        return self.head, self.tail

    @property
    def content(self) -> tuple[Any, ...]:
        """The values that training uses. Their order is part of the stored data hash."""
        if self.document:
            return dataclasses.astuple(self.document)
        return self.head, self.tail, self.text, self.relation, self.head_start, self.tail_start


def _has_name_in_text(fields: Mapping[str, str]) -> bool:
    names = [fields.get(field, "").strip() for field in ("head", "tail")]
    text = fields.get("text", "")
    return any(name and name in text and name != text.strip() for name in names)


def _flatten_opennre_record(record: dict[str, Any]) -> dict[str, Any]:
    """OpenNRE nests each entity as `{"name", "pos"}`. `pos` is in tokens if the record has a `token` list."""
    if not (isinstance(record.get("h"), dict) and isinstance(record.get("t"), dict)):
        return record
    flat_record = {key: value for key, value in record.items() if key not in ("h", "t")}
    tokens = [str(token) for token in record["token"]] if isinstance(record.get("token"), list) else None
    separator = " " if tokens and "".join(tokens).isascii() else ""
    if tokens is not None:
        flat_record["text"] = separator.join(tokens)
    for field, entity in (("head", record["h"]), ("tail", record["t"])):
        flat_record[field] = entity.get("name")
        match entity.get("pos"):
            case [int(start), int(end)] if tokens is not None:
                flat_record[field] = separator.join(tokens[start:end])
                flat_record[f"{field}_start"] = sum(len(token + separator) for token in tokens[:start])
            case [start, *_]:
                flat_record[f"{field}_start"] = start
    return flat_record


EXAMPLE_SCHEMA = TableSchema(
    aliases={
        **ENTITY_COLUMN_ALIASES,
        "text": ["sentence", "content", "context", "文本", "句子", "内容", "正文"],
        "relation": RELATION_COLUMN_ALIASES,
        "head_start": ["head_offset"],
        "tail_start": ["tail_offset"],
    },
    required_fields=("head", "tail", "text"),
    headerless_orders=[
        ("head", "tail", "relation", "text"),
        ("head", "tail", "text", "relation"),
        ("head", "tail", "text"),
    ],
    row_validator=_has_name_in_text,
    flatten_record=_flatten_opennre_record,
    mongo_collection=CORPUS_COLLECTION,
)


def stream_examples(
    source: Source, columns: Mapping[str, str] | None = None, encoding: str | None = None
) -> Iterator[Example]:
    """Yields the examples in `source`, which needs no relation column.

    Args:
        source: A path, "-" for standard input, dicts or a DataFrame.
        columns: The column name of each field that is not detected automatically.
        encoding: The encoding of a file, or None to detect it.
    """
    schema = dataclasses.replace(EXAMPLE_SCHEMA, column_overrides=columns or {})
    return map(_parse_example, stream_table(source, schema, encoding))


def read_labelled_examples(
    source: Source, columns: Mapping[str, str] | None = None, encoding: str | None = None
) -> list[Example]:
    """Returns the examples in `source`, which must have a relation column. Arguments are as in `stream_examples`.

    A JSON object or dict with `triples` and no head is a labelled document. Numeric labels are replaced by their names
    in a `relation2id.txt` in the same directory, if there is one.
    """
    schema = dataclasses.replace(
        EXAMPLE_SCHEMA, required_fields=(*EXAMPLE_SCHEMA.required_fields, "relation"), column_overrides=columns or {}
    )

    def is_document(record: Mapping[str, Any]) -> bool:
        if not isinstance(record.get("triples"), list | tuple):
            return False
        head_columns = schema.find_candidate_columns(list(map(str, record))).get("head", [])
        return not any(record.get(column) for column in head_columns)

    def flatten_record(record: dict[str, Any]) -> dict[str, Any]:
        """A document gets empty pair columns, so that it has the required fields."""
        if not is_document(record):
            return _flatten_opennre_record(record)
        return record | {schema.column_overrides.get(field, field): "" for field in ("head", "tail", "relation")}

    rows = read_table(source, dataclasses.replace(schema, flatten_record=flatten_record), encoding)
    examples = list(map(_parse_example, rows))
    for example in examples:
        if is_document(example.row.cells):
            example.document = parse_document(example.text, example.row.cells, example.row.location)
    if not examples:
        raise InputError(f"{get_source_name(source)} has no rows. Pass a table with head, tail, relation and text.")
    if isinstance(source, str | Path) and source != "-":
        _resolve_numeric_labels(examples, Path(source).with_name("relation2id.txt"))
    return examples


def stream_unlabelled_examples(
    source: Source, columns: Mapping[str, str] | None, encoding: str | None
) -> Iterator[Example]:
    """Like `stream_examples`, but `source` may also be raw text, whose examples have an empty head and tail."""
    schema = dataclasses.replace(
        EXAMPLE_SCHEMA,
        required_fields=("text",),
        free_text_field="text",
        mongo_collection=PAGES_COLLECTION,
        column_overrides={field: name for field, name in (columns or {}).items() if field != "relation"},
    )
    return map(_parse_example, stream_table(source, schema, encoding))


def compute_tail_first_fraction(examples: Sequence[Example]) -> float:
    """Returns the fraction of `examples` whose text mentions the tail before the head."""
    tail_first_count = sum(example.text.find(example.tail) < example.text.find(example.head) for example in examples)
    return tail_first_count / len(examples)


def _parse_example(row: Row) -> Example:
    get_field = row.fields.get
    head, tail, relation = get_field("head", ""), get_field("tail", ""), get_field("relation", "")
    head_start, tail_start = _parse_offset(get_field("head_start")), _parse_offset(get_field("tail_start"))
    return Example(head.strip(), tail.strip(), get_field("text", ""), relation.strip(), head_start, tail_start, row)


def _parse_offset(cell: str | None) -> int:
    if not cell or cell.strip() in ("", "-1"):
        return NO_OFFSET
    match = re.fullmatch(r"(\d{1,9})(\.0*)?", cell.strip())
    return int(match[1]) if match else INVALID_OFFSET


def _resolve_numeric_labels(examples: Sequence[Example], mapping_path: Path) -> None:
    if not (all(example.relation.isdecimal() for example in examples if example.relation) and mapping_path.is_file()):
        return
    entries = re.findall(r"^\s*(\S.*?)[ \t]+(\d+)\s*$", read_text(mapping_path), re.MULTILINE)
    labels_by_id = {label_id: label for label, label_id in entries}
    for example in examples:
        if example.relation and example.relation not in labels_by_id:
            raise InputError(
                f"{example.row.location}: relation {example.relation} is not in {mapping_path}. Add it to that file."
            )
        example.relation = labels_by_id.get(example.relation, "")
