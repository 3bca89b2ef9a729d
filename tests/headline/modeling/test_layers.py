import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.special import softmax

from headline.modeling.layers import BahdanauAttention
from pentad.layers.fused_lstm import MIN_CUSTOM_GRADIENT_UNITS, run_fused_lstm
from pentad.layers.lstm import DirectedLSTM


@pytest.mark.parametrize(("activation", "activation_function"), [("tanh", np.tanh), ("relu", lambda x: x.clip(0))])
def test_attention_matches_paper_equations(activation, activation_function):
    rng = np.random.default_rng(0)
    queries, keys, states = (rng.normal(size=shape).astype(np.float32) for shape in [(2, 3, 4), (2, 5, 6), (2, 5, 7)])
    layer = BahdanauAttention(activation)
    context, _ = layer(queries, keys, states, np.arange(5) < np.array([[5], [2]]))
    kernel, vector = layer.get_weights()
    for row, length in enumerate((5, 2)):
        for step in range(3):
            weights = softmax(activation_function(queries[row, step] @ kernel + keys[row, :length]) @ vector[:, 0])
            np.testing.assert_allclose(context[row, step], weights @ states[row, :length], atol=1e-5)


def test_fused_lstm_with_initial_state_matches_keras_outputs_and_gradients():
    rng = np.random.default_rng(0)
    inputs, initial_state = (
        tf.constant(rng.normal(size=shape), tf.float32) for shape in [(2, 5, 3), (2, MIN_CUSTOM_GRADIENT_UNITS)]
    )
    layer, mask = DirectedLSTM(MIN_CUSTOM_GRADIENT_UNITS), np.ones((2, 5), bool)

    def compute_outputs_and_gradients(kernel):
        layer.kernel = kernel
        with tf.GradientTape() as tape:
            tape.watch([inputs, initial_state])
            outputs = layer(inputs, mask, start=initial_state, training=True) ** 3
        return [outputs, *tape.gradient(outputs, [inputs, initial_state, *layer.weights])]

    keras_results, fused_results = map(compute_outputs_and_gradients, (None, run_fused_lstm))
    for expected, actual in zip(keras_results, fused_results, strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-5)


@pytest.mark.parametrize("dropout_parameter", ["dropout", "recurrent_dropout"])
def test_fused_lstm_dropout_is_unbiased(dropout_parameter):
    keras.utils.set_random_seed(0)
    layer = DirectedLSTM(3, **{dropout_parameter: 0.5})
    layer.kernel = run_fused_lstm
    inputs, mask = np.full((1, 4, 6), 0.02, np.float32), np.ones((1, 4), bool)
    expected = layer(inputs, mask)
    draw_sample = tf.function(lambda: layer(inputs, mask, training=True))
    samples = [draw_sample() for _ in range(1000)]
    assert np.std(samples, axis=0).max() > 1e-4
    np.testing.assert_allclose(np.mean(samples, axis=0), expected, atol=2e-3)
