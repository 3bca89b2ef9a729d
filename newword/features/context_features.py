"""Features of the words adjacent to each candidate, when the text is segmented with the candidate as one word."""

import functools

import numpy as np

from newword.arrays.disk_arrays import DiskArray, DiskArrayStore
from newword.arrays.external_sort import SortedRun, merge_and_sum_runs, write_sorted_run
from newword.arrays.sorted_arrays import count_unique, find_group_starts
from newword.counting.candidates import Candidates, Columns
from newword.counting.executors import NODE_BITS, NODE_MASK
from newword.counting.trie import Trie
from newword.features.segmentation import COST_UNITS_PER_NAT, segment_shard
from newword.preprocessing.dictionary import Dictionary
from newword.preprocessing.shards import Corpus, Shard
from newword.preprocessing.symbol_encoding import BREAK_SYMBOL
from pentad.console import track_progress
from pentad.runtime.thread_pool import map_in_threads

SIDES = ("left", "right")
# Entropy terms are summed in fixed point, because a sum of integers does not depend on the order of its terms.
_FIXED_POINT_SCALE = 2**20


def compute_context_features(
    candidates: Candidates, corpus: Corpus, dictionary: Dictionary, word_costs: np.ndarray, distinct_edges: bool
) -> Columns:
    """Segments the corpus and aggregates the neighbours of each candidate.

    Args:
        candidates: The candidates.
        corpus: The text in which they occur.
        dictionary: The dictionary that segments it.
        word_costs: The segmentation cost of each node.
        distinct_edges: Whether every edge (punctuation or a line end) counts as a different neighbour.

    Returns:
        These columns, each with the prefixes `left_` and `right_`. All but `variety` are stored in `model.json`.

        - `entropy`: the entropy of the adjacent word, in bits;
        - `variety`: the number of distinct neighbours (accessor variety);
        - `edges`: the fraction of occurrences with an edge on that side;
        - `cuts`: the fraction of occurrences where the dictionary's best segmentation has a boundary on that side;
        - `strays`: the neighbours' mean bound-character cost, which is high for characters that are rarely a word by
          themselves. A fragment of a longer word has such neighbours.
    """
    counts = candidates.columns["count"]
    bound_costs = _compute_bound_character_costs(candidates.trie, dictionary)
    boundary_counts = np.zeros((len(SIDES), len(candidates)), np.int64)
    runs_by_side: list[list[SortedRun]] = [[] for _ in SIDES]
    columns: Columns = {}
    with DiskArrayStore() as scratch_store:
        count_neighbours = functools.partial(
            _count_neighbours, candidates=candidates, word_costs=word_costs, scratch_store=scratch_store
        )
        shard_results = map_in_threads(count_neighbours, zip(corpus.shards, candidates.trie.deepest_nodes, strict=True))
        for side_results in track_progress(shard_results, "Segmenting", len(corpus.shards), skip_first=True):
            for side_index, (run, boundary_rows) in enumerate(side_results):
                runs_by_side[side_index].append(run)
                np.add.at(boundary_counts[side_index], boundary_rows, 1)
        aggregate_neighbours = functools.partial(_aggregate_neighbours, bound_costs=bound_costs)
        for side, runs, side_boundary_counts in zip(SIDES, runs_by_side, boundary_counts, strict=True):
            sums = np.zeros((4, len(candidates)), np.int64)
            for rows, partial_sums in merge_and_sum_runs(runs, aggregate_neighbours):
                sums[:, rows] += partial_sums
            distinct_word_counts, edge_counts, word_terms, bound_cost_sums = sums
            # The entropy is log2(N) - sum(n * log2(n)) / N, where n is the count of each neighbour.
            edge_terms = 0 if distinct_edges else edge_counts * np.log2(np.maximum(edge_counts, 1))
            entropy_terms = word_terms / _FIXED_POINT_SCALE + edge_terms
            columns |= {
                f"{side}_entropy": np.maximum(np.log2(counts) - entropy_terms / counts, 0).round(5),
                f"{side}_variety": distinct_word_counts + (edge_counts if distinct_edges else edge_counts > 0),
                f"{side}_edges": (edge_counts / counts).astype(np.float32),
                f"{side}_cuts": (side_boundary_counts / counts).astype(np.float32),
                f"{side}_strays": (bound_cost_sums / (COST_UNITS_PER_NAT * counts)).astype(np.float32),
            }
    return columns


def _count_neighbours(
    shard_and_nodes: tuple[Shard, DiskArray],
    candidates: Candidates,
    word_costs: np.ndarray,
    scratch_store: DiskArrayStore,
) -> list[tuple[SortedRun, np.ndarray]]:
    """Returns, per side, the counts of (row, neighbour) keys and the rows of the occurrences at a word boundary."""
    shard, deepest_nodes = shard_and_nodes
    matches = list(candidates.trie.iter_matches(deepest_nodes.read()))
    boundaries = segment_shard(shard.symbols.read(), matches, word_costs)
    rows, starts, ends = candidates.find_occurrences(matches)
    del matches
    side_results = []
    for positions, neighbour_nodes in ((starts, boundaries.word_before), (ends, boundaries.word_after)):
        keys = np.sort(rows.astype(np.int64) << NODE_BITS | neighbour_nodes[positions])
        run = write_sorted_run(scratch_store, *count_unique(keys))
        side_results.append((run, rows[boundaries.is_on_best_path[positions]]))
    return side_results


def _aggregate_neighbours(
    keys: np.ndarray, counts: np.ndarray, bound_costs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the rows in `keys`, and `(4, rows)` sums of distinct words, edges, entropy terms and `bound_costs`."""
    rows, neighbour_nodes = keys >> NODE_BITS, keys & NODE_MASK
    is_word = neighbour_nodes != BREAK_SYMBOL
    entropy_terms = np.rint(_FIXED_POINT_SCALE * counts * np.log2(counts)).astype(np.int64)
    terms = np.stack(
        [is_word, counts * ~is_word, entropy_terms * is_word, counts * bound_costs.take(neighbour_nodes, mode="clip")]
    )
    starts = find_group_starts(rows)
    return rows[starts], np.add.reduceat(terms, starts, axis=1)


def _compute_bound_character_costs(trie: Trie, dictionary: Dictionary) -> np.ndarray:
    """Returns, for each symbol, the negative log fraction of its dictionary occurrences in which it is a whole word.

    The extra last entry, 0, applies to all longer words.
    """
    symbol_weights = np.repeat(dictionary.counts, dictionary.lengths)
    total_counts = np.bincount(dictionary.symbols, symbol_weights, trie.alphabet_size + 1)
    standalone_counts = np.append(trie.dictionary_counts[: trie.alphabet_size], 0)
    return np.rint(COST_UNITS_PER_NAT * np.log((total_counts + 1) / (standalone_counts + 1))).astype(np.int64)
