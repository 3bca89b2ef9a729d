import collections

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newword.arrays import external_sort
from newword.arrays.disk_arrays import DiskArrayStore
from newword.arrays.sorted_arrays import count_unique


def count_keys_in_small_ranges(shards):
    """Returns one list of `(key, count)` pairs per merged range."""
    with pytest.MonkeyPatch.context() as monkeypatch, DiskArrayStore() as store:
        monkeypatch.setattr(external_sort, "INDEX_STRIDE", 2)
        monkeypatch.setattr(external_sort, "KEYS_PER_RANGE", 4)
        sorted_shards = [np.sort(np.array(keys, np.int64)) for keys in shards]
        runs = [external_sort.write_sorted_run(store, *count_unique(keys)) for keys in sorted_shards]
        return list(external_sort.merge_and_sum_runs(runs, lambda keys, counts: list(zip(keys, counts, strict=True))))


def test_ranges_have_keys_per_range_keys():
    assert [len(pairs) for pairs in count_keys_in_small_ranges([list(range(12))])] == [4, 4, 4]


@given(st.lists(st.lists(st.integers(-9, 40), max_size=60), min_size=1, max_size=5))
def test_merged_counts_match_counter(shards):
    expected = sorted(collections.Counter(key for keys in shards for key in keys).items())
    assert [pair for pairs in count_keys_in_small_ranges(shards) for pair in pairs] == expected
