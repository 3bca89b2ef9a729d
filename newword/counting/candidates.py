"""The frequent n-grams that can be new words, and the statistics that depend only on n-gram counts."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np

from newword.arrays.disk_arrays import DiskArray
from newword.counting.trie import Trie, TrieMatches
from newword.preprocessing.shards import Corpus, Shard
from newword.preprocessing.symbol_encoding import (
    FIRST_LATIN_SYMBOL,
    OTHER_SYMBOL,
    SYMBOL_BITS,
    is_single_letter,
    to_code_points,
)
from pentad.runtime.thread_pool import map_in_threads

# Arrays of shape `(candidates,)`, by name.
type Columns = dict[str, np.ndarray]

MAX_CHARACTER_REPEATS = 3  # Consecutive repeats: 嘤嘤嘤 can be a word, and 啊啊啊啊 cannot.
_NUMERAL_DIGITS = to_code_points("〇零一二两三四五六七八九十百千万亿")
# The other characters with which a numeral or a date can start, and with which it can continue.
_NUMERAL_PREFIXES, _NUMERAL_SUFFIXES = to_code_points("第几"), to_code_points("几多余点年月日号时分秒")


class Occurrences(NamedTuple):
    """For each occurrence in a shard: the candidate's row, and its start and exclusive end position in symbols."""

    rows: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


@dataclasses.dataclass(frozen=True)
class Candidates:
    """A table with one row per candidate word.

    Attributes:
        trie: The trie that contains the candidates.
        suffix_links: For each frequent node of `trie`, the node of its n-gram without the first symbol.
        nodes: The node of each row, in ascending order.
        columns: The statistics of each row.
    """

    trie: Trie
    suffix_links: np.ndarray
    nodes: np.ndarray
    columns: Columns

    def __len__(self) -> int:
        return len(self.nodes)

    def select_rows(self, mask: np.ndarray) -> Self:
        """Returns the candidates for which `mask` is true."""
        rows = np.flatnonzero(mask)
        columns = {name: column[rows] for name, column in self.columns.items()}
        return dataclasses.replace(self, nodes=self.nodes[rows], columns=columns)

    def assign_columns(self, columns: Columns) -> Self:
        """Returns a copy in which `columns` are added or replaced."""
        return dataclasses.replace(self, columns=self.columns | columns)

    @functools.cached_property
    def row_by_node(self) -> np.ndarray:
        """The row of each node of the trie, or -1 for a node that is not a candidate."""
        rows = np.full(self.trie.node_count, -1, np.int32)
        rows[self.nodes] = np.arange(len(self))
        return rows

    def iter_length_slices(self) -> Iterator[tuple[int, slice]]:
        """Yields each candidate length with the slice of the rows that have it."""
        bounds = self.nodes.searchsorted(self.trie.level_starts).tolist()
        return ((length, slice(*bounds[length : length + 2])) for length in range(1, self.trie.max_length))

    def get_prefix_nodes(self, length: int, rows: slice | np.ndarray) -> list[np.ndarray]:
        """Returns one array of nodes per prefix length from 1 to `length`, for `rows` that all have that `length`."""
        prefix_nodes = [self.nodes[rows]]
        for _ in range(length - 1):
            prefix_nodes.insert(0, self.trie.parents[prefix_nodes[0]])
        return prefix_nodes

    def iter_substring_nodes(self, length: int, rows: slice | np.ndarray) -> Iterator[tuple[int, int, np.ndarray]]:
        """Yields `(start, end, nodes)` for each substring of `rows` of one `length`, ordered by end, then by start."""
        for end, nodes in enumerate(self.get_prefix_nodes(length, rows), 1):
            for start in range(end):
                yield start, end, nodes
                nodes = self.suffix_links[nodes]

    def find_occurrences(self, matches: Iterable[TrieMatches]) -> Occurrences:
        """Returns those `matches` whose node is a candidate."""
        occurrences_by_length = []
        for length, positions, nodes in matches:
            rows = self.row_by_node[nodes]
            indices = np.flatnonzero(rows >= 0)
            starts = positions[indices]
            occurrences_by_length.append((rows[indices], starts, starts + length))
        return Occurrences(*(np.concatenate(column) for column in zip(*occurrences_by_length, strict=True)))

    def map_shard_occurrences[Result](
        self, corpus: Corpus, function: Callable[[Shard, Occurrences], Result]
    ) -> Iterator[Result]:
        """Yields `function(shard, occurrences)` for each shard of `corpus`, computed in threads."""
        has_candidate_prefix = self.row_by_node >= 0
        for start, stop in itertools.pairwise(self.trie.level_starts[2:]):
            has_candidate_prefix[start:stop] |= has_candidate_prefix[self.trie.parents[start:stop]]

        def process_shard(shard_and_nodes: tuple[Shard, DiskArray]) -> Result:
            shard, stored_nodes = shard_and_nodes
            deepest_nodes = stored_nodes.read()
            positions = np.flatnonzero(has_candidate_prefix[deepest_nodes])
            rows, starts, ends = self.find_occurrences(self.trie.iter_matches(deepest_nodes[positions]))
            return function(shard, Occurrences(rows, positions[starts], positions[starts] + ends - starts))

        return map_in_threads(process_shard, zip(corpus.shards, self.trie.deepest_nodes, strict=True))

    def count_masked_occurrences(self, corpus: Corpus, compute_mask: Callable[[Shard], np.ndarray]) -> np.ndarray:
        """Returns each candidate's number of occurrences in `corpus` whose first symbol is in `compute_mask(shard)`."""

        def find_masked_rows(shard: Shard, occurrences: Occurrences) -> np.ndarray:
            return occurrences.rows[compute_mask(shard)[occurrences.starts]]

        counts = np.zeros(len(self), np.int64)
        for rows in self.map_shard_occurrences(corpus, find_masked_rows):
            np.add.at(counts, rows, 1)
        return counts


def find_candidates(trie: Trie, corpus: Corpus) -> Candidates:
    """Returns the frequent n-grams of `trie`, except dictionary words, numerals and single characters.

    The columns are `count`, `overlap` and `mutual_information` in `corpus`. The longest n-grams of `trie` are not
    candidates: they are counted only to compute `overlap`.
    """
    suffix_links = np.zeros(trie.node_count, np.int32)
    max_extension_counts = np.zeros(trie.node_count, np.int64)
    is_wordlike, is_numeral = np.ones(trie.node_count, bool), np.zeros(trie.node_count, bool)
    is_wordlike[OTHER_SYMBOL] = False
    trailing_repeats = np.ones(trie.node_count, np.int8)
    is_numeral[_NUMERAL_DIGITS] = is_numeral[_NUMERAL_PREFIXES] = True
    continues_numeral = np.isin(np.arange(trie.alphabet_size), [*_NUMERAL_DIGITS, *_NUMERAL_SUFFIXES])
    nodes_by_length = [FIRST_LATIN_SYMBOL + np.flatnonzero(~is_single_letter(corpus.latin_keys))]
    for length in range(2, trie.max_length + 1):
        start, stop = trie.level_starts[length : length + 2]
        nodes = start + np.flatnonzero(trie.counts[start:stop] >= corpus.min_count)
        parents, last_symbols = trie.parents[nodes], trie.get_last_symbols(nodes)
        suffix_links[nodes] = trie.keys.searchsorted(
            suffix_links[parents].astype(np.int64) << SYMBOL_BITS | last_symbols
        )
        np.maximum.at(max_extension_counts, parents, trie.counts[nodes])
        np.maximum.at(max_extension_counts, suffix_links[nodes], trie.counts[nodes])
        trailing_repeats[nodes] += trailing_repeats[parents] * (trie.get_last_symbols(parents) == last_symbols)
        is_wordlike[nodes] = (
            is_wordlike[parents] & is_wordlike[last_symbols] & (trailing_repeats[nodes] <= MAX_CHARACTER_REPEATS)
        )
        is_numeral[nodes] = is_numeral[parents] & continues_numeral[last_symbols]
        if length < trie.max_length:
            is_candidate = is_wordlike[nodes] & ~is_numeral[nodes] & (trie.dictionary_counts[nodes] == 0)
            nodes_by_length.append(nodes[is_candidate])
    nodes = np.concatenate(nodes_by_length)
    counts = trie.counts[nodes]
    columns = {"count": counts, "overlap": max_extension_counts[nodes] / counts}
    candidates = Candidates(trie, suffix_links, nodes, columns)
    mutual_information = _compute_mutual_information(candidates, corpus.symbol_count)
    return candidates.assign_columns({"mutual_information": mutual_information})


def _compute_mutual_information(candidates: Candidates, symbol_count: int) -> np.ndarray:
    """Returns the minimum pointwise mutual information over all splits of each candidate, in bits.

    A Latin word has no split, and gets the maximum that its count allows.
    """
    node_counts, candidate_counts = candidates.trie.counts, candidates.columns["count"].astype(float)
    max_products = candidate_counts**2
    for length, rows in candidates.iter_length_slices():
        *proper_prefixes, suffix_nodes = candidates.get_prefix_nodes(length, rows)
        for prefix_nodes in proper_prefixes:
            suffix_nodes = candidates.suffix_links[suffix_nodes]
            products = node_counts[prefix_nodes].astype(float) * node_counts[suffix_nodes]
            max_products[rows] = np.maximum(max_products[rows], products)
    return np.log2(candidate_counts * symbol_count / max_products)
