"""Dropout whose random mask does not depend on how a batch is sharded across devices."""

import contextlib
import contextvars
from collections.abc import Iterator, Sequence
from typing import Any

import keras
from keras import ops

Tensor = Any

_shard_rows = contextvars.ContextVar[slice | None]("shard_rows", default=None)


@contextlib.contextmanager
def batch_shard_scope(rows: slice) -> Iterator[None]:
    """Declares that the layers called in the block receive only the slice `rows` of the global batch."""
    with _shard_rows.set(rows):
        yield


def sample_uniform(shape: Sequence[Any], seed_generator: keras.random.SeedGenerator) -> Tensor:
    """Returns a tensor of `shape` with uniform samples in [0, 1) from `seed_generator`.

    In a `batch_shard_scope`, the samples of the preceding rows are drawn and discarded, so that the result is the
    shard's slice of the samples for the global batch.
    """
    if (rows := _shard_rows.get()) is None:
        return keras.random.uniform(shape, seed=seed_generator)
    sample_count = ops.prod(ops.stack(shape))
    skipped_count = sample_count // (rows.stop - rows.start) * rows.start
    samples = keras.random.uniform((skipped_count + sample_count,), seed=seed_generator)
    return ops.reshape(samples[skipped_count:], shape)


def apply_token_dropout(
    token_ids: Tensor, rate: float, reserved_id_count: int, unknown_id: int, seed_generator: keras.random.SeedGenerator
) -> Tensor:
    """Replaces each of `token_ids` by `unknown_id` with probability `rate`, except ids below `reserved_id_count`."""
    is_sampled = sample_uniform(ops.shape(token_ids), seed_generator) < rate
    return ops.where(ops.logical_and(is_sampled, token_ids >= reserved_id_count), unknown_id, token_ids)


@keras.saving.register_keras_serializable(package="pentad")
class Dropout(keras.layers.Dropout):
    """`keras.layers.Dropout` that, in a `batch_shard_scope`, applies the shard's slice of the global batch's mask."""

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if _shard_rows.get() is None or not (training and self.rate):
            return super().call(inputs, training)
        input_shape = ops.shape(inputs)
        noise_shape = self.noise_shape or [None] * len(input_shape)
        mask_shape = [noise_size or input_size for noise_size, input_size in zip(noise_shape, input_shape, strict=True)]
        return ops.where(sample_uniform(mask_shape, self.seed_generator) >= self.rate, inputs / (1 - self.rate), 0.0)
