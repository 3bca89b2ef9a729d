"""Reads texts whose opinion targets are labelled."""

import dataclasses
import json
from collections.abc import Mapping

from pentad.errors import InputError
from pentad.tables import Row, Source, TableSchema, read_table
from pentad.tables.reader import get_source_name
from pentad.text.weibo import TEXT_COLUMN_ALIASES
from sentiment.data.examples import Aspect, Post

ASPECTS_SPLIT = "aspects"
_SCHEMA = TableSchema(aliases={"text": TEXT_COLUMN_ALIASES, "aspects": ()}, required_fields=("text", "aspects"))


def read_aspect_posts(
    source: Source, columns: Mapping[str, str] | None = None, encoding: str | None = None
) -> list[Post]:
    """Returns the posts in `source`, whose `aspects` column has a JSON list of `[target, label]` pairs.

    Args:
        source: A path, dicts or a DataFrame.
        columns: The column name of each field that is not detected automatically. That of `label` is ignored.
        encoding: The encoding of `source`, or None to detect it.

    Raises:
        InputError: If there is no row, a list is malformed, or a target is not a substring of its text.
    """
    overrides = {field: name for field, name in (columns or {}).items() if field != "label"}
    rows = read_table(source, dataclasses.replace(_SCHEMA, column_overrides=overrides), encoding)
    if not rows:
        raise InputError(f"{get_source_name(source)} has no rows. Pass a table with text and aspects columns.")
    return [Post(row.fields.get("text", ""), "", row, _parse_aspects(row)) for row in rows]


def _parse_aspects(row: Row) -> tuple[Aspect, ...]:
    """Locates each target at its first occurrence after the previous target or, if there is none, in the text."""
    try:
        entries = json.loads(row.fields.get("aspects", "").strip() or "[]")
    except ValueError, RecursionError:
        entries = None
    text, aspects, previous_end = row.fields.get("text", ""), [], 0
    for entry in entries if isinstance(entries, list) else [None]:
        match entry:
            case [str(target), str() | int() as label] | {"target": str(target), "label": str() | int() as label}:
                target = target.strip()
            case _:
                raise InputError(f'{row.location}: aspects must be a JSON list such as [["价格", "negative"]].')
        if not target or target not in text:
            raise InputError(f"{row.location}: the target {target!r} is not in the text. Copy it from the text.")
        start = text.find(target, previous_end if target in text[previous_end:] else 0)
        previous_end = start + len(target)
        aspects.append(Aspect(start, previous_end, str(label)))
    return tuple(aspects)
