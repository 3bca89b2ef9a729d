"""The trainer: batches of sampled paths, the sparse training step, and validation."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from kgnas.config import GraphConfig
from kgnas.data.knowledge_graph import KnowledgeGraph, add_inverse_triples
from kgnas.data.random_walks import Paths, RandomWalker
from kgnas.inference.ranking import AlignmentRanker, LinkRanker
from kgnas.metrics import compute_ranking_metrics
from kgnas.model import get_components
from kgnas.modeling.search_space import OPTION_COUNTS
from kgnas.training.losses import (
    BatchObjective,
    NegativePopulation,
    PathBatch,
    compute_cross_entropy,
    compute_rank_cost,
)
from kgnas.training.sparse_optimizer import TABLE_COUNT, SparseOptimizer, WeightSlice
from pentad.data.tf_datasets import map_and_prefetch
from pentad.training.gradients import BatchShard, split_at_every_row
from pentad.training.trainer import Trainer

# A sampled softmax saves little time unless there are more than this many entities per sampled negative.
MIN_ENTITIES_PER_NEGATIVE = 4
MAX_VALIDATION_SAMPLE_ROWS = 1500

type Architectures = Sequence[Sequence[int]]


class GraphTrainer(Trainer[PathBatch, SparseOptimizer]):
    """Trains a model with a fixed cell, or the supernet, for which the methods take the architectures to run.

    Args:
        config: The settings.
        graph: The training data.
        model: A result of `build_model`.

    Attributes:
        config: The settings, with `regularizer` resolved for the model's cell.
        components: The model's tables and encoder.
        walker: The path sampler.
        negative_population: The entities that negatives are sampled from.
        uses_sampled_softmax: Whether negatives are sampled. Otherwise the softmax is over all entities.
        steps_per_epoch: The number of batches in an epoch.
    """

    def __init__(self, config: GraphConfig, graph: KnowledgeGraph, model: keras.Model) -> None:
        self._graph, self.components = graph, get_components(model)
        self.config = config = config.resolve_regularizer(self.components.encoder.cell.architecture)
        super().__init__(model, SparseOptimizer(config, self.components), config.epochs)
        self.walker = RandomWalker(graph, config.merge_pairs, config.depth_bias, config.cross_bias)
        self._entity_ids = np.unique(self.walker.canonical_ids)
        graph_signs = graph.compute_graph_signs() if graph.is_alignment and config.own_graph_negatives else None
        self.negative_population = NegativePopulation(len(self._entity_ids), graph_signs)
        self.uses_sampled_softmax = 0 < MIN_ENTITIES_PER_NEGATIVE * config.negatives < len(self._entity_ids)
        self.steps_per_epoch = math.ceil(len(self.walker.edges) * config.paths_per_edge / config.batch_size)
        self._epoch = 1
        self._paths: Paths | None = None
        self._traced_functions: dict[tuple[Any, ...], Any] = {}
        self._traced_validation = tf.function(self._rank_validation_sample, autograph=False)

    def build_dataset(self, epoch: int) -> tuple[tf.data.Dataset, int]:
        self._epoch, config = epoch, self.config
        rng = np.random.default_rng([config.seed, epoch])
        if self._paths is None or config.redraw_paths:
            path_rng = rng if config.redraw_paths else np.random.default_rng(config.seed)
            self._paths = self.walker.sample_paths(config.path_length, config.paths_per_edge, path_rng)
        order = rng.permutation(len(self._paths.entities))
        entities, relations = self._paths.entities[order], self._paths.relations[order]
        shared_negatives = self._sample_shared_negatives(self.steps_per_epoch, rng)
        epoch_arrays = PathBatch(entities, relations, self._sample_near_negatives(entities, rng), shared_negatives)

        def slice_batch(batch_index: tf.Tensor, arrays: PathBatch) -> PathBatch:
            rows = slice(batch_index * config.batch_size, (batch_index + 1) * config.batch_size)
            negatives = arrays.shared_negatives[batch_index % arrays.shared_negatives.shape[0]]
            return PathBatch(arrays.entities[rows], arrays.relations[rows], arrays.near_negatives[rows], negatives)

        # The arrays are dataset elements: if `slice_batch` captured them, its trace would keep them after the epoch.
        dataset = tf.data.Dataset.from_tensors(epoch_arrays).repeat(self.steps_per_epoch).enumerate()
        return map_and_prefetch(dataset, slice_batch), self.steps_per_epoch

    def sample_batch(self, paths: Paths, batch_size: int, rng: np.random.Generator) -> PathBatch:
        """Returns `batch_size` of `paths`, sampled with replacement, with new negatives."""
        rows = rng.integers(len(paths.entities), size=batch_size)
        entities, relations = paths.entities[rows], paths.relations[rows]
        near_negatives = self._sample_near_negatives(entities, rng)
        return PathBatch(entities, relations, near_negatives, self._sample_shared_negatives(1, rng)[0])

    def train_step(self, batch: PathBatch, progress: float, architectures: Architectures = ()) -> tf.Tensor:
        """Trains on `batch` and returns the mean loss per path step. The supernet averages over `architectures`."""
        config = self.config
        learning_rate_scale = (1 - config.learning_rate_decay * progress) * config.epoch_decay ** (self._epoch - 1)
        return self._call_traced(self.update_weights, batch, architectures, learning_rate_scale)

    def compute_costs(self, batch: PathBatch, architectures: Architectures) -> np.ndarray:
        """Returns the supernet's `config.micro_cost` on `batch` for each of `architectures`, without training."""
        return self._call_traced(self._evaluate_architectures, batch, architectures, 0).numpy()

    def compute_validation_metrics(self, architecture: Sequence[int] | None = None) -> dict[str, float]:
        """Returns the ranking metrics on a fixed sample of the validation set. The supernet runs `architecture`.

        A refit has no validation set. Its `score` is constant, so the training loop keeps the last epoch.
        """
        if "dev" not in self._graph.examples:
            return {"score": 0}
        choices = tf.constant(architecture) if architecture else None
        metrics = compute_ranking_metrics(self._traced_validation(choices).numpy())
        return metrics | {"score": metrics[self.config.measure]}

    def _sample_near_negatives(self, entities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A subject and its neighbours are the hardest negatives, and a uniform sample rarely contains them."""
        count = self.config.near_negatives if self.uses_sampled_softmax else 0
        return self.walker.sample_neighbours(entities[:, :-1], max(count - 1, 0), rng)[..., :count]

    def _sample_shared_negatives(self, batch_count: int, rng: np.random.Generator) -> np.ndarray:
        """Returns `(batch_count, negatives)` ids, or one row of all entities for a full softmax."""
        if not self.uses_sampled_softmax:
            return self._entity_ids[None]
        return rng.choice(self._entity_ids, (batch_count, self.config.negatives))

    def _call_traced(
        self,
        function: Callable[..., tf.Tensor],
        batch: PathBatch,
        architectures: Architectures,
        learning_rate_scale: float,
    ) -> Any:
        """Calls `function`, which is traced once per path length and architecture count, for any batch size."""
        choices = np.array(architectures, np.int32).reshape(-1, len(OPTION_COUNTS))
        cache_key = (function, batch.relations.shape[1], len(choices))
        if cache_key not in self._traced_functions:
            shapes = [*((None, *tensor.shape[1:]) for tensor in batch[:-1]), batch.shared_negatives.shape]
            batch_spec = PathBatch(*(tf.TensorSpec(shape, tf.int32) for shape in shapes))
            input_signature = [batch_spec, tf.TensorSpec(choices.shape, tf.int32), tf.TensorSpec(())]
            self._traced_functions[cache_key] = tf.function(function, input_signature, autograph=False)
        return self._traced_functions[cache_key](batch, choices, np.float32(learning_rate_scale))

    def update_weights(self, batch: PathBatch, choices: tf.Tensor, learning_rate_scale: tf.Tensor) -> tf.Tensor:
        objective = BatchObjective(self.config, self.components, batch, self.negative_population)
        table_slices = [objective.entity_lookup.weight_slice, objective.relation_lookup.weight_slice]
        encoder_weights = self.optimizer.weights[TABLE_COUNT:]
        weight_slices = [*table_slices, *(WeightSlice(None, weight.read_value()) for weight in encoder_weights)]

        def compute_loss(shard: BatchShard) -> list[tf.Tensor]:
            logits = objective.compute_logits(tf.unstack(choices) or [None], shard.rows)
            cross_entropy = tf.add_n(list(map(compute_cross_entropy, logits))) / len(logits)
            return [cross_entropy, shard.fraction * objective.compute_penalty()]

        loss = self.gradient_computer(
            compute_loss,
            [*(table_slice.values for table_slice in table_slices), *encoder_weights],
            split_at_every_row(batch.relations),
            lambda gradients: self.optimizer.apply_gradients(weight_slices, gradients, learning_rate_scale),
        )
        return loss / tf.cast(tf.size(batch.relations), tf.float32)

    def _evaluate_architectures(self, batch: PathBatch, choices: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
        objective = BatchObjective(self.config, self.components, batch, self.negative_population)
        compute_cost = compute_rank_cost if self.config.micro_cost == "rank" else compute_cross_entropy
        return tf.stack(list(map(compute_cost, objective.compute_logits(tf.unstack(choices)))))

    @functools.cached_property
    def _validation_sample(self) -> np.ndarray:
        rows = self._graph.examples["dev"]
        return rows[np.random.default_rng(0).permutation(len(rows))[:MAX_VALIDATION_SAMPLE_ROWS]]

    def _rank_validation_sample(self, choices: tf.Tensor | None) -> tf.Tensor:
        graph = self._graph
        if graph.is_alignment:
            entity_rows = tf.gather(self.components.entity_table.value, self.walker.canonical_ids)
            embeddings = entity_rows[:, : self.config.dimension]
            alignment_ranker = AlignmentRanker(embeddings, graph.first_graph_size, graph.seed_partners)
            return alignment_ranker.compute_ranks(*tf.unstack(self._validation_sample, axis=1))
        link_ranker = LinkRanker(self.components, [tf.constant(graph.known_edge_keys)], choices)
        return link_ranker.compute_ranks(*tf.unstack(add_inverse_triples(self._validation_sample), axis=1))
