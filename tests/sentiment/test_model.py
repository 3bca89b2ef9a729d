import keras
import numpy as np
import pytest
from scipy.special import softmax

from pentad.layers.fused_lstm import set_fused_lstm
from sentiment.config import SentimentConfig
from sentiment.model import NETWORKS, build_model, build_subclass_model, load_model
from sentiment.preprocessing.input_format import FEATURES_PER_TOKEN

ROW_LENGTHS = [6, 1, 4]
PADDING_MASK = np.arange(6) < np.array(ROW_LENGTHS)[:, None]


@pytest.mark.filterwarnings("ignore:You are using a softmax")
@pytest.mark.parametrize("network", NETWORKS)
def test_logits_are_invariant_to_padding_batching_and_serialization(network, tmp_path):
    keras.utils.set_random_seed(0)
    model = build_model(
        SentimentConfig(network=network, units=4, vector_dim=6), vocabulary_size=9, subclass_counts=[1, 1]
    )
    set_fused_lstm(model, True)
    rng = np.random.default_rng(0)
    batch = {
        "tokens": rng.integers(1, 9, PADDING_MASK.shape) * PADDING_MASK,
        "evidence": rng.normal(size=(*PADDING_MASK.shape, 2 * FEATURES_PER_TOKEN)),
    }
    batch_logits = model(batch).numpy()
    for row_index, length in enumerate(ROW_LENGTHS):
        row_logits = model({name: values[row_index : row_index + 1, :length] for name, values in batch.items()})
        np.testing.assert_allclose(row_logits[0], batch_logits[row_index], atol=1e-5)
    assert np.ptp(batch_logits[:, 0]) > 1e-3
    model.save(tmp_path / "model.keras")
    np.testing.assert_allclose(load_model(tmp_path / "model.keras")(batch), batch_logits, atol=1e-5)


def test_label_probability_is_sum_of_its_subclasses():
    model = build_model(SentimentConfig(units=4, vector_dim=6, ngrams=False), vocabulary_size=9, subclass_counts=[2, 1])
    inputs = {"tokens": np.array([[2, 3, 4]], np.int32), "evidence": np.zeros((1, 3, 0), np.float32)}
    subclass_probabilities = softmax(build_subclass_model(model)(inputs)[0])
    assert softmax(model(inputs)[0]) == pytest.approx([sum(subclass_probabilities[:2]), subclass_probabilities[2]])
