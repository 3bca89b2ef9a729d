"""Reads articles from tables."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping

from pentad.data.labels import check_labels_present
from pentad.data.resources import get_resource_path
from pentad.errors import InputError
from pentad.tables import Row, Source, TableSchema, read_table, stream_table
from pentad.tables.reader import get_source_name

SAMPLE_PATH = get_resource_path("headline", "sample.tsv")

_TEXT_COLUMN_ALIASES = [
    *("article", "body", "content", "story", "news", "document"),
    *("teks", "artikel", "berita", "kandungan", "isi", "isi_berita", "文本", "正文", "内容"),
]
_TITLE_COLUMN_ALIASES = ["headline", "heading", "tajuk", "tajuk_berita", "judul", "标题"]


@dataclasses.dataclass(slots=True)
class Article:
    """The raw `text` of an article, its reference `title` ("" if it has none), and the `row` it was read from."""

    text: str
    title: str
    row: Row

    @classmethod
    def from_row(cls, row: Row) -> "Article":
        """Returns the article in the fields of `row`."""
        return cls(row.fields.get("text", ""), row.fields.get("title", "").strip(), row)

    @property
    def content(self) -> tuple[str, str]:
        """The values that training uses. Their order is part of the stored data hash."""
        return self.text, self.title


def stream_articles(
    source: Source, columns: Mapping[str, str] | None = None, encoding: str | None = None
) -> Iterator[Article]:
    """Yields the articles in `source` for prediction. A title column is passed through like any other column.

    Args:
        source: A path, a list of strings or dicts, or a DataFrame.
        columns: The column name of each field that is not detected automatically. `title` is ignored.
        encoding: The encoding of the file, or None to detect it.
    """
    schema = TableSchema(
        aliases={"text": _TEXT_COLUMN_ALIASES},
        required_fields=("text",),
        free_text_field="text",
        column_overrides={field: name for field, name in (columns or {}).items() if field != "title"},
    )
    return map(Article.from_row, stream_table(source, schema, encoding))


def read_labelled(
    source: Source, columns: Mapping[str, str] | None = None, encoding: str | None = None
) -> list[Article]:
    """Returns all articles in `source`, which needs a title column. The arguments are those of `stream_articles`."""
    schema = TableSchema(
        aliases={"text": _TEXT_COLUMN_ALIASES, "title": _TITLE_COLUMN_ALIASES},
        required_fields=("text", "title"),
        column_overrides=columns or {},
    )
    articles = list(map(Article.from_row, read_table(source, schema, encoding)))
    if not articles:
        raise InputError(f"{get_source_name(source)} has no rows. Pass a table with the columns text and title.")
    return articles


def check_labelled(articles: Iterable[Article]) -> None:
    """Raises `InputError` if any of `articles` has no title."""
    check_labels_present(((article.row, article.title) for article in articles), "title")
