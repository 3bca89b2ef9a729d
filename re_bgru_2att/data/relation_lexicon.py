"""The relation lexicon: the class that each relation word expresses."""

import re
from collections.abc import Mapping

from pentad.data.resources import get_resource_path
from pentad.errors import InputError
from pentad.tables import Source, TableSchema, read_table

DEFAULT_LEXICON_PATH = get_resource_path("re_bgru_2att.data", "words.tsv")
# After one of these, a single-character word is a kinship term (三子, 长女) and not part of another word (男子).
KINSHIP_PREFIXES = "长次幼独嫡庶胞大小一二三四五六七八九十"

_LEXICON_SCHEMA = TableSchema(
    aliases={"word": ["关系词", "词"], "relation": ["class", "label", "关系", "类别"]},
    required_fields=("word", "relation"),
    headerless_orders=[("word", "relation")],
)


def read_default_lexicon_rows() -> list[dict[str, str]]:
    """Returns the rows of the built-in lexicon, as `pentad relation words` prints them."""
    return [row.cells for row in read_table(DEFAULT_LEXICON_PATH, _LEXICON_SCHEMA, "utf-8")]


def read_relation_words(source: Source | None = None, encoding: str | None = None) -> dict[str, str]:
    """Returns the relation of each word of a lexicon.

    Args:
        source: A table with `word` and `relation`, or None for the built-in lexicon. A row with an empty `relation`
            disables its word, also as the suffix of a longer word.
        encoding: The encoding of `source`, or None to detect it.
    """
    rows = read_table(read_default_lexicon_rows() if source is None else source, _LEXICON_SCHEMA, encoding)
    lexicon = {row.fields.get("word", "").strip(): row.fields.get("relation", "").strip() for row in rows}
    lexicon.pop("", None)
    if not lexicon:
        raise InputError("The table of relation words is empty. Start from `pentad relation words --out words.csv`.")
    return lexicon


def look_up_relation(word: str, lexicon: Mapping[str, str]) -> str:
    """Returns the relation of the longest suffix of `word` in `lexicon`, such as 妻子 for 第一任妻子.

    Without such a suffix, the name of a relation class has that class, and any other word has "".
    """
    for start in range(len(word)):
        if word[start:] in lexicon and (start < len(word) - 1 or re.fullmatch(f"(.*[{KINSHIP_PREFIXES}])?.", word)):
            return lexicon[word[start:]]
    return word if word in lexicon.values() else ""
