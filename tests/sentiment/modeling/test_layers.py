"""Compares the layers with NumPy implementations of the paper's equations."""

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import expit, softmax

from pentad.layers.fused_lstm import run_fused_lstm
from pentad.layers.lstm import DirectedLSTM
from sentiment.modeling.layers import SelfAttention

ROW_LENGTHS = [6, 1, 4]
PADDING_MASK = np.arange(6) < np.array(ROW_LENGTHS)[:, None]
INPUTS = np.random.default_rng(0).normal(size=(3, 6, 5)).astype("float32")


def randomize_weights(layer):
    layer(INPUTS, PADDING_MASK)
    rng = np.random.default_rng(1)
    layer.set_weights([rng.normal(0, 0.5, weight.shape) for weight in layer.weights])
    return layer


def run_reference_lstm(weights, sequence):
    kernel, recurrent_kernel, bias = weights
    hidden_states, cell_state = [np.zeros(len(recurrent_kernel))], 0
    for step_input in sequence:
        gates = step_input @ kernel + hidden_states[-1] @ recurrent_kernel + bias
        input_gate, forget_gate, candidate, output_gate = np.split(gates, 4)
        cell_state = expit(forget_gate) * cell_state + expit(input_gate) * np.tanh(candidate)
        hidden_states.append(expit(output_gate) * np.tanh(cell_state))
    return np.array(hidden_states[1:])


def test_self_attention_matches_reference():
    layer = randomize_weights(SelfAttention())
    for row_index, length in enumerate(ROW_LENGTHS):
        query, key, value = (INPUTS[row_index, :length] @ kernel for kernel in layer.get_weights())
        expected = softmax(query @ key.T / np.sqrt(5), axis=1) @ value
        np.testing.assert_allclose(layer(INPUTS, PADDING_MASK)[row_index, :length], expected, atol=1e-5)


@pytest.mark.parametrize("backwards", [False, True])
def test_keras_and_fused_lstm_match_reference_and_have_equal_gradients(backwards):
    layer = randomize_weights(DirectedLSTM(4, backwards))
    time_order = slice(None, None, -1 if backwards else 1)
    gradients_by_kernel = []
    for kernel in (None, run_fused_lstm):
        layer.kernel = kernel
        inputs = tf.Variable(INPUTS)
        with tf.GradientTape() as tape:
            states = layer(tf.identity(inputs), PADDING_MASK)
            loss = tf.reduce_sum(tf.sin(3 * states) * PADDING_MASK[..., None].astype("float32"))
        gradients = tape.gradient(loss, [inputs, *layer.trainable_weights])
        gradients_by_kernel.append(list(map(tf.convert_to_tensor, gradients)))
        for row_index, length in enumerate(ROW_LENGTHS):
            expected = run_reference_lstm(layer.get_weights(), INPUTS[row_index, :length][time_order])[time_order]
            np.testing.assert_allclose(states[row_index, :length], expected, atol=1e-5)
    for keras_gradient, fused_gradient in zip(*gradients_by_kernel, strict=True):
        np.testing.assert_allclose(keras_gradient, fused_gradient, atol=1e-4)
