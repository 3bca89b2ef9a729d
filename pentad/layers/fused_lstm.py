"""An LSTM as TensorFlow's single `BlockLSTM` op. It equals Keras's LSTM, is faster on a CPU, and also runs on a GPU."""

import math
from typing import Any

import keras
import tensorflow as tf

from pentad.layers.lstm import DirectedLSTM
from pentad.layers.traversal import find_layers

# The number of units from which the custom gradient is faster than that of the op.
MIN_CUSTOM_GRADIENT_UNITS = 64


def set_fused_lstm(model: keras.Model, enabled: bool) -> None:
    """Makes every `DirectedLSTM` in `model` use the fused op if `enabled`, and otherwise Keras's implementation."""
    for layer in find_layers(model, DirectedLSTM):
        layer.kernel = run_fused_lstm if enabled else None


def run_fused_lstm(
    layer: keras.layers.LSTM, inputs: tf.Tensor, initial_state: tf.Tensor | None, training: bool
) -> tf.Tensor:
    """Runs the fused op with the weights and dropout rates of `layer`.

    Args:
        layer: A built LSTM layer.
        inputs: `(time, batch, input_dim)`.
        initial_state: `(batch, units)`, both the initial hidden state and the initial cell state; zeros if None.
        training: Whether to apply dropout.

    Returns:
        The `(time, batch, units)` hidden states.
    """
    cell = layer.cell
    if initial_state is None:
        initial_state = tf.zeros((tf.shape(inputs)[1], cell.units))
    kernel, recurrent_kernel = cell.kernel, cell.recurrent_kernel
    # As in Keras, one dropout mask applies to all time steps. Here it also applies to the entire batch, so that
    # dropped input features can be excluded from the matrix multiplications.
    if training and cell.dropout:
        input_dim = inputs.shape[-1]
        kept_count = math.ceil(input_dim * (1 - cell.dropout))
        kept_indices = keras.random.shuffle(tf.range(input_dim), seed=cell.seed_generator)[:kept_count]
        inputs = tf.gather(inputs, kept_indices, axis=-1)
        kernel = tf.gather(kernel, kept_indices) * input_dim / kept_indices.shape[0]
    if training and cell.recurrent_dropout:
        row_mask = keras.random.dropout(tf.ones((cell.units, 1)), cell.recurrent_dropout, seed=cell.seed_generator)
        recurrent_kernel *= row_mask
    weights, bias = _reorder_gates(tf.concat([kernel, recurrent_kernel], axis=0)), _reorder_gates(cell.bias)
    if training and cell.units >= MIN_CUSTOM_GRADIENT_UNITS:
        return _run_block_lstm_with_custom_gradient(inputs, initial_state, weights, bias)
    return _run_block_lstm(inputs, initial_state, weights, bias).h


def _run_block_lstm(inputs: tf.Tensor, initial_state: tf.Tensor, weights: tf.Tensor, bias: tf.Tensor) -> Any:
    zero_peephole = tf.zeros(initial_state.shape[-1])
    # BlockLSTMV2 has Keras's gate order, but TensorFlow computes its gradient with the gate order of BlockLSTM.
    return tf.raw_ops.BlockLSTM(
        seq_len_max=tf.shape(inputs, tf.int64)[0],
        x=inputs,
        cs_prev=initial_state,
        h_prev=initial_state,
        w=weights,
        wci=zero_peephole,
        wcf=zero_peephole,
        wco=zero_peephole,
        b=bias,
        forget_bias=0,
        cell_clip=-1,
    )


@tf.custom_gradient
def _run_block_lstm_with_custom_gradient(
    inputs: tf.Tensor, initial_state: tf.Tensor, weights: tf.Tensor, bias: tf.Tensor
) -> Any:
    """Computes the weight gradient in one matmul over all time steps, where the op accumulates it at every step."""
    input_gates, cell_states, forget_gates, output_gates, candidates, cell_tanhs, hidden_states = _run_block_lstm(
        inputs, initial_state, weights, bias
    )
    input_dim, units = inputs.shape[-1], initial_state.shape[-1]

    def compute_gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
        recurrent_kernel_transposed, step_count = tf.transpose(weights[input_dim:]), tf.shape(inputs)[0]
        previous_cell_states, previous_hidden_states = (
            tf.concat([initial_state[None], states[:-1]], axis=0) for states in (cell_states, hidden_states)
        )
        hidden_by_cell_derivatives = output_gates * (1 - cell_tanhs * cell_tanhs)
        # The derivatives by each gate's pre-activation: of the cell state for the first three, and of the hidden
        # state for the output gate.
        gate_derivatives = [
            tf.raw_ops.SigmoidGrad(y=input_gates, dy=candidates),
            tf.raw_ops.TanhGrad(y=candidates, dy=input_gates),
            tf.raw_ops.SigmoidGrad(y=forget_gates, dy=previous_cell_states),
            tf.raw_ops.SigmoidGrad(y=output_gates, dy=cell_tanhs),
        ]

        def backpropagate_step(
            step: tf.Tensor, hidden_gradient: tf.Tensor, cell_gradient: tf.Tensor, gate_gradient_array: tf.TensorArray
        ) -> tuple[Any, ...]:
            hidden_gradient += upstream[step]
            cell_gradient += hidden_gradient * hidden_by_cell_derivatives[step]
            pairs = zip((cell_gradient, cell_gradient, cell_gradient, hidden_gradient), gate_derivatives, strict=True)
            gate_gradient = tf.concat([gradient * derivatives[step] for gradient, derivatives in pairs], 1)
            return (
                step - 1,
                tf.matmul(gate_gradient, recurrent_kernel_transposed),
                cell_gradient * forget_gates[step],
                gate_gradient_array.write(step, gate_gradient),
            )

        loop_variables = (
            step_count - 1,
            tf.zeros_like(initial_state),
            tf.zeros_like(initial_state),
            tf.TensorArray(tf.float32, step_count),
        )
        _, hidden_gradient, cell_gradient, gate_gradient_array = tf.while_loop(
            lambda step, *_: step >= 0, backpropagate_step, loop_variables
        )
        gate_gradients = tf.reshape(gate_gradient_array.stack(), (-1, 4 * units))
        kernel_gradients = [
            tf.matmul(tf.reshape(operand, (-1, operand.shape[-1])), gate_gradients, transpose_a=True)
            for operand in (inputs, previous_hidden_states)
        ]
        return (
            tf.reshape(tf.matmul(gate_gradients, weights[:input_dim], transpose_b=True), tf.shape(inputs)),
            hidden_gradient + cell_gradient,
            tf.concat(kernel_gradients, axis=0),
            tf.raw_ops.BiasAddGrad(out_backprop=gate_gradients),
        )

    return hidden_states, compute_gradients


def _reorder_gates(weights: tf.Tensor) -> tf.Tensor:
    """Converts the last axis of `weights` from Keras's gate order to that of `BlockLSTM`."""
    input_gate, forget_gate, candidate, output_gate = tf.split(weights, 4, axis=-1)
    return tf.concat([input_gate, candidate, forget_gate, output_gate], axis=-1)
