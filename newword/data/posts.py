"""The table schemas and readers of posts and word lists."""

import dataclasses
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from pentad.atomic_files import PathLike
from pentad.data.resources import get_resource_path
from pentad.errors import InputError
from pentad.tables import Row, Source, TableSchema, stream_table
from pentad.tables.dates import parse_date
from pentad.tables.reader import check_not_raw_text, get_source_name
from pentad.text.weibo import TEXT_COLUMN_ALIASES

SAMPLE_PATH = get_resource_path("newword", "sample.tsv")
SAMPLE_GOLD_PATH = get_resource_path("newword", "sample_gold.tsv")

type WordSource = PathLike | Iterable[str]

_SEPARATOR_PATTERN = re.compile(r"[\s,，;]")

_POST_SCHEMA = TableSchema(
    aliases={
        "text": TEXT_COLUMN_ALIASES,
        "date": ("day", "日期", "发布日期"),
        # The fallback for `date`. It is a separate field because many tables have both columns.
        "time": ("datetime", "timestamp", "created_at", "publish_time", "时间", "发布时间", "微博发布时间"),
    },
    required_fields=("text",),
    headerless_orders=[("date", "text"), ("text", "date")],
    row_validator=lambda fields: bool(parse_date(fields["date"], "")),
    free_text_field="text",
)

_WORD_LIST_SCHEMA = TableSchema(
    aliases={"word": ("words", "term", "词", "词语", "词汇", "词条", "新词", "单词")},
    required_fields=("word",),
    headerless_orders=[("word", "count", "tag"), ("word", "count")],
    row_validator=lambda fields: not _parse_first_word(fields["word"]).isdecimal(),
    free_text_field="word",
)


def stream_posts(sources: Sequence[Source], columns: Mapping[str, str] | None, encoding: str | None) -> Iterator[Row]:
    """Returns an iterator over the rows of all `sources`, with a `text` and optionally a `date` or `time` field.

    `columns` maps a field to the column to read it from. `encoding` is detected if it is None.
    """
    schema = dataclasses.replace(_POST_SCHEMA, column_overrides=columns or {})
    for source in sources:
        check_not_raw_text(source)
    return itertools.chain.from_iterable(stream_table(source, schema, encoding) for source in sources)


def read_words(source: WordSource | None) -> list[str]:
    """Returns the unique words of `source` in order, or an empty list for None.

    `source` is a table with a `word` column, or has one word per line. The rest of a line, such as the count and the
    tag of a jieba dictionary, is ignored.
    """
    if source is None:
        return []
    check_not_raw_text(source)
    words = (_parse_first_word(row.fields.get("word", "")) for row in stream_table(source, _WORD_LIST_SCHEMA))
    return list(dict.fromkeys(filter(None, words)))


def read_gold_words(source: WordSource) -> list[str]:
    """Like `read_words`, but raises `InputError` if `source` has no words."""
    if not (gold_words := read_words(source)):
        raise InputError(f"{get_source_name(source)} contains no gold words. Write one word per line.")
    return gold_words


def _parse_first_word(line: str) -> str:
    return _SEPARATOR_PATTERN.split(line.strip(), maxsplit=1)[0].strip('"')
