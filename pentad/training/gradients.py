"""Computes the gradients of one training step on all replicas.

Each worker keeps a single copy of the weights, on its first device. Optimizers, checkpoints and exports therefore
never see a mirrored variable, and large embedding tables are stored once.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from pentad.layers.dropout import batch_shard_scope
from pentad.layers.traversal import find_frozen_weights, find_seed_states
from pentad.training.distribution import get_distribution
from pentad.training.mixed_precision import DynamicLossScale


class BatchShard(NamedTuple):
    """The `rows` of a batch that one replica processes, and their `fraction` of the batch."""

    rows: slice = slice(None)
    fraction: Any = 1.0

    def slice_batch(self, batch: Any) -> Any:
        """Returns the nested structure `batch` with every tensor sliced to `rows` along axis 0."""
        return tf.nest.map_structure(lambda tensor: tensor[self.rows], batch)


# Returns one shard's contribution to each term of the batch loss. Only the first term is reported.
type LossFunction = Callable[[BatchShard], Sequence[tf.Tensor]]


class GradientComputer:
    """Computes gradients for `model` under the current `DistributionContext`, with loss scaling if it is needed."""

    def __init__(self, model: keras.Model) -> None:
        self._model, self._distribution = model, get_distribution()
        self.loss_scale = DynamicLossScale() if self._distribution.mixed_precision else None

    def __call__(
        self,
        compute_loss: LossFunction,
        sources: Sequence[Any],
        split_indices: tf.Tensor,
        apply_gradients: Callable[[list[tf.Tensor]], None],
    ) -> tf.Tensor:
        """Runs one training step. It must be called inside a `tf.function`.

        Args:
            compute_loss: Returns the loss terms of a shard.
            sources: The variables or tensors to differentiate with respect to.
            split_indices: The ascending row indices at which the batch may be sharded, from 0 to the batch size.
            apply_gradients: Receives one gradient per source. It is skipped after a float16 overflow.

        Returns:
            The scalar first loss term, summed over all shards.
        """
        sources = [source.value if isinstance(source, keras.Variable) else source for source in sources]
        if self._distribution.strategy is None:
            loss, *gradients = self._differentiate_shard(compute_loss, BatchShard(), sources)
        else:
            loss, *gradients = self._differentiate_on_replicas(compute_loss, sources, split_indices)
        if self.loss_scale is None:
            apply_gradients(gradients)
            return loss
        self.loss_scale.apply_if_finite(gradients, apply_gradients)
        return self.loss_scale.flag_divergence(loss)

    def _differentiate_shard(
        self, compute_loss: LossFunction, shard: BatchShard, sources: Sequence[Any]
    ) -> list[tf.Tensor]:
        with tf.GradientTape() as tape:
            tape.watch(sources)
            loss_terms = compute_loss(shard)
            total_loss = tf.add_n(loss_terms) * (self.loss_scale.scale if self.loss_scale else 1)
        gradients = tape.gradient(total_loss, sources, unconnected_gradients="zero")
        return [loss_terms[0], *map(tf.convert_to_tensor, gradients)]

    def _differentiate_on_replicas(
        self, compute_loss: LossFunction, sources: Sequence[Any], split_indices: tf.Tensor
    ) -> list[tf.Tensor]:
        strategy, seed_states = self._distribution.strategy, find_seed_states(self._model)

        def run_replica() -> tuple[tf.Tensor, list[tf.Tensor]]:
            replica = tf.distribute.get_replica_context()
            shard, has_rows = _select_shard(
                split_indices, replica.replica_id_in_sync_group, replica.num_replicas_in_sync
            )
            # The stateless scope does not write seed states back, so every replica starts from the same ones.
            with keras.StatelessScope(self._copy_frozen_weights(tf.no_op().device)), batch_shard_scope(shard.rows):
                results = self._differentiate_shard(compute_loss, shard, sources)
                next_seeds = list(map(tf.convert_to_tensor, seed_states))
            # Packing everything into one tensor needs only one all-reduce.
            packed = tf.concat([tf.reshape(result, [-1]) for result in results], 0)
            return tf.where(has_rows, packed, 0.0), next_seeds

        packed, next_seeds = strategy.run(run_replica)
        for seed_state, per_replica_seed in zip(seed_states, next_seeds, strict=True):
            seed_state.assign(strategy.experimental_local_results(per_replica_seed)[0])
        shapes = [tf.zeros(0, tf.int32), *map(tf.shape, sources)]
        flat_results = tf.split(strategy.reduce("SUM", packed, axis=None), list(map(tf.reduce_prod, shapes)))
        return list(map(tf.reshape, flat_results, shapes, strict=True))

    def _copy_frozen_weights(self, device: str) -> list[tuple[keras.Variable, tf.Tensor]]:
        """Copies frozen weights to `device` once; a pretrained encoder is too large to transfer at every step."""
        if device.endswith(":0"):
            return []
        with tf.init_scope(), tf.device(device):
            return [(weight, tf.identity(weight.value)) for weight in find_frozen_weights(self._model)]


def _select_shard(split_indices: tf.Tensor, replica_id: tf.Tensor, replica_count: int) -> tuple[BatchShard, tf.Tensor]:
    """Returns the replica's shard, and whether its result is used.

    Layers need at least one row, so a replica with no rows repeats those of another and its result is discarded.
    """
    first, last = (index * (tf.size(split_indices) - 1) // replica_count for index in (replica_id, replica_id + 1))
    start, stop = split_indices[first], split_indices[tf.maximum(last, first + 1)]
    return BatchShard(slice(start, stop), tf.cast((stop - start) / split_indices[-1], tf.float32)), last > first


def split_at_every_row(tensor: tf.Tensor) -> tf.Tensor:
    """Returns the `(rows + 1,)` split indices of a batch of independent rows; `tensor` has shape `(rows, ...)`."""
    return tf.range(tf.shape(tensor)[0] + 1)
