"""A bidirectional GRU that trains faster on a CPU than Keras's, with the same weights and results."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
from keras import ops

from pentad.layers.traversal import find_layers

Tensor = Any
type StepFunction = Callable[[Tensor, Tensor], tuple[Tensor, ...]]


@keras.saving.register_keras_serializable(package="pentad")
class BidirectionalGRU(keras.layers.Layer):
    """Runs a GRU in each direction over right-padded sequences.

    Args:
        units: The state size of each direction.
        **kwargs: Arguments of `keras.layers.Layer`.

    Attributes:
        use_cudnn: Whether to delegate to Keras's GRU layers, which call cuDNN on a GPU. Otherwise the layer uses
            basic ops that run on any device. It depends on the machine, so it is not part of the saved config.
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.use_cudnn = False
        options = {"return_sequences": True, "zero_output_for_mask": True}
        self.forward_layer = keras.layers.GRU(units, name="forward", **options)
        self.backward_layer = keras.layers.GRU(units, name="backward", **options)

    def build(self, inputs_shape: tuple[int | None, ...]) -> None:
        self.forward_layer.build(inputs_shape)
        self.backward_layer.build(inputs_shape)

    def compute_output_shape(self, inputs_shape: tuple[int | None, ...]) -> tuple[tuple[int | None, ...], ...]:
        return ((*inputs_shape[:-1], self.units),) * 2

    def call(self, inputs: Tensor, padding_mask: Tensor, training: bool = False) -> tuple[Tensor, Tensor]:
        """Returns the forward and the backward states, each `(batch, time, units)` and zero at padding.

        Args:
            inputs: `(batch, time, dim)` inputs.
            padding_mask: A `(batch, time)` boolean mask that is false at padding.
            training: Whether to use the custom gradient.
        """
        mask = ops.cast(padding_mask, inputs.dtype)[..., None]
        if self.use_cudnn:
            # cuDNN requires right padding, so each row is reversed within its own length.
            steps = ops.arange(ops.shape(inputs)[1])
            lengths = ops.sum(ops.cast(padding_mask, "int32"), axis=1, keepdims=True)
            reversed_steps = ops.where(padding_mask, lengths - 1 - steps, steps)[..., None]
            forward = self.forward_layer(inputs, mask=padding_mask)
            backward = self.backward_layer(ops.take_along_axis(inputs, reversed_steps, axis=1), mask=padding_mask)
            return forward * mask, ops.take_along_axis(backward, reversed_steps, axis=1) * mask
        inputs, mask = ops.transpose(inputs, (1, 0, 2)), ops.transpose(mask, (1, 0, 2))
        run_direction = _run_gru_with_custom_gradient if training else _run_gru
        forward = run_direction(inputs, mask, _read_weights(self.forward_layer), reverse=False)
        backward = run_direction(inputs, mask, _read_weights(self.backward_layer), reverse=True)
        return ops.transpose(forward, (1, 0, 2)), ops.transpose(backward, (1, 0, 2))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}


def set_use_cudnn(model: keras.Model, use_cudnn: bool) -> None:
    """Sets `use_cudnn` on every `BidirectionalGRU` in `model`. It does not affect functions that are already traced."""
    for layer in find_layers(model, BidirectionalGRU):
        layer.use_cudnn = use_cudnn


def _read_weights(layer: keras.layers.GRU) -> list[Tensor]:
    """Returns the kernel, the recurrent kernel and the bias as tensors, so that the loop does not reread them."""
    return [ops.copy(weight) for weight in layer.cell.trainable_weights]


def _make_step_function(inputs: Tensor, mask: Tensor, weights: Sequence[Tensor]) -> StepFunction:
    """Returns a function from a state and a time step to the next state and the activations for its gradient."""
    kernel, recurrent_kernel, bias = weights
    input_bias, recurrent_bias = bias[0], bias[1]

    def run_step(previous_state: Tensor, step: Tensor) -> tuple[Tensor, ...]:
        input_terms = ops.split(ops.matmul(inputs[step], kernel) + input_bias, 3, axis=1)
        recurrent_terms = ops.split(ops.matmul(previous_state, recurrent_kernel) + recurrent_bias, 3, axis=1)
        update = ops.sigmoid(input_terms[0] + recurrent_terms[0])
        reset = ops.sigmoid(input_terms[1] + recurrent_terms[1])
        candidate = ops.tanh(input_terms[2] + reset * recurrent_terms[2])
        state = (candidate + update * (previous_state - candidate)) * mask[step]
        return state, previous_state, update, reset, candidate, recurrent_terms[2]

    return run_step


def _scan_steps(run_step: StepFunction, inputs: Tensor, output_dims: Sequence[int], reverse: bool) -> Any:
    """Stacks the first `len(output_dims)` outputs of `run_step` over time. The first is the carry, initially zero."""
    step_count, batch_size = ops.shape(inputs)[:2]
    initial_carry = tuple(ops.zeros((batch_size, dim), dtype=inputs.dtype) for dim in output_dims)

    # On TensorFlow, `ops.scan` requires the carry to have the structure of the outputs, and fails on several sequences
    # of unknown length. All outputs are therefore carried, and only the step index is scanned.
    def advance_carry(carry: tuple[Tensor, ...], step: Tensor) -> tuple[tuple[Tensor, ...], tuple[Tensor, ...]]:
        outputs = run_step(carry[0], step)[: len(output_dims)]
        return outputs, outputs

    return ops.scan(advance_carry, initial_carry, ops.arange(step_count, dtype="int32"), reverse=reverse)[1]


def _run_gru(inputs: Tensor, mask: Tensor, weights: Sequence[Tensor], reverse: bool) -> Tensor:
    """Returns the `(time, batch, units)` states of one direction for time-major `inputs` and `mask`."""
    return _scan_steps(_make_step_function(inputs, mask, weights), inputs, [weights[1].shape[0]], reverse)[0]


def _run_gru_with_custom_gradient(inputs: Tensor, mask: Tensor, weights: Sequence[Tensor], reverse: bool) -> Tensor:
    """Like `_run_gru`, with a faster gradient.

    Automatic differentiation accumulates the kernel gradients at every step. Here the backward loop propagates only
    the state gradient, and each kernel gradient is one large matrix multiplication afterwards.
    """
    units = weights[1].shape[0]

    @ops.custom_gradient
    def run_forward(inputs: Tensor, kernel: Tensor, recurrent_kernel: Tensor, bias: Tensor) -> tuple[Tensor, Any]:
        run_step = _make_step_function(inputs, mask, (kernel, recurrent_kernel, bias))
        states, *activations = _scan_steps(run_step, inputs, [units] * 6, reverse)

        def compute_gradients(upstream: Tensor) -> tuple[Tensor, ...]:
            transposed_recurrent_kernel = ops.transpose(recurrent_kernel)

            def run_backward_step(carry_grad: Tensor, step: Tensor) -> tuple[Tensor, ...]:
                previous_state, update, reset, candidate, recurrent_term = (values[step] for values in activations)
                state_grad = (upstream[step] + carry_grad) * mask[step]
                candidate_output_grad = state_grad * (1 - update)
                # These are gradients with respect to pre-activations.
                candidate_grad = candidate_output_grad * (1 - candidate * candidate)
                update_grad = candidate_output_grad * (previous_state - candidate) * update
                recurrent_term_grad = candidate_grad * reset
                reset_grad = recurrent_term_grad * recurrent_term * (1 - reset)
                gates_grad = ops.concatenate([update_grad, reset_grad, recurrent_term_grad], axis=1)
                previous_state_grad = state_grad * update + ops.matmul(gates_grad, transposed_recurrent_kernel)
                return previous_state_grad, gates_grad, candidate_grad

            _, gates_grad, candidate_grad = _scan_steps(
                run_backward_step, inputs, [units, 3 * units, units], not reverse
            )
            recurrent_terms_grad = _flatten_steps(gates_grad)
            input_terms_grad = ops.concatenate(
                [recurrent_terms_grad[:, : 2 * units], _flatten_steps(candidate_grad)], axis=1
            )
            return (
                ops.reshape(ops.matmul(input_terms_grad, ops.transpose(kernel)), ops.shape(inputs)),
                ops.matmul(ops.transpose(_flatten_steps(inputs)), input_terms_grad),
                ops.matmul(ops.transpose(_flatten_steps(activations[0])), recurrent_terms_grad),
                ops.stack([ops.sum(input_terms_grad, axis=0), ops.sum(recurrent_terms_grad, axis=0)]),
            )

        return states, compute_gradients

    return run_forward(inputs, *weights)


def _flatten_steps(sequence: Tensor) -> Tensor:
    return ops.reshape(sequence, (-1, sequence.shape[-1]))
