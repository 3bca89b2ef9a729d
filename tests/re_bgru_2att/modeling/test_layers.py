import numpy as np

from re_bgru_2att.modeling.layers import CharacterDropout, PairPooling
from re_bgru_2att.preprocessing.token_ids import FIRST_ENTITY_ID, MAX_DISTANCE, PADDING_ID


def test_pair_pooling_returns_masked_maximum_and_entity_states():
    states = np.random.default_rng(0).uniform(-1, 0.5, (1, 6, 2)).astype("float32")
    states[0, 5] = 1  # The padded position has the largest state.
    positions = np.arange(6) + MAX_DISTANCE
    tokens = np.stack([np.arange(6) < 5, np.zeros(6), positions - 3, positions - 1], axis=-1)[None].astype("int32")
    expected = [*states[0, :5].max(axis=0), *states[0, 1], *states[0, 3]]
    np.testing.assert_allclose(PairPooling()(states, tokens)[0], expected)


def test_character_dropout_applies_only_in_training_and_skips_reserved_ids():
    ids, layer = np.tile(np.array([[PADDING_ID, FIRST_ENTITY_ID, 50]], "int32"), (2000, 1)), CharacterDropout(0.25)
    np.testing.assert_array_equal(layer(ids), ids)
    np.testing.assert_allclose((layer(ids, training=True).numpy() != ids).mean(axis=0), [0, 0, 0.25], atol=0.06)
