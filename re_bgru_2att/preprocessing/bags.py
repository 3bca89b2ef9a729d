"""Groups examples into bags, and bags into chunks of bounded size. Importing this does not import TensorFlow."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from pentad.data.chunking import DEFAULT_CHUNK_CHARACTERS, ROW_OVERHEAD_CHARACTERS
from re_bgru_2att.data.examples import Example


def assign_bag_ids(keys: Iterable[Hashable]) -> np.ndarray:
    """Returns an int32 id for each of `keys`. Equal keys share an id; ids count from 0 in order of first occurrence."""
    ids_by_key: dict[Hashable, int] = {}
    return np.array([ids_by_key.setdefault(key, len(ids_by_key)) for key in keys], np.int32)


def split_into_chunks(examples: Sequence[Example], bag_ids: np.ndarray) -> list[np.ndarray]:
    """Returns the indices of `examples` in chunks of about `DEFAULT_CHUNK_CHARACTERS`.

    Examples with the same entry in the `(len(examples),)` `bag_ids` are in the same chunk.
    """
    bag_sizes = np.bincount(bag_ids, [len(example.text) + ROW_OVERHEAD_CHARACTERS for example in examples])
    chunk_ids = ((np.cumsum(bag_sizes) - bag_sizes) // DEFAULT_CHUNK_CHARACTERS)[bag_ids]
    order = np.argsort(chunk_ids, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(chunk_ids[order])) + 1)
