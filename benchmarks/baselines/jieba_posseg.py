"""`jieba.posseg`, which only finds names. As a command, it prints the names in each line of a file."""

import sys
from collections.abc import Iterable
from pathlib import Path

import jieba.posseg


def find_names(texts: Iterable[str]) -> list[list[str]]:
    """Returns the person names in each of `texts`."""
    return [[word for word, pos_tag in jieba.posseg.cut(text) if pos_tag.startswith("nr")] for text in texts]


if __name__ == "__main__":
    with Path(sys.argv[1]).open(encoding="utf-8") as lines:
        for line in lines:
            print(*find_names([line])[0])
