"""Loads jieba's dictionary with an optional user dictionary, and the stop word lists."""

import re
from collections.abc import Callable
from typing import Any

from pentad.errors import InputError
from pentad.tables.decoding import read_text
from pentad.text.chinese_resources import create_jieba_tokenizer, load_stopwords
from sentiment.preprocessing.hashing import HASH_PERIOD

_ENTRY_PATTERN = re.compile(r"(.+?)(?:[\s,]+([0-9]{1,18}))?(?:[\s,]+[a-z]+)?")


def read_user_dictionary(path: str) -> list[tuple[str, int | None]]:
    """Returns the `(word, count)` of each `word [count] [tag]` line in `path`; `count` is None if it is omitted.

    This is jieba's format, except that tabs and commas are accepted as delimiters too.
    """
    entries = []
    for line_number, line in enumerate(read_text(path).splitlines(), 1):
        if match := _ENTRY_PATTERN.fullmatch(line.strip()):
            word, count = match.groups()
            if len(word) > HASH_PERIOD:
                raise InputError(
                    f"{path}, row {line_number}: the word is longer than {HASH_PERIOD} characters. "
                    "Write one word per line."
                )
            entries.append((word, int(count) if count else None))
    return entries


def load_jieba(user_dictionary: str | None, normalize_word: Callable[[str], str]) -> tuple[Any, list[str]]:
    """Creates a jieba tokenizer.

    Args:
        user_dictionary: The path of a user dictionary to add, or None.
        normalize_word: The normalization that the input texts will have, which is applied to each user word.

    Returns:
        The `jieba.Tokenizer`, and the words that the user dictionary forbids with a count of 0.
    """
    jieba_tokenizer = create_jieba_tokenizer()
    raw_entries = read_user_dictionary(user_dictionary) if user_dictionary else []
    entries = [(normalize_word(word), count) for word, count in raw_entries]
    for word, count in entries:
        jieba_tokenizer.add_word(word, count)
    return jieba_tokenizer, list({word for word, count in entries if count == 0})


def load_paper_stopwords() -> set[str]:
    """Returns the union of the HIT and Baidu stop word lists, which the paper uses."""
    return {*load_stopwords("zh.hit"), *load_stopwords("zh.baidu")}
