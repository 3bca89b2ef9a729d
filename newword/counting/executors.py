"""Counts the n-grams of one length in every shard and sums the counts, in threads or on a Dask cluster."""

import contextlib
import functools
import operator
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from newword.arrays.disk_arrays import DiskArray, DiskArrayStore
from newword.arrays.external_sort import SortedRun, merge_and_sum_runs, write_sorted_run
from newword.arrays.sorted_arrays import (
    KeyValueArrays,
    concatenate_chunks,
    count_unique,
    find_indices,
    sort_by_key,
    sum_by_key,
)
from newword.preprocessing.shards import Shard
from newword.preprocessing.symbol_encoding import BREAK_SYMBOL, SYMBOL_BITS
from pentad.runtime.dask_cluster import DaskCluster
from pentad.runtime.thread_pool import map_in_threads

# A node, a symbol and a position in a shard fit in one int64, so `sort` groups them four times as fast as `argsort`.
NODE_BITS = 25
NODE_MASK = 2**NODE_BITS - 1
POSITION_BITS = 63 - NODE_BITS - SYMBOL_BITS
# The dictionary is merged as an extra shard with this count, which passes any minimum and is masked out afterwards.
_DICTIONARY_FLAG = 2**42


class TrieLevel(NamedTuple):
    """The n-grams of one length.

    Attributes:
        length: Their number of symbols.
        first_parent_node: The first node of the previous level.
        first_node: The first node of this level, which is also the exclusive end of the previous one.
        min_count: The count that an n-gram needs to become a node, unless it is a prefix of a dictionary word.
    """

    length: int
    first_parent_node: int
    first_node: int
    min_count: int


class _ShardNgrams(NamedTuple):
    """The sorted unique `keys` of a shard's n-grams, their `counts`, and their start `positions` in key order."""

    keys: np.ndarray
    counts: np.ndarray
    positions: np.ndarray


class ThreadedNgramCounter:
    """Counts the n-grams of `shards` in local threads, with its state in `store` and intermediate arrays on disk."""

    def __init__(self, shards: Sequence[Shard], store: DiskArrayStore) -> None:
        self._shards = shards
        self._deepest_nodes = [store.add_array(shard.symbols.read()) for shard in shards]

    def count_level(self, level: TrieLevel, dictionary_keys: np.ndarray) -> KeyValueArrays:
        """Counts the n-grams of `level`, and advances each position where a new node starts to that node.

        Args:
            level: The next level. Levels must be counted in ascending order.
            dictionary_keys: The sorted unique keys of the dictionary's prefixes of this length.

        Returns:
            The sorted keys of the new nodes, and their counts in the corpus.
        """
        shard_indices = range(len(self._shards))
        with DiskArrayStore() as scratch_store:

            def count_shard(index: int) -> tuple[SortedRun, DiskArray]:
                ngrams = _count_ngrams(self._shards[index].symbols.read(), self._deepest_nodes[index].read(), level)
                run = write_sorted_run(scratch_store, ngrams.keys, ngrams.counts)
                return run, scratch_store.add_array(ngrams.positions)

            def advance_shard(index: int) -> None:
                ngrams = _ShardNgrams(runs[index].keys.read(), runs[index].values.read(), positions[index].read())
                nodes = self._deepest_nodes[index]
                nodes.write(_advance_nodes(nodes.read(), ngrams, node_keys, level))

            runs, positions = zip(*map_in_threads(count_shard, shard_indices), strict=True)
            all_runs = [*runs, write_sorted_run(scratch_store, *_flag_dictionary_keys(dictionary_keys))]
            node_keys, counts = concatenate_chunks(
                merge_and_sum_runs(all_runs, functools.partial(_filter_frequent, level=level))
            )
            list(map_in_threads(advance_shard, shard_indices))
        return node_keys, counts

    def collect_deepest_nodes(self) -> list[DiskArray]:
        """Returns, for each shard, the node of the longest n-gram that starts at each position."""
        return self._deepest_nodes


class DaskNgramCounter:
    """Counts the n-grams of `shards` on the workers of the Dask `client`, and collects the result in `store`.

    The shards stay on the workers. Each worker sums one partition of the keys and returns only the frequent ones.
    """

    def __init__(self, shards: Sequence[Shard], store: DiskArrayStore, client: Any) -> None:
        self._store, self._client, self._submit = store, client, functools.partial(client.submit, pure=False)
        self._symbol_futures = [self._submit(np.asarray, shard.symbols.read()) for shard in shards]
        self._node_futures = self._symbol_futures

    def count_level(self, level: TrieLevel, dictionary_keys: np.ndarray) -> KeyValueArrays:
        """See `ThreadedNgramCounter.count_level`."""
        ngram_futures = [
            self._submit(_count_ngrams, symbols, nodes, level)
            for symbols, nodes in zip(self._symbol_futures, self._node_futures, strict=True)
        ]
        chunk_futures = [*ngram_futures, self._submit(_flag_dictionary_keys, dictionary_keys)]
        partition_count = max(len(self._client.nthreads()), 1)
        partition_futures = [
            self._submit(
                _reduce_partition,
                [self._submit(_select_partition, chunk, index, partition_count) for chunk in chunk_futures],
                level,
            )
            for index in range(partition_count)
        ]
        result_future = self._submit(sort_by_key, partition_futures)
        keys_future = self._submit(operator.getitem, result_future, 0)
        self._node_futures = [
            self._submit(_advance_nodes, nodes, ngrams, keys_future, level)
            for nodes, ngrams in zip(self._node_futures, ngram_futures, strict=True)
        ]
        return result_future.result()

    def collect_deepest_nodes(self) -> list[DiskArray]:
        """See `ThreadedNgramCounter.collect_deepest_nodes`."""
        return [self._store.add_array(future.result()) for future in self._node_futures]


@contextlib.contextmanager
def open_ngram_counter(
    shards: Sequence[Shard], store: DiskArrayStore, cluster: DaskCluster
) -> Iterator[ThreadedNgramCounter | DaskNgramCounter]:
    """Yields a counter of `shards` that writes to `store`. It runs on `cluster` if one is configured."""
    if cluster:
        with cluster.open_client() as client:
            yield DaskNgramCounter(shards, store, client)
    else:
        yield ThreadedNgramCounter(shards, store)


def _count_ngrams(symbols: np.ndarray, nodes: np.ndarray, level: TrieLevel) -> _ShardNgrams:
    """Counts the n-grams that extend a node of the previous level by one symbol."""
    next_symbols = symbols[level.length - 1 :]
    positions = np.flatnonzero((nodes[: len(next_symbols)] >= level.first_parent_node) & (next_symbols != BREAK_SYMBOL))
    packed = (nodes[positions].astype(np.int64) << SYMBOL_BITS | next_symbols[positions]) << POSITION_BITS | positions
    packed.sort()
    return _ShardNgrams(*count_unique(packed >> POSITION_BITS), (packed & (2**POSITION_BITS - 1)).astype(np.int32))


def _flag_dictionary_keys(dictionary_keys: np.ndarray) -> KeyValueArrays:
    return dictionary_keys, np.full(len(dictionary_keys), _DICTIONARY_FLAG)


def _filter_frequent(keys: np.ndarray, counts: np.ndarray, level: TrieLevel) -> KeyValueArrays:
    indices = np.flatnonzero(counts >= min(level.min_count, _DICTIONARY_FLAG))
    return keys[indices], counts[indices] & (_DICTIONARY_FLAG - 1)


def _advance_nodes(nodes: np.ndarray, ngrams: _ShardNgrams, node_keys: np.ndarray, level: TrieLevel) -> np.ndarray:
    """Returns a copy of `nodes` with the new node at each position whose n-gram is in `node_keys`."""
    key_indices = np.repeat(find_indices(node_keys, ngrams.keys).astype(np.int32), ngrams.counts)
    matched_indices, advanced_nodes = np.flatnonzero(key_indices >= 0), nodes.copy()
    advanced_nodes[ngrams.positions[matched_indices]] = level.first_node + key_indices[matched_indices]
    return advanced_nodes


def _select_partition(chunk: Sequence[np.ndarray], partition_index: int, partition_count: int) -> KeyValueArrays:
    keys, counts = chunk[:2]
    indices = np.flatnonzero(keys % partition_count == partition_index)
    return keys[indices], counts[indices]


def _reduce_partition(chunks: Sequence[KeyValueArrays], level: TrieLevel) -> KeyValueArrays:
    return _filter_frequent(*sum_by_key(*sort_by_key(chunks)), level)
