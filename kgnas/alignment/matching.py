"""One-to-one entity matching: seed propagation, Sinkhorn normalization and self-training."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from kgnas.alignment.propagation import SeedPropagator, SimilarityFeatures, normalize_rows
from kgnas.constants import MAX_SCORES_PER_SLICE, MIN_QUERIES_PER_SLICE
from kgnas.data.knowledge_graph import KnowledgeGraph
from pentad.console import log
from pentad.runtime.time_budget import TimeBudget

MAX_CANDIDATES = 50
SINKHORN_TEMPERATURE = 0.025
SINKHORN_ITERATIONS = 30
# At this similarity, a candidate is as probable as having no match.
NO_MATCH_SIMILARITY = 0.33
# A pair above this probability is a weighted seed in the next round.
SELF_TRAINING_THRESHOLD = 0.1


class Matching(NamedTuple):
    """The result of matching, for the entities of both graphs. The id -1 means no entity.

    Attributes:
        candidates: The `(entities, MAX_CANDIDATES)` ids of each entity's candidates, by descending score.
        scores: Their probabilities, or their cosine similarities if there were no rounds.
        matches: The `(entities,)` id of each entity's match.
    """

    candidates: np.ndarray
    scores: np.ndarray
    matches: np.ndarray


def match_entities(
    graph: KnowledgeGraph, embeddings: np.ndarray, round_count: int, seed: int, time_budget: TimeBudget
) -> Matching:
    """Matches the entities of two graphs. Each round uses the probable pairs of the previous one as extra seeds.

    Args:
        graph: The two graphs. Only its training pairs are used as seeds.
        embeddings: The `(entities, dimension)` trained entity embeddings.
        round_count: The number of rounds. With 0, candidates are the nearest neighbours by cosine similarity.
        seed: The random seed.
        time_budget: Matching stops early if less time remains than three rounds take.
    """
    entity_count, embeddings = len(embeddings), normalize_rows(embeddings)
    unpaired_ids = np.flatnonzero(graph.seed_partners < 0)
    first_ids = unpaired_ids[unpaired_ids < graph.first_graph_size]
    second_ids = unpaired_ids[unpaired_ids >= graph.first_graph_size]
    if not round_count:
        no_roles = sparse.csr_array((entity_count, 1))
        features = SimilarityFeatures(embeddings, no_roles, no_roles)
        cosines = _find_candidates(features, first_ids, second_ids) + _find_candidates(features, second_ids, first_ids)
        return _build_matching(graph, cosines, min_match_score=-1)

    training_pairs = graph.examples["train"]
    seed_pairs = sparse.csr_array(
        (np.ones(len(training_pairs), np.float32), training_pairs.T), (entity_count, entity_count)
    )
    propagator, pair_weights = SeedPropagator(graph, embeddings, seed), seed_pairs
    for round_number in range(1, round_count + 1):
        start_seconds = time_budget.elapsed_seconds
        features = propagator.compute_features(pair_weights)
        similarities = _find_candidates(features, first_ids, second_ids)
        round_seconds = time_budget.elapsed_seconds - start_seconds
        if round_number == round_count or time_budget.remaining_seconds < 3 * round_seconds:
            break
        probabilities = _normalize_sinkhorn(similarities)[0]
        pair_weights = seed_pairs + (probabilities * (probabilities > SELF_TRAINING_THRESHOLD)).astype(np.float32)
        log.info(f"Matching {round_number}/{round_count}  probable pairs {np.sum(probabilities.data > 0.5):,}")
    reverse_similarities = _find_candidates(features, second_ids, first_ids).T
    row_probabilities, column_probabilities = _normalize_sinkhorn(
        similarities + reverse_similarities - reverse_similarities * (similarities != 0)
    )
    return _build_matching(graph, row_probabilities + column_probabilities.T, min_match_score=0.5)


def _find_candidates(features: SimilarityFeatures, query_ids: np.ndarray, target_ids: np.ndarray) -> sparse.csr_array:
    """Returns the `(entities, entities)` similarities of each query to its `MAX_CANDIDATES` most similar targets."""
    entity_count, candidate_count = len(features.embeddings), min(MAX_CANDIDATES, len(target_ids))
    compute_similarities = features.build_scorer(target_ids)
    candidate_ids = np.empty((len(query_ids), candidate_count), np.int32)
    similarities = np.empty((len(query_ids), candidate_count))
    slice_size = max(MAX_SCORES_PER_SLICE // max(len(target_ids), 1), MIN_QUERIES_PER_SLICE)
    for start in range(0, len(query_ids) if candidate_count else 0, slice_size):
        rows = slice(start, start + slice_size)
        scores = compute_similarities(query_ids[rows])
        top_indices = np.argpartition(scores, -candidate_count, axis=1)[:, -candidate_count:]
        candidate_ids[rows], similarities[rows] = target_ids[top_indices], np.take_along_axis(scores, top_indices, 1)
    coordinates = np.repeat(query_ids, candidate_count), candidate_ids.ravel()
    return sparse.csr_array((similarities.ravel(), coordinates), (entity_count, entity_count))


def _normalize_sinkhorn(similarities: sparse.csr_array) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Returns match probabilities normalized by row and by column, where an entity may also remain unmatched.

    Like cross-domain similarity local scaling (CSLS), this penalizes a hub that is similar to many entities.
    """
    odds = sparse.csr_array(similarities)
    odds.data = np.exp((odds.data - NO_MATCH_SIMILARITY) / SINKHORN_TEMPERATURE)
    row_scales = column_scales = np.ones(odds.shape[0])
    for _ in range(SINKHORN_ITERATIONS):
        column_scales = 1 / (1 + odds.T @ row_scales)
        row_scales = 1 / (1 + odds @ column_scales)
    row_scaled_odds = sparse.diags_array(row_scales) @ odds
    return (
        row_scaled_odds @ sparse.diags_array(column_scales),
        row_scaled_odds @ sparse.diags_array(1 / (1 + odds.T @ row_scales)),
    )


def _build_matching(graph: KnowledgeGraph, pair_scores: sparse.csr_array, min_match_score: float) -> Matching:
    """A match is a seed partner, or a mutual top candidate whose score exceeds `min_match_score` in both directions."""
    entries = sparse.coo_array(pair_scores)
    order = np.lexsort((-entries.data, entries.row))
    rows, columns, values = entries.row[order], entries.col[order], entries.data[order]
    ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
    is_kept = ranks < MAX_CANDIDATES
    shape = (len(graph.entities), MAX_CANDIDATES)
    candidates, scores = np.full(shape, -1, np.int32), np.zeros(shape)
    candidates[rows[is_kept], ranks[is_kept]] = columns[is_kept]
    scores[rows[is_kept], ranks[is_kept]] = values[is_kept]
    is_seed = graph.seed_partners >= 0
    candidates[is_seed, 0], scores[is_seed, 0] = graph.seed_partners[is_seed], 1
    top_ids = candidates[:, 0]
    is_mutual = (top_ids >= 0) & (top_ids[top_ids] == np.arange(len(top_ids)))
    is_match = is_mutual & (np.minimum(scores[:, 0], scores[top_ids, 0]) > min_match_score)
    return Matching(candidates, scores, np.where(is_match, top_ids, -1))
