"""Scores and ranks all entities for a query, in TensorFlow ops. Validation and the SavedModel both use this."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from kgnas.constants import MAX_SCORES_PER_SLICE, MIN_QUERIES_PER_SLICE
from kgnas.model import ModelComponents
from pentad.tensor_ops import compute_row_ids, map_slices


def compute_realistic_ranks(
    scores: tf.Tensor, targets: tf.Tensor, filtered_indices: tf.Tensor | None = None
) -> tf.Tensor:
    """Returns each target's rank: 1, plus the candidates that score higher, plus half of those that tie.

    Args:
        scores: The `(queries, candidates)` scores.
        targets: The `(queries,)` column of each true answer.
        filtered_indices: The `(count, 2)` row and column of candidates to exclude. A target among them is kept.

    Returns:
        `(queries,)` float32 ranks; NaN for a row with a NaN score.
    """
    # The sign is 1 for a higher score and -1 for a lower one, so one sum replaces two counts.
    signs = tf.sign(scores - tf.gather(scores, targets, batch_dims=1)[:, None])
    doubled_ranks = tf.reduce_sum(signs, axis=1) + tf.cast(tf.shape(scores)[1] + 1, scores.dtype)
    if filtered_indices is not None:
        rows, columns = tf.unstack(filtered_indices, 2, axis=1)
        contributions = tf.where(columns == tf.gather(targets, rows), 0.0, tf.gather_nd(signs, filtered_indices) + 1)
        doubled_ranks -= tf.math.unsorted_segment_sum(contributions, rows, tf.size(targets))
    return tf.cast(doubled_ranks / 2, tf.float32)


def map_query_slices(
    function: Callable[..., Sequence[tf.Tensor]],
    inputs: Sequence[tf.Tensor],
    scores_per_query: Any,
    output_dtypes: Sequence[tf.DType],
) -> list[tf.Tensor]:
    """Calls `map_slices` with a slice size that bounds the memory for `scores_per_query` scores per row of `inputs`."""
    slice_size = tf.maximum(MAX_SCORES_PER_SLICE // scores_per_query, MIN_QUERIES_PER_SLICE)
    return map_slices(function, inputs, slice_size, output_dtypes)


class LinkRanker:
    """Ranks all entities for (subject, relation, ?) queries.

    Args:
        components: The model's tables and encoder.
        known_edge_keys: The keys of the edges to filter, as from `compute_edge_keys`. Each tensor is sorted, and no key
            occurs twice.
        choices: For the supernet, the `(11,)` architecture to run.
    """

    def __init__(
        self, components: ModelComponents, known_edge_keys: Sequence[tf.Tensor], choices: tf.Tensor | None = None
    ) -> None:
        self.known_edge_keys = known_edge_keys
        self._entity_table = tf.convert_to_tensor(components.entity_table)
        self._relation_table = tf.convert_to_tensor(components.relation_table)
        self._encoder, self._choices = components.encoder, choices
        self._object_embeddings = self._encoder.select_object_embeddings(self._entity_table)
        self._entity_count = self._entity_table.shape[0]

    def compute_edge_keys(self, subjects: tf.Tensor, relations: tf.Tensor, objects: Any) -> tf.Tensor:
        """Returns `KnowledgeGraph.compute_edge_keys` of the broadcast ids `subjects`, `relations` and `objects`."""
        subjects, relations, objects = (tf.cast(ids, tf.int64) for ids in (subjects, relations, objects))
        return (subjects * self._relation_table.shape[0] + relations) * self._entity_count + objects

    def compute_ranks(self, subjects: tf.Tensor, relations: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        """Returns the filtered rank of each of `targets` for `subjects` and `relations`. All are `(queries,)`."""

        def rank_slice(queries: tf.Tensor, first_keys: tf.Tensor, slice_targets: tf.Tensor) -> list[tf.Tensor]:
            scores = self._score_entities(queries)
            return [compute_realistic_ranks(scores, slice_targets, self._find_known_answers(first_keys))]

        inputs = [*self._encode_queries(subjects, relations), targets]
        return map_query_slices(rank_slice, inputs, self._entity_count, [tf.float32])[0]

    def find_top_answers(
        self, subjects: tf.Tensor, relations: tf.Tensor, answer_count: tf.Tensor, include_known: tf.Tensor
    ) -> list[tf.Tensor]:
        """Returns the ids and the scores of the highest-scoring entities, both `(queries, answer_count)`.

        Args:
            subjects: The `(queries,)` entity ids.
            relations: The `(queries,)` relation ids.
            answer_count: The scalar number of answers per query.
            include_known: A scalar boolean. If it is false, an answer that forms a known edge scores -inf.
        """

        def answer_slice(queries: tf.Tensor, first_keys: tf.Tensor) -> list[tf.Tensor]:
            known_indices = self._find_known_answers(first_keys)
            offsets = tf.fill(tf.shape(known_indices)[:1], tf.where(include_known, 0.0, -np.inf))
            scores = tf.tensor_scatter_nd_add(self._score_entities(queries), known_indices, offsets)
            top = tf.math.top_k(scores, answer_count)
            return [top.indices, top.values]

        inputs = self._encode_queries(subjects, relations)
        return map_query_slices(answer_slice, inputs, self._entity_count, [tf.int32, tf.float32])

    def _encode_queries(self, subjects: tf.Tensor, relations: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns each query's embedding, and the key of its edge to entity 0."""
        relation_embeddings = tf.gather(self._relation_table, self._encoder.expand_relation_ids(relations[:, None]))
        queries = self._encoder(tf.gather(self._entity_table, subjects[:, None]), relation_embeddings, self._choices)
        return queries[:, 0], self.compute_edge_keys(subjects, relations, 0)

    def _score_entities(self, queries: tf.Tensor) -> tf.Tensor:
        return tf.matmul(queries, self._object_embeddings, transpose_b=True)

    def _find_known_answers(self, first_keys: tf.Tensor) -> tf.Tensor:
        """Returns the `(count, 2)` query index and entity id of each known edge."""
        indices = []
        for keys in self.known_edge_keys:
            starts, limits = (tf.searchsorted(keys, first_keys + offset) for offset in (0, self._entity_count))
            key_indices = tf.ragged.range(starts, limits, row_splits_dtype=tf.int32)
            answer_ids = tf.cast(tf.gather(keys, key_indices.values) % self._entity_count, tf.int32)
            indices.append(tf.stack([compute_row_ids(key_indices), answer_ids], axis=1))
        return tf.concat(indices, axis=0)


class AlignmentRanker:
    """Ranks the second graph's unpaired entities for entities of the first graph, by cosine similarity.

    Args:
        embeddings: The `(entities, dimension)` embeddings of both graphs.
        first_graph_size: The number of entities in the first graph.
        seed_partners: The `(entities,)` counterpart of each entity in a training pair, or -1.
    """

    def __init__(self, embeddings: tf.Tensor, first_graph_size: int, seed_partners: Any) -> None:
        self._embeddings, self._first_graph_size = tf.math.l2_normalize(embeddings, axis=1), first_graph_size
        self._is_paired = tf.convert_to_tensor(seed_partners)[first_graph_size:] >= 0

    def compute_ranks(
        self, entities: tf.Tensor, targets: tf.Tensor, candidate_tables: tuple[tf.Tensor, tf.Tensor] | None = None
    ) -> tf.Tensor:
        """Returns the `(queries,)` rank of each target.

        Args:
            entities: The `(queries,)` ids of entities in the first graph.
            targets: The `(queries,)` ids of their true counterparts.
            candidate_tables: The `candidates` and `scores` of a `Matching`. An entity's candidates then rank above all
                other entities, in the order of those scores.
        """
        second_embeddings, second_graph_size = self._embeddings[self._first_graph_size :], tf.size(self._is_paired)

        def rank_slice(entity_ids: tf.Tensor, target_columns: tf.Tensor) -> list[tf.Tensor]:
            scores = tf.matmul(tf.gather(self._embeddings, entity_ids), second_embeddings, transpose_b=True)
            scores = tf.where(self._is_paired & (tf.range(second_graph_size) != target_columns[:, None]), -2.0, scores)
            if candidate_tables:
                scores = self._promote_candidates(scores, *(tf.gather(table, entity_ids) for table in candidate_tables))
            return [compute_realistic_ranks(scores, target_columns)]

        inputs = [entities, targets - self._first_graph_size]
        return map_query_slices(rank_slice, inputs, second_graph_size, [tf.float32])[0]

    def _promote_candidates(self, scores: tf.Tensor, candidates: tf.Tensor, candidate_scores: tf.Tensor) -> tf.Tensor:
        """Gives `candidates` their `candidate_scores`, and shifts all other `scores` below any cosine similarity."""
        valid_indices = tf.cast(tf.where(candidates >= 0), tf.int32)
        columns = tf.gather_nd(candidates, valid_indices) - self._first_graph_size
        return tf.tensor_scatter_nd_update(
            tf.cast(scores, candidate_scores.dtype) - 3,
            tf.stack([valid_indices[:, 0], columns], axis=1),
            tf.gather_nd(candidate_scores, valid_indices),
        )
