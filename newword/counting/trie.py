"""Builds a trie of the corpus's frequent n-grams and the dictionary's words, one length at a time."""

import dataclasses
import functools
from collections.abc import Iterator

import numpy as np

from newword.arrays.disk_arrays import DiskArray, DiskArrayStore
from newword.arrays.sorted_arrays import count_unique
from newword.counting.executors import NODE_BITS, TrieLevel, open_ngram_counter
from newword.preprocessing.dictionary import Dictionary
from newword.preprocessing.shards import Corpus
from newword.preprocessing.symbol_encoding import BREAK_SYMBOL, FIRST_LATIN_SYMBOL, SYMBOL_BITS
from pentad.console import track_progress
from pentad.errors import InputError
from pentad.runtime.dask_cluster import DaskCluster

# A length, the positions at which a node of that length starts, and those nodes.
type TrieMatches = tuple[int, np.ndarray, np.ndarray]


@dataclasses.dataclass(frozen=True)
class Trie:
    """A node is the index of an n-gram. A unigram's node equals its symbol, and longer n-grams follow by length.

    Attributes:
        keys: Shape `(nodes,)`, sorted. `parent << SYMBOL_BITS | last_symbol`, where the parent is the n-gram without
            its last symbol.
        counts: Shape `(nodes,)`. The number of occurrences in the corpus.
        dictionary_counts: Shape `(nodes,)`. jieba's count, or 0 for an n-gram that is not in its dictionary.
        word_nodes: The node of each dictionary word, or `BREAK_SYMBOL` for one that is longer than `max_length`.
        level_starts: The nodes of length `n` are `range(level_starts[n], level_starts[n + 1])`.
        deepest_nodes: For each shard, the node of the longest n-gram that starts at each position.
    """

    keys: np.ndarray
    counts: np.ndarray
    dictionary_counts: np.ndarray
    word_nodes: np.ndarray
    level_starts: list[int]
    deepest_nodes: list[DiskArray]

    @property
    def node_count(self) -> int:
        return len(self.keys)

    @property
    def alphabet_size(self) -> int:
        """The number of unigram nodes."""
        return self.level_starts[2]

    @property
    def max_length(self) -> int:
        return len(self.level_starts) - 2

    @functools.cached_property
    def parents(self) -> np.ndarray:
        """The parent of each node."""
        return (self.keys >> SYMBOL_BITS).astype(np.int32)

    def get_last_symbols(self, nodes: np.ndarray) -> np.ndarray:
        """Returns the last symbol of each of `nodes`."""
        return self.keys[nodes] & (2**SYMBOL_BITS - 1)

    def iter_matches(self, deepest_nodes: np.ndarray) -> Iterator[TrieMatches]:
        """Yields `deepest_nodes` and their ancestors by length, from `max_length` down to 1.

        Positions are indices into `deepest_nodes`.
        """
        nodes = deepest_nodes.copy()
        for length in range(self.max_length, 0, -1):
            positions = np.flatnonzero(nodes >= max(self.level_starts[length], 1))
            matched_nodes = nodes[positions]
            yield length, positions, matched_nodes
            nodes[positions] = self.parents[matched_nodes]


def build_trie(
    corpus: Corpus, dictionary: Dictionary, max_length: int, store: DiskArrayStore, cluster: DaskCluster
) -> Trie:
    """Counts n-grams level by level.

    Only frequent n-grams and prefixes of dictionary words are extended, so each level costs less than the previous.

    Args:
        corpus: The text.
        dictionary: Words that become nodes regardless of their count.
        max_length: The length of the longest n-grams.
        store: Receives `Trie.deepest_nodes`.
        cluster: The Dask cluster to count on, if one is configured.

    Raises:
        InputError: If the nodes do not fit in `NODE_BITS`.
    """
    alphabet_size = FIRST_LATIN_SYMBOL + len(corpus.latin_keys)
    keys, counts = [np.arange(alphabet_size)], [np.zeros(alphabet_size, np.int64)]
    level_starts = [0, 0, alphabet_size]
    for shard in corpus.shards:
        np.add.at(counts[0], shard.symbols.read(), 1)
    # The node of each dictionary word's prefix, which advances by one symbol per level.
    word_nodes = dictionary.symbols[dictionary.starts].astype(np.int64)

    with open_ngram_counter(corpus.shards, store, cluster) as counter:
        for length in track_progress(range(2, max_length + 1), "Counting", skip_first=True):
            active_words = np.flatnonzero(dictionary.lengths >= length)
            next_symbols = dictionary.symbols[dictionary.starts[active_words] + length - 1]
            word_keys = word_nodes[active_words] << SYMBOL_BITS | next_symbols
            level = TrieLevel(length, max(level_starts[-2], 1), level_starts[-1], corpus.min_count)
            level_keys, level_counts = counter.count_level(level, count_unique(np.sort(word_keys))[0])
            if level.first_node + len(level_keys) > 2**NODE_BITS:
                raise InputError(
                    f"The text has more than {2**NODE_BITS:,} frequent n-grams. Increase minimum_frequency with --set."
                )
            word_nodes[active_words] = level.first_node + level_keys.searchsorted(word_keys)
            keys.append(level_keys)
            counts.append(level_counts)
            level_starts.append(level.first_node + len(level_keys))
        deepest_nodes = counter.collect_deepest_nodes()

    is_complete = dictionary.lengths <= max_length
    dictionary_counts = np.bincount(word_nodes[is_complete], dictionary.counts[is_complete], level_starts[-1]).astype(
        np.int32
    )
    return Trie(
        keys=np.concatenate(keys),
        counts=np.concatenate(counts),
        dictionary_counts=dictionary_counts,
        word_nodes=np.where(is_complete, word_nodes, BREAK_SYMBOL),
        level_starts=level_starts,
        deepest_nodes=deepest_nodes,
    )
