"""Reads pairs of people with a known relation, which seed a crawl and provide distant supervision."""

from collections.abc import Mapping
from typing import NamedTuple

from pentad.console import format_truncated_list, log
from pentad.errors import InputError
from pentad.tables import Source, TableSchema, read_table
from pentad.tables.reader import get_source_name

ENTITY_COLUMN_ALIASES = {
    "head": ["h", "e1", "entity1", "ent1", "person1", "name1", "subject", "人物1", "实体1", "头实体", "主体"],
    "tail": ["t", "e2", "entity2", "ent2", "person2", "name2", "object", "人物2", "实体2", "尾实体", "客体"],
}
RELATION_COLUMN_ALIASES = ["label", "rel", "predicate", "关系", "关系类型", "标签", "类别"]


class EntityPair(NamedTuple):
    """Two names and the word for their relation, such as 妻子. `relation_word` is "" if the table has none."""

    head: str
    tail: str
    relation_word: str


def read_entity_pairs(
    source: Source, *, labelled: bool, columns: Mapping[str, str] | None = None, encoding: str | None = None
) -> list[EntityPair]:
    """Returns the pairs in `source`. Rows that lack a name are skipped with a warning.

    Args:
        source: A table with `head`, `tail` and `relation`.
        labelled: Whether the `relation` column is required.
        columns: The column name of each field that is not detected automatically.
        encoding: The encoding of `source`, or None to detect it.
    """
    required_fields = ("head", "tail", "relation") if labelled else ("head", "tail")
    schema = TableSchema(
        aliases={**ENTITY_COLUMN_ALIASES, "relation": [*RELATION_COLUMN_ALIASES, "word", "关系词"]},
        required_fields=required_fields,
        headerless_orders=[("head", "tail", "relation", "group"), ("head", "tail", "relation"), required_fields],
        column_overrides=columns or {},
    )
    pairs, skipped_rows = [], []
    for row in read_table(source, schema, encoding):
        pair = EntityPair(*(row.fields.get(field, "").strip() for field in schema.aliases))
        if pair.head and pair.tail:
            pairs.append(pair)
        else:
            skipped_rows.append(row.number)
    source_name = get_source_name(source)
    if not pairs:
        raise InputError(f"{source_name} has no pairs. Pass a table with {', '.join(required_fields)}.")
    if skipped_rows:
        log.warning(
            f"{source_name}: skipped {len(skipped_rows)} rows that lack a name: {format_truncated_list(skipped_rows)}."
        )
    return pairs
