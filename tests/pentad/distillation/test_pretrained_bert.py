import keras
import keras_hub
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pentad.distillation.config import DistillationConfig
from pentad.distillation.pretrained_bert import PretrainedBert
from pentad.layers.bert_encoder import merge_adapters, pack_sequences

MAX_LENGTH = 8


@pytest.fixture(scope="module")
def pretrained(tiny_bert_path):
    return PretrainedBert(tiny_bert_path, DistillationConfig(teacher_length=MAX_LENGTH, teacher_layers=1))


def encode_texts(encoder, pretrained, texts):
    """Returns the `(texts, characters, hidden_dim)` states of `texts` of equal length. Spaces are masked."""
    characters = np.array([list(text) for text in texts])
    embeddings = pretrained.compute_token_embeddings(characters.ravel().tolist()).reshape(*characters.shape, -1)
    token_features = np.zeros((*characters.shape, 1), np.float32)
    return encoder(embeddings.astype(np.float32), token_features, characters != " ").numpy()


def test_packed_states_match_keras_hub_on_each_sequence(tiny_bert_path, pretrained):
    backbone = keras_hub.models.Backbone.from_preset(str(tiny_bert_path))
    tokenizer = keras_hub.tokenizers.Tokenizer.from_preset(str(tiny_bert_path))
    states = encode_texts(pretrained.build_encoder(), pretrained, ["甲的妻子是乙 父亲  ", "他的老师是我的好朋友。"])
    positions = {"甲的妻子是乙": (0, 0), "父亲": (0, 7), "他的老师是我的好": (1, 0), "朋友。": (1, MAX_LENGTH)}
    for text, (row, start) in positions.items():
        ids = np.array([[tokenizer.token_to_id(token) for token in ("[CLS]", *text, "[SEP]")]])
        expected = backbone({"token_ids": ids, "segment_ids": 0 * ids, "padding_mask": ids > -1})["sequence_output"]
        np.testing.assert_allclose(states[row, start : start + len(text)], expected[0, 1:-1], atol=1e-3)
    assert not states[0, [6, 9, 10]].any()


@given(st.lists(st.lists(st.booleans(), min_size=9, max_size=9), min_size=1, max_size=3).filter(np.any))
def test_packing_keeps_each_step_once_in_order_between_special_tokens(mask_rows):
    mask = np.array(mask_rows)
    packing = [tensor.numpy() for tensor in pack_sequences(keras.ops.convert_to_tensor(mask), 3)]
    source_indices, positions, padded_indices, packed_index_grid, grid_mask, packed_indices = packing
    steps = np.flatnonzero(mask)
    # Source indices 0 and 1 are [CLS] and [SEP].
    assert (source_indices[packed_indices[steps]] - 2).tolist() == steps.tolist()
    assert (source_indices[source_indices > 1] - 2).tolist() == steps.tolist()
    assert packed_index_grid.ravel()[padded_indices].tolist() == list(range(len(source_indices)))
    for sequence in (row[row_mask] for row, row_mask in zip(packed_index_grid, grid_mask, strict=True)):
        first, *tokens, last = source_indices[sequence]
        assert (first, last) == (0, 1) and 1 <= len(tokens) <= 3
        assert positions[sequence].tolist() == list(range(len(sequence)))
        assert (np.diff(tokens) == 1).all() and (tokens[0] - 2) // 9 == (tokens[-1] - 2) // 9


def test_only_adapters_are_trainable_and_merging_preserves_states(pretrained):
    encoder, texts = pretrained.build_encoder(), ["甲的妻子是乙"]
    pretrained_states = encode_texts(encoder, pretrained, texts)
    assert [weight.name for weight in encoder.trainable_weights] == [*["down", "up"] * 4, "kernel"]
    for weight in encoder.trainable_weights:
        weight.assign(np.random.default_rng(1).normal(0, 0.2, weight.shape))
    fine_tuned_states = encode_texts(encoder, pretrained, texts)
    merge_adapters(keras.Sequential([encoder]))
    np.testing.assert_allclose(encode_texts(encoder, pretrained, texts), fine_tuned_states, atol=1e-5)
    assert np.abs(fine_tuned_states - pretrained_states).max() > 0.1


def test_token_embedding_is_composed_from_word_pieces(pretrained):
    tokens = ["good", "goodness", "[好]", "好", "", "𠀀"]
    stem, derived, emoticon, plain, empty, unknown = pretrained.compute_token_embeddings(tokens)
    assert np.array_equal(emoticon, plain) and np.array_equal(empty, unknown)
    assert 0.2 < np.corrcoef(stem, derived)[0, 1] < 0.99
