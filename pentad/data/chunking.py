"""Splits a stream of texts into chunks of bounded size."""

from collections.abc import Iterable, Iterator
from typing import Protocol

DEFAULT_CHUNK_CHARACTERS = 400_000
# Added to the length of each text, which also bounds a chunk of empty texts.
ROW_OVERHEAD_CHARACTERS = 30


class HasText(Protocol):
    @property
    def text(self) -> str: ...


def iter_chunks[Item: HasText](
    items: Iterable[Item], chunk_characters: int = DEFAULT_CHUNK_CHARACTERS
) -> Iterator[list[Item]]:
    """Yields `items` in order, in lists that each end with the item that reaches `chunk_characters`."""
    chunk, character_count = [], 0
    for item in items:
        chunk.append(item)
        character_count += len(item.text) + ROW_OVERHEAD_CHARACTERS
        if character_count >= chunk_characters:
            yield chunk
            chunk, character_count = [], 0
    if chunk:
        yield chunk
