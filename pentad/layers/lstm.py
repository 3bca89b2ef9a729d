"""LSTM layers for right-padded sequences."""

from typing import Any

import keras
from keras import ops

Tensor = Any


@keras.saving.register_keras_serializable(package="pentad")
class LastStep(keras.layers.Layer):
    """Selects the state at each sequence's last unmasked time step.

    Call arguments:
        states: `(batch, time, dim)`, right-padded.
        padding_mask: `(batch, time)`, false at padding.

    Returns:
        `(batch, dim)`.
    """

    def call(self, states: Tensor, padding_mask: Tensor) -> Tensor:
        last_indices = ops.sum(ops.cast(padding_mask, "int32"), axis=1) - 1
        return ops.sum(states * ops.one_hot(last_indices, ops.shape(states)[1], dtype=states.dtype)[..., None], axis=1)

    def compute_output_shape(self, states_shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return states_shape[0], states_shape[-1]


@keras.saving.register_keras_serializable(package="pentad")
class DirectedLSTM(keras.layers.Layer):
    """A forward or backward LSTM that returns its hidden state at every time step.

    Args:
        units: The size of a state.
        backwards: Whether to process each sequence in reverse from its last unmasked step. Padding therefore never
            affects an unmasked state in either direction, and the inner LSTM needs no mask.
        dropout: The dropout rate of the inputs.
        recurrent_dropout: The dropout rate of the recurrent state.

    Call arguments:
        inputs: `(batch, time, dim)`, right-padded.
        padding_mask: `(batch, time)`, false at padding.
        start: `(batch, units)`, both the initial hidden state and the initial cell state; zeros if None.

    Returns:
        `(batch, time, units)` states in input order. Their values at masked steps are arbitrary.

    Attributes:
        kernel: The compute kernel: a function with the signature of `fused_lstm.run_fused_lstm`, or None for Keras's
            implementation, which uses cuDNN on a GPU. It depends on the hardware, so it is not part of the config.
    """

    def __init__(
        self, units: int, backwards: bool = False, dropout: float = 0, recurrent_dropout: float = 0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.backwards = backwards
        self.kernel: Any = None
        self.lstm = keras.layers.LSTM(
            units, return_sequences=True, dropout=dropout, recurrent_dropout=recurrent_dropout, name="lstm"
        )

    def build(self, inputs_shape: tuple[Any, ...]) -> None:
        self.lstm.build(inputs_shape)

    def compute_output_shape(self, inputs_shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return (*inputs_shape[:-1], self.units)

    def call(self, inputs: Tensor, padding_mask: Tensor, start: Tensor = None, training: bool = False) -> Tensor:
        batch_size, step_count = ops.shape(inputs)[:2]
        row_indices = ops.arange(batch_size, dtype="int32")[:, None]
        step_indices = ops.arange(step_count, dtype="int32")[None]
        if self.backwards:
            lengths = ops.sum(ops.cast(padding_mask, "int32"), axis=1)[:, None]
            step_indices = ops.where(padding_mask, lengths - 1 - step_indices, step_indices)
        # A single gather both reverses the steps and transposes to time-major.
        time_major_inputs = _gather_steps(inputs, ops.transpose(row_indices * step_count + step_indices))
        if self.kernel is None:
            initial_state = None if start is None else [start, start]
            states = self.lstm(ops.swapaxes(time_major_inputs, 0, 1), initial_state=initial_state, training=training)
            time_major_states = ops.swapaxes(states, 0, 1)
        else:
            time_major_states = self.kernel(self.lstm, time_major_inputs, start, training)
        return _gather_steps(time_major_states, step_indices * batch_size + row_indices)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "units": self.units,
            "backwards": self.backwards,
            "dropout": self.lstm.dropout,
            "recurrent_dropout": self.lstm.recurrent_dropout,
        }


def _gather_steps(sequences: Tensor, flat_indices: Tensor) -> Tensor:
    """Gathers vectors from 3-D `sequences` by their index in its flattened first two axes."""
    return ops.take(ops.reshape(sequences, (-1, sequences.shape[-1])), flat_indices, axis=0)
