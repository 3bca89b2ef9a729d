"""Vectorized grouping and lookup on sorted one-dimensional arrays."""

from collections.abc import Iterable

import numpy as np

type KeyValueArrays = tuple[np.ndarray, np.ndarray]  # Keys, and one value per key.


def find_group_starts(sorted_keys: np.ndarray) -> np.ndarray:
    """Returns the index of the first element of each group of equal `sorted_keys`."""
    is_first = np.ones(len(sorted_keys), bool)
    np.not_equal(sorted_keys[1:], sorted_keys[:-1], out=is_first[1:])
    return np.flatnonzero(is_first)


def compute_group_offsets(group_sizes: np.ndarray) -> np.ndarray:
    """Returns each element's index within its group: `[0, 1, 0, 1, 2]` for `group_sizes` of `[2, 3]`."""
    return np.arange(group_sizes.sum()) - np.repeat(group_sizes.cumsum() - group_sizes, group_sizes)


def count_unique(sorted_keys: np.ndarray) -> KeyValueArrays:
    """Returns the unique values of `sorted_keys` and their int32 counts."""
    starts = find_group_starts(sorted_keys)
    return sorted_keys[starts], np.diff(starts, append=len(sorted_keys)).astype(np.int32)


def find_indices(sorted_table: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Returns the index of each of `keys` in `sorted_table`, or -1. It is several times faster for sorted `keys`."""
    if not len(sorted_table):
        return np.full(len(keys), -1)
    indices = sorted_table.searchsorted(keys)
    return np.where(sorted_table.take(indices, mode="clip") == keys, indices, -1)


def concatenate_chunks(chunks: Iterable[KeyValueArrays]) -> KeyValueArrays:
    """Returns the concatenated keys and the concatenated values of `chunks`."""
    keys, values = map(np.concatenate, zip(*chunks, strict=True))
    return keys, values


def sort_by_key(chunks: Iterable[KeyValueArrays]) -> KeyValueArrays:
    """Concatenates `chunks` and sorts them by key. Equal keys keep the order of their chunks."""
    keys, values = concatenate_chunks(chunks)
    order = keys.argsort(kind="stable")
    return keys[order], values[order]


def sum_by_key(sorted_keys: np.ndarray, values: np.ndarray) -> KeyValueArrays:
    """Returns the unique values of `sorted_keys` and the sum of `values` for each."""
    starts = find_group_starts(sorted_keys)
    return sorted_keys[starts], np.diff(values.cumsum()[np.append(starts, len(sorted_keys))[1:] - 1], prepend=0)
