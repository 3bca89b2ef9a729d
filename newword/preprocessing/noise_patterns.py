"""Patterns for Weibo markup, URLs and English prose, which are not the author's Chinese text, and line splitting."""

import re
from collections.abc import Iterable

import numpy as np

from newword.arrays.sorted_arrays import compute_group_offsets
from pentad.text.weibo import EMOTICON_PATTERN, MENTION_PATTERN, REPOST_MARKER_PATTERN, TOPIC_PATTERN, URL_PATTERN

MAX_LINE_LENGTH = 2000

# The patterns are compiled separately, because `re` has a fast search only for a pattern's first character.
NOISE_REGEXES = [
    re.compile(pattern)
    for pattern in (
        *(EMOTICON_PATTERN, MENTION_PATTERN, URL_PATTERN),
        # Boilerplate that the site inserts.
        *("[转轉][发發]微博", "网页链接", "展开全文c?", "收起全文d?", "的(?:微博|秒拍)视频", "回[复覆復](?=[@＠])"),
        # HTML entities and tags.
        *(r"&#?[a-z0-9]{2,8};", r"</?[a-z][ -;=?-~]{0,300}>"),
    )
]
LATIN_PROSE_REGEX = re.compile(
    r"""[A-Za-z] (?<!\w.) \w*+
    (?: (?:[./:@'’=&\-] /*+ \w++)+  # A URL, an email address or a file name,
      | (?:,?[ ] \w++){2,}          # a sentence,
      | [ ] [A-Za-z] \w*+           # or two words.
    )""",
    re.ASCII | re.VERBOSE,
)
REPOST_MARKER_REGEX = re.compile(REPOST_MARKER_PATTERN)
TOPIC_TAG_REGEXES = re.compile(TOPIC_PATTERN), re.compile("【[^【】\\n]{1,60}】")
_LINE_REGEX = re.compile(
    "|".join(f".{{1,{MAX_LINE_LENGTH - 1}}}{end}" for end in ("$", "[。！？!?]", r"\W", ".")), re.MULTILINE
)


def split_lines(post: str) -> Iterable[str]:
    """Returns the non-empty lines of `post`. One over `MAX_LINE_LENGTH` is split, after a sentence if possible."""
    return (match[0] for match in _LINE_REGEX.finditer(post))


def find_matched_offsets(text: str, *regexes: re.Pattern[str]) -> np.ndarray:
    """Returns the offsets of all characters of `text` that are within a match of one of `regexes`."""
    spans = [match.span() for regex in regexes for match in regex.finditer(text)]
    starts, stops = np.array(spans, np.int64).reshape(-1, 2).T
    lengths = stops - starts
    return np.repeat(starts, lengths) + compute_group_offsets(lengths)
