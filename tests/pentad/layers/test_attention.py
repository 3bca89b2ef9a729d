"""Compares the attention layers with the paper's equations in NumPy."""

import numpy as np
import pytest
from scipy.special import softmax

from pentad.layers.attention import SentenceAttention, WordAttention

FORMS = ["none", "direct", "projected"]
LENGTHS = [6, 1, 4]
PADDING_MASK = np.arange(6) < np.array(LENGTHS)[:, None]
INPUTS = np.random.default_rng(0).normal(size=(3, 6, 5)).astype("float32")


def build_with_random_weights(layer, *inputs):
    layer(*inputs)
    rng = np.random.default_rng(1)
    layer.set_weights([rng.normal(0, 0.5, weight.shape) for weight in layer.weights])
    return layer


def compute_reference_attention(layer, vectors):
    """Equations 6 to 8 and 10 to 11 (direct), and 20 to 25 (projected)."""
    if layer.form == "none":
        return vectors.mean(axis=0), np.full(len(vectors), 1 / len(vectors))
    if layer.form == "projected":
        vectors = keys = np.tanh(vectors @ layer.kernel.numpy() + layer.bias.numpy())
    else:
        keys = np.tanh(vectors)
    weights = softmax(keys @ layer.query.numpy()[:, 0])
    return weights @ vectors, weights


@pytest.mark.parametrize("form", FORMS)
def test_word_attention_matches_reference(form):
    layer = build_with_random_weights(WordAttention(form), INPUTS, PADDING_MASK)
    pooled, weights = layer(INPUTS, PADDING_MASK)
    for row_index, length in enumerate(LENGTHS):
        expected_pooled, expected_weights = compute_reference_attention(layer, INPUTS[row_index, :length])
        if form != "projected":
            expected_pooled = np.tanh(expected_pooled)
        np.testing.assert_allclose(pooled[row_index], expected_pooled, atol=1e-5)
        np.testing.assert_allclose(weights[row_index], np.pad(expected_weights, (0, 6 - length)), atol=1e-5)


@pytest.mark.parametrize("form", FORMS)
def test_sentence_attention_matches_reference_for_interleaved_bags(form):
    sentences, bag_ids = INPUTS[0], np.array([2, 0, 2, 5, 0, 2], "int32")
    layer = build_with_random_weights(SentenceAttention(form), sentences, bag_ids)
    pooled, weights = (output.numpy() for output in layer(sentences, bag_ids))
    for bag_id in set(bag_ids):
        is_in_bag = bag_ids == bag_id
        expected_pooled, expected_weights = compute_reference_attention(layer, sentences[is_in_bag])
        np.testing.assert_allclose(pooled[is_in_bag] - expected_pooled, 0, atol=1e-5)
        np.testing.assert_allclose(weights[is_in_bag], expected_weights, atol=1e-5)
