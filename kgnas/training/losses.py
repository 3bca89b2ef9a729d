"""The loss of a batch of paths: a full or sampled softmax at every step, and a penalty on the embeddings it uses."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from kgnas.config import GraphConfig
from kgnas.inference.ranking import compute_realistic_ranks
from kgnas.model import ModelComponents
from kgnas.training.sparse_optimizer import WeightSlice

MASKED_LOGIT = -1e9
ALL_ROWS = slice(None)


class PathBatch(NamedTuple):
    """The int32 ids of one training batch.

    Attributes:
        entities: The `(paths, steps + 1)` entities along each path.
        relations: The `(paths, steps)` relations between them.
        near_negatives: The `(paths, steps, count)` hard negatives of each step, from its subject's neighbourhood.
        shared_negatives: The `(count,)` negatives of all steps: a sample, or every entity for a full softmax.
    """

    entities: tf.Tensor
    relations: tf.Tensor
    near_negatives: tf.Tensor
    shared_negatives: tf.Tensor


class NegativePopulation(NamedTuple):
    """The entities that negatives are sampled from.

    Attributes:
        size: Their number.
        graph_signs: `KnowledgeGraph.compute_graph_signs()` to mask negatives from the other graph, or None.
    """

    size: int
    graph_signs: tuple[np.ndarray, np.ndarray] | None


class EmbeddingLookup:
    """Reads each table row that a batch uses only once, so that its gradients are summed before the update.

    Args:
        table: The `(rows, width)` embedding table.
        *id_tensors: Row ids, each tensor of any shape.

    Attributes:
        weight_slice: The unique rows and their values.
    """

    def __init__(self, table: tf.Variable, *id_tensors: tf.Tensor) -> None:
        unique_ids, inverse_indices = tf.unique(tf.concat([tf.reshape(ids, [-1]) for ids in id_tensors], 0))
        self.weight_slice = WeightSlice(unique_ids, table.sparse_read(unique_ids))
        self._id_tensors = id_tensors
        self._inverse_indices = tf.split(inverse_indices, [tf.size(ids) for ids in id_tensors])

    def gather_embeddings(self, tensor_index: int, rows: slice = ALL_ROWS) -> tf.Tensor:
        """Returns the embeddings of `id_tensors[tensor_index][rows]`, along a new last axis."""
        indices = tf.reshape(self._inverse_indices[tensor_index], tf.shape(self._id_tensors[tensor_index]))
        return tf.gather(self.weight_slice.values, indices[rows])

    def compute_penalty(self, penalty_kind: str, tensor_count: int) -> tf.Tensor:
        """Returns the "n3" or "l2" `penalty_kind`, summed over every id in the first `tensor_count` id tensors."""
        indices = tf.concat(self._inverse_indices[:tensor_count], 0)
        # `tf.unique` keeps the order of first occurrence, so the rows of these tensors come first.
        row_count = tf.reduce_max(indices) + 1
        penalties = tf.square(self.weight_slice.values[:row_count])
        if penalty_kind == "n3":
            squared_moduli = tf.add_n(tf.split(penalties, 2, axis=1))
            penalties = squared_moduli * tf.sqrt(squared_moduli + 1e-12)
        occurrence_counts = tf.math.unsorted_segment_sum(tf.ones_like(indices, tf.float32), indices, row_count)
        return tf.reduce_sum(occurrence_counts * tf.reduce_sum(penalties, axis=1))


class BatchObjective:
    """Computes the logits and the penalty of one batch.

    Args:
        config: The settings, with `regularizer` resolved.
        components: The model's tables and encoder.
        batch: The batch.
        population: The entities that its negatives were sampled from.

    Attributes:
        entity_lookup: The rows of the entity table that the batch uses.
        relation_lookup: The rows of the relation table that the batch uses.
    """

    def __init__(
        self, config: GraphConfig, components: ModelComponents, batch: PathBatch, population: NegativePopulation
    ) -> None:
        self._config, self._encoder, self._batch, self._population = config, components.encoder, batch, population
        subject_ids, self._target_ids = batch.entities[:, :-1], batch.entities[:, 1:]
        self.entity_lookup = EmbeddingLookup(
            components.entity_table.value, subject_ids, self._target_ids, batch.shared_negatives, batch.near_negatives
        )
        self.relation_lookup = EmbeddingLookup(
            components.relation_table.value, self._encoder.expand_relation_ids(batch.relations)
        )

    def compute_logits(self, architectures: Sequence[tf.Tensor | None], rows: slice = ALL_ROWS) -> list[tf.Tensor]:
        """Returns the logits of each architecture.

        Args:
            architectures: `(11,)` choices for the supernet, or `[None]` for a fixed cell.
            rows: The paths of the batch to score.

        Returns:
            One `(paths * steps, 1 + negatives)` tensor per architecture, with the true entity in column 0.
        """
        subjects = self.entity_lookup.gather_embeddings(0, rows)
        targets = self.entity_lookup.gather_embeddings(1, rows)
        shared_negatives = self.entity_lookup.gather_embeddings(2)
        near_negatives = self.entity_lookup.gather_embeddings(3, rows)
        relations = self.relation_lookup.gather_embeddings(0, rows)
        objects = list(map(self._encoder.select_object_embeddings, (targets, shared_negatives, near_negatives)))
        return [
            self._score_queries(rows, self._encoder(subjects, relations, choices, training=True), *objects)
            for choices in architectures
        ]

    def compute_penalty(self) -> tf.Tensor:
        """Returns the weighted scalar penalty on the subjects and targets and, for N3, on the relations."""
        penalty_kind, weight = self._config.penalty_kind, self._config.penalty
        if not weight or self._config.regularizer != "penalty":
            return tf.zeros(())
        penalty = self.entity_lookup.compute_penalty(penalty_kind, tensor_count=2)
        if penalty_kind == "n3":
            penalty += self.relation_lookup.compute_penalty(penalty_kind, tensor_count=1)
        return weight * penalty

    def _score_queries(
        self,
        rows: slice,
        queries: tf.Tensor,
        targets: tf.Tensor,
        shared_negatives: tf.Tensor,
        near_negatives: tf.Tensor,
    ) -> tf.Tensor:
        batch, target_ids = self._batch, self._target_ids[rows, :, None]
        is_masked = target_ids == batch.shared_negatives
        if self._population.graph_signs:
            # Negatives from the other graph would train every entity to be dissimilar to its counterpart.
            entity_signs, relation_signs = self._population.graph_signs
            other_graph_signs = tf.gather(-relation_signs, batch.relations[rows, :, None])
            is_masked |= other_graph_signs == tf.gather(entity_signs, batch.shared_negatives)
        # Each sampled negative represents many entities. Lowering the other logits is equivalent to raising its logit.
        correction = math.log(self._population.size / batch.shared_negatives.shape[0])
        logits = [
            tf.reduce_sum(queries * targets, axis=-1, keepdims=True) - correction,
            tf.where(
                _flatten_steps(is_masked),
                MASKED_LOGIT,
                tf.matmul(_flatten_steps(queries), shared_negatives, transpose_b=True),
            ),
        ]
        if near_negatives.shape[2]:
            near_logits = tf.reduce_sum(queries[:, :, None] * near_negatives, axis=-1) - correction
            logits.append(tf.where(target_ids == batch.near_negatives[rows], MASKED_LOGIT, near_logits))
        return tf.concat(list(map(_flatten_steps, logits)), axis=1)


def compute_cross_entropy(logits: tf.Tensor) -> tf.Tensor:
    """Returns the cross-entropy of `(rows, candidates)` `logits` whose target is column 0, summed over the rows."""
    return tf.reduce_sum(tf.nn.sparse_softmax_cross_entropy_with_logits(_build_target_columns(logits), logits))


def compute_rank_cost(logits: tf.Tensor) -> tf.Tensor:
    """Returns `1 - 1 / rank` of column 0 of the `(rows, candidates)` `logits`, summed over the rows.

    On held-out triples, cross-entropy would favour a model that makes no confident prediction.
    """
    return tf.reduce_sum(1 - 1 / compute_realistic_ranks(logits, _build_target_columns(logits)))


def _build_target_columns(logits: tf.Tensor) -> tf.Tensor:
    return tf.zeros(tf.shape(logits)[:1], tf.int32)


def _flatten_steps(tensor: tf.Tensor) -> tf.Tensor:
    return tf.reshape(tensor, (-1, tensor.shape[-1]))
