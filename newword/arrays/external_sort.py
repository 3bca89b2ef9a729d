"""External merge sort of integer keys: each shard is stored as a sorted run, and runs are merged by key range."""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from newword.arrays.disk_arrays import DiskArray, DiskArrayStore
from newword.arrays.sorted_arrays import KeyValueArrays, sort_by_key, sum_by_key
from pentad.runtime.thread_pool import map_in_threads

KEYS_PER_RANGE = 2**17
INDEX_STRIDE = 2**9


class SortedRun(NamedTuple):
    """Sorted `keys` and their `values` on disk. `sparse_index` holds every `INDEX_STRIDE`-th key in memory."""

    keys: DiskArray
    values: DiskArray
    sparse_index: np.ndarray


def write_sorted_run(store: DiskArrayStore, sorted_keys: np.ndarray, values: np.ndarray) -> SortedRun:
    """Writes `sorted_keys` and their `values` to `store`."""
    return SortedRun(store.add_array(sorted_keys), store.add_array(values), sorted_keys[::INDEX_STRIDE].copy())


def merge_runs[Result](
    runs: list[SortedRun], process_range: Callable[[np.ndarray, np.ndarray], Result]
) -> Iterator[Result]:
    """Yields `process_range(sorted_keys, values)` for consecutive key ranges of `runs`, computed in threads.

    Equal keys are in the same range, in the order of `runs`.
    """
    index_keys = np.sort(np.concatenate([run.sparse_index for run in runs]))
    # With many runs, a small range would need many reads that are too small to amortize their overhead.
    step = max(KEYS_PER_RANGE // INDEX_STRIDE, 2 * len(runs))
    int64_info = np.iinfo(np.int64)

    def merge_range(bounds: tuple[int, int]) -> Result:
        return process_range(*sort_by_key(_read_key_range(run, bounds) for run in runs))

    return map_in_threads(merge_range, itertools.pairwise([int64_info.min, *index_keys[step::step], int64_info.max]))


def merge_and_sum_runs[Result](
    runs: list[SortedRun], process_range: Callable[[np.ndarray, np.ndarray], Result]
) -> Iterator[Result]:
    """Like `merge_runs`, but `process_range` receives each key once, with the sum of its values."""
    return merge_runs(runs, lambda keys, values: process_range(*sum_by_key(keys, values)))


def find_frequent_keys(runs: list[SortedRun], min_count: int) -> np.ndarray:
    """Returns the sorted keys whose values in `runs` sum to at least `min_count`."""
    return np.concatenate(list(merge_and_sum_runs(runs, lambda keys, counts: keys[counts >= min_count])))


def _read_key_range(run: SortedRun, bounds: tuple[int, int]) -> KeyValueArrays:
    first_block, last_block = run.sparse_index.searchsorted(bounds).tolist()
    offset = max(first_block - 1, 0) * INDEX_STRIDE
    keys = run.keys.read(offset, last_block * INDEX_STRIDE)
    start, stop = keys.searchsorted(bounds).tolist()
    return keys[start:stop], run.values.read(offset + start, offset + stop)
