"""The `Post` example type, and the table schema from which posts are read."""

import dataclasses
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from pentad.data.labels import check_labels_present, normalize_label
from pentad.data.resources import get_resource_path
from pentad.errors import InputError
from pentad.tables import Row, Source, TableSchema, read_table, stream_table
from pentad.tables.reader import get_source_name
from pentad.text.weibo import TEXT_COLUMN_ALIASES
from sentiment.data.polarity import POLARITY_SPELLINGS, POSITIVE

SAMPLE_PATH = get_resource_path("sentiment", "sample.tsv")

POSITIVE_LABELS = ("1", "+1", *POLARITY_SPELLINGS[POSITIVE])
# A file without a header is parsed as a table only if it has such labels. Otherwise its commas are part of the posts.
_COMMON_LABEL_PATTERN = re.compile(
    "|".join(itertools.chain(*POLARITY_SPELLINGS.values()))
    + r"|__label__\w+|[+-]?\d|happy|happiness|joy|like|angry|anger|sad|sadness|fear|surprise|disgust"
    "|喜悦|高兴|愤怒|厌恶|低落|悲伤|恐惧|惊奇"
)
# The null values and error codes that programs and spreadsheets write.
_MISSING_VALUE_PATTERN = re.compile(r"nan|null|<na>|#n/a|#[\w/]+[!?]", re.IGNORECASE)


class Aspect(NamedTuple):
    """The character offsets `start` and `end` of an opinion target, and the `label` of the opinion."""

    start: int
    end: int
    label: str


@dataclasses.dataclass(slots=True)
class Post:
    """A post's `text`, its `label` ("" if it has none), the table `row` that it was read from, and its `aspects`."""

    text: str
    label: str
    row: Row
    aspects: tuple[Aspect, ...] = ()

    @property
    def content(self) -> tuple[Any, ...]:
        """The values that training uses. Their order is part of the stored data hash."""
        return self.text, self.label, *self.aspects


def _is_plausible_row(fields: Mapping[str, str]) -> bool:
    label, post_id = (fields.get(field, "1").strip('" ') for field in ("label", "id"))
    has_common_label = _COMMON_LABEL_PATTERN.fullmatch(normalize_label(label)) is not None
    return has_common_label and post_id.isdecimal() and not fields["text"].isdecimal()


_LABELLED_COLUMN_ORDERS = [("id", "label", "text"), ("id", "text", "label"), ("label", "text"), ("text", "label")]
POST_SCHEMA = TableSchema(
    aliases={
        "text": TEXT_COLUMN_ALIASES,
        "label": [
            *("sentiment", "emotion", "polarity", "class"),
            *("标签", "类别", "情感", "情绪", "情感标签", "情绪标签", "情感倾向"),
        ],
    },
    required_fields=("text",),
    headerless_orders=[*_LABELLED_COLUMN_ORDERS, ("id", "text")],
    row_validator=_is_plausible_row,
    free_text_field="text",
)


def stream_posts(
    source: Source, columns: Mapping[str, str] | None = None, encoding: str | None = None, with_labels: bool = False
) -> Iterator[Post]:
    """Yields the posts in `source`, which needs no label column.

    Args:
        source: A path, strings, dicts or a DataFrame.
        columns: The column name of each field that is not detected automatically.
        encoding: The encoding of `source`, or None to detect it.
        with_labels: Whether to detect a label column. If false, label columns are passed through like any other, so
            it is not an error to have several.
    """
    schema = dataclasses.replace(POST_SCHEMA, column_overrides=columns or {})
    if not with_labels:
        text_override = {field: name for field, name in schema.column_overrides.items() if field == "text"}
        schema = dataclasses.replace(schema, aliases={"text": TEXT_COLUMN_ALIASES}, column_overrides=text_override)
    return map(_parse_post, stream_table(source, schema, encoding))


def read_labelled(source: Source, columns: Mapping[str, str] | None = None, encoding: str | None = None) -> list[Post]:
    """Returns all posts in `source`, which must have a label column. The arguments are those of `stream_posts`."""
    schema = dataclasses.replace(
        POST_SCHEMA,
        required_fields=("text", "label"),
        headerless_orders=_LABELLED_COLUMN_ORDERS,
        column_overrides=columns or {},
    )
    posts = list(map(_parse_post, read_table(source, schema, encoding)))
    if not posts:
        raise InputError(f"{get_source_name(source)} has no rows. Pass a table with text and label columns.")
    return posts


def check_labelled(posts: Iterable[Post]) -> None:
    """Raises `InputError` for the first of `posts` that has no label."""
    check_labels_present(((post.row, post.label) for post in posts), "label")


def _parse_post(row: Row) -> Post:
    label = row.fields.get("label", "").strip()
    return Post(row.fields.get("text", ""), "" if _MISSING_VALUE_PATTERN.fullmatch(label) else label, row)
