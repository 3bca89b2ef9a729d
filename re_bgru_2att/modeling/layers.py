"""The Keras layers that are specific to the relation task."""

from typing import Any

import keras
from keras import ops

from pentad.layers.dropout import apply_token_dropout
from re_bgru_2att.preprocessing.token_ids import (
    CHARACTER_CHANNEL,
    HEAD_DISTANCE_CHANNEL,
    MAX_DISTANCE,
    PADDING_ID,
    RESERVED_TOKENS,
    UNKNOWN_ID,
)

Tensor = Any


@keras.saving.register_keras_serializable(package="pentad")
class CharacterDropout(keras.layers.Layer):
    """In training, randomly replaces character ids with `UNKNOWN_ID`. The output has the shape of the input.

    Args:
        rate: The probability of replacing an id.
        reserved: The number of reserved tokens; ids below it are never replaced. The name is a stored config key.
        **kwargs: Arguments of `keras.layers.Layer`.
    """

    def __init__(self, rate: float, reserved: int = len(RESERVED_TOKENS), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rate, self.reserved = rate, reserved
        self.seed_generator = keras.random.SeedGenerator()

    def call(self, ids: Tensor, training: bool = False) -> Tensor:
        if not training or not self.rate:
            return ids
        return apply_token_dropout(ids, self.rate, self.reserved, UNKNOWN_ID, self.seed_generator)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "rate": self.rate, "reserved": self.reserved}


@keras.saving.register_keras_serializable(package="pentad")
class PairPooling(keras.layers.Layer):
    """Concatenates the max-pooled states with the states at the first and at the second entity."""

    def call(self, states: Tensor, token_features: Tensor) -> Tensor:
        """Returns `(batch, 3 * dim)` features.

        Args:
            states: `(batch, time, dim)` states in the range [-1, 1].
            token_features: The model's `(batch, time, CHANNEL_COUNT)` `tokens` input.
        """
        is_token = token_features[..., CHARACTER_CHANNEL] != PADDING_ID
        distances = token_features[..., HEAD_DISTANCE_CHANNEL:]
        # An entity starts at the first token with a non-negative distance. The larger distance is to the first entity.
        is_at_or_after_entity = [
            ops.logical_and(reduce_distances(distances, axis=-1) >= MAX_DISTANCE, is_token)
            for reduce_distances in (ops.max, ops.min)
        ]
        entity_indices = ops.argmax(ops.cast(ops.stack(is_at_or_after_entity, axis=1), "int32"), axis=-1)
        entity_states = ops.matmul(ops.one_hot(entity_indices, ops.shape(states)[1], dtype=states.dtype), states)
        # The states are in [-1, 1], so subtracting 2 excludes padding from the maximum.
        max_states = ops.max(states - 2 * ops.cast(ops.logical_not(is_token), states.dtype)[..., None], axis=1)
        return ops.concatenate([max_states, entity_states[:, 0], entity_states[:, 1]], axis=-1)

    def compute_output_shape(self, states_shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return (states_shape[0], 3 * states_shape[-1])
