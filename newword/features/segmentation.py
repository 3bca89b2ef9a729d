"""Vectorized dictionary segmentation of a whole shard, equivalent to jieba without its HMM."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from newword.arrays.sorted_arrays import compute_group_offsets
from newword.counting.executors import NODE_BITS, NODE_MASK
from newword.counting.trie import Trie, TrieMatches
from newword.preprocessing.symbol_encoding import BREAK_SYMBOL

# Costs are fixed-point integers, so that no sum depends on how the text is sharded.
COST_UNITS_PER_NAT = 1024
NON_WORD_COST = 2**30


class WordBoundaries(NamedTuple):
    """The result of forcing a word boundary before each symbol. All arrays have shape `(symbols,)`.

    Attributes:
        is_on_best_path: Whether the best segmentation has that boundary.
        word_before: The node of the word that ends there, or `BREAK_SYMBOL` at the start of a run of symbols.
        word_after: The node of the word that starts there, or `BREAK_SYMBOL` at the end of a run.
    """

    is_on_best_path: np.ndarray
    word_before: np.ndarray
    word_after: np.ndarray


def compute_word_costs(trie: Trie, total_count: int) -> np.ndarray:
    """Returns the negative log probability of each node of `trie` as a word, or `NON_WORD_COST`.

    `total_count` is the sum of the dictionary's counts. As in jieba, a symbol outside the dictionary has a count of 1.
    """
    costs = np.full(trie.node_count, NON_WORD_COST, np.int32)
    costs[: trie.alphabet_size] = round(COST_UNITS_PER_NAT * np.log(total_count))
    word_nodes = np.flatnonzero(trie.dictionary_counts)
    costs[word_nodes] = np.rint(COST_UNITS_PER_NAT * np.log(total_count / trie.dictionary_counts[word_nodes]))
    return costs


def segment_shard(symbols: np.ndarray, matches: Iterable[TrieMatches], word_costs: np.ndarray) -> WordBoundaries:
    """Runs the Viterbi algorithm forward and backward on every run of symbols, one step of all runs at a time.

    Symbols are packed step-major, longest run first, so each step is a contiguous slice. A path's score holds its last
    word in the low `NODE_BITS` bits, so one maximum selects both.

    Args:
        symbols: The symbols of a shard, in which each run ends with `BREAK_SYMBOL`.
        matches: The trie's matches in `symbols`.
        word_costs: The result of `compute_word_costs`.
    """
    packed_indices, step_starts, step_sizes = _pack_runs(symbols)
    step_count = len(step_sizes)
    word_scores = {}
    for length, positions, nodes in matches:
        costs = word_costs[nodes]
        word_indices = np.flatnonzero(costs < NON_WORD_COST)
        word_scores[length] = np.full(len(symbols), -NON_WORD_COST << NODE_BITS)
        word_scores[length][packed_indices[positions[word_indices]]] = (
            -costs[word_indices].astype(np.int64) << NODE_BITS | nodes[word_indices]
        )

    def run_viterbi(forward: bool) -> np.ndarray:
        # `path_scores` is `best_paths` without the last word.
        best_paths, path_scores = np.zeros(len(symbols), np.int64), np.zeros(len(symbols), np.int64)
        for step in range(1, step_count) if forward else range(step_count - 2, -1, -1):
            start = step_starts[step]
            for length in range(1, min(len(word_scores), step if forward else step_count - 1 - step) + 1):
                previous_start = step_starts[step - length if forward else step + length]
                size, word_start = (step_sizes[step], previous_start) if forward else (step_sizes[step + length], start)
                paths = (
                    path_scores[previous_start : previous_start + size]
                    + word_scores[length][word_start : word_start + size]
                )
                step_paths = best_paths[start : start + size]
                step_paths[:] = paths if length == 1 else np.maximum(step_paths, paths)
            stop = start + step_sizes[step]
            path_scores[start:stop] = best_paths[start:stop] & ~NODE_MASK
        return best_paths[packed_indices]

    forward_paths, backward_paths = run_viterbi(forward=True), run_viterbi(forward=False)
    total_scores = (forward_paths >> NODE_BITS) + (backward_paths >> NODE_BITS)
    run_ends = np.flatnonzero(symbols == BREAK_SYMBOL)
    is_on_best_path = total_scores == np.repeat(total_scores[run_ends], np.diff(run_ends, prepend=-1))
    return WordBoundaries(is_on_best_path, forward_paths & NODE_MASK, backward_paths & NODE_MASK)


def _pack_runs(symbols: np.ndarray) -> tuple[np.ndarray, list[int], list[int]]:
    """Returns each symbol's packed index and, for each step, its first packed index and its number of runs."""
    run_ends = np.flatnonzero(symbols == BREAK_SYMBOL) + 1
    run_lengths = np.diff(run_ends, prepend=0)
    run_ranks = np.empty_like(run_lengths)
    run_ranks[(-run_lengths).astype(np.int16).argsort(kind="stable")] = np.arange(len(run_lengths))
    step_sizes = np.bincount(run_lengths)[:0:-1].cumsum()[::-1]
    step_starts = step_sizes.cumsum() - step_sizes
    packed_indices = step_starts[compute_group_offsets(run_lengths)] + np.repeat(run_ranks, run_lengths)
    return packed_indices, step_starts.tolist(), step_sizes.tolist()
