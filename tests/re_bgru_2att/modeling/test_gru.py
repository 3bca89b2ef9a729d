"""Compares the bidirectional GRU with its equations in NumPy, and its custom gradient with autodiff."""

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import expit

from re_bgru_2att.modeling.gru import BidirectionalGRU

LENGTHS = [6, 1, 4]
PADDING_MASK = np.arange(6) < np.array(LENGTHS)[:, None]
INPUTS = np.random.default_rng(0).normal(size=(3, 6, 5)).astype("float32")


@pytest.fixture
def layer():
    layer = BidirectionalGRU(4)
    layer(INPUTS, PADDING_MASK)
    assert layer.use_cudnn is False  # The tests assign this attribute, which would have no effect after a rename.
    rng = np.random.default_rng(1)
    layer.set_weights([rng.normal(0, 0.5, weight.shape) for weight in layer.weights])
    return layer


def run_reference_gru(cell, sequence):
    kernel, recurrent_kernel, bias = cell.get_weights()
    states = [np.zeros(cell.units)]
    for step_input in sequence:
        input_terms = np.split(step_input @ kernel + bias[0], 3)
        recurrent_terms = np.split(states[-1] @ recurrent_kernel + bias[1], 3)
        update_gate = expit(input_terms[0] + recurrent_terms[0])
        reset_gate = expit(input_terms[1] + recurrent_terms[1])
        candidate = np.tanh(input_terms[2] + reset_gate * recurrent_terms[2])
        states.append(update_gate * states[-1] + (1 - update_gate) * candidate)
    return np.array(states[1:])


@pytest.mark.parametrize(("use_cudnn", "training"), [(False, False), (False, True), (True, False)])
def test_gru_states_match_reference(layer, use_cudnn, training):
    layer.use_cudnn = use_cudnn
    forward_states, backward_states = layer(INPUTS, PADDING_MASK, training=training)
    for row_index, length in enumerate(LENGTHS):
        sequence, padding = INPUTS[row_index, :length], [(0, 6 - length), (0, 0)]
        expected_forward = run_reference_gru(layer.forward_layer.cell, sequence)
        expected_backward = run_reference_gru(layer.backward_layer.cell, sequence[::-1])[::-1]
        np.testing.assert_allclose(forward_states[row_index], np.pad(expected_forward, padding), atol=1e-5)
        np.testing.assert_allclose(backward_states[row_index], np.pad(expected_backward, padding), atol=1e-5)


def test_custom_gradient_matches_automatic_differentiation(layer):
    def compute_gradients(use_cudnn):
        layer.use_cudnn = use_cudnn
        inputs = tf.Variable(INPUTS)
        with tf.GradientTape() as tape:
            forward_states, backward_states = layer(tf.identity(inputs), PADDING_MASK, training=True)
            loss = tf.reduce_sum(tf.sin(3 * forward_states) + backward_states * INPUTS[..., :4])
        return list(map(tf.convert_to_tensor, tape.gradient(loss, [inputs, *layer.trainable_weights])))

    for actual, expected in zip(compute_gradients(use_cudnn=False), compute_gradients(use_cudnn=True), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-4)
