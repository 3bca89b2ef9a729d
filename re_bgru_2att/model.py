"""The network: embeddings, a BiGRU, word attention, sentence attention and a classifier.

It consists of two functional models, a sentence encoder and a classifier, because inference runs the encoder on
batches of similar length before the classifier receives whole bags. Every `name=` here is part of the stored format.
"""

from pathlib import Path
from typing import Any

import keras
from keras import layers, ops

from pentad.layers.attention import SentenceAttention, WordAttention
from pentad.layers.bert_encoder import ENCODER_MODEL_NAME, POOLED_SCALE, PretrainedEncoder, build_frozen_embedding
from pentad.layers.dropout import Dropout
from re_bgru_2att.config import RelationConfig
from re_bgru_2att.modeling.gru import BidirectionalGRU
from re_bgru_2att.modeling.layers import CharacterDropout, PairPooling
from re_bgru_2att.preprocessing.token_ids import (
    CHANNEL_COUNT,
    CHARACTER_CHANNEL,
    ENTITY_TYPE_COUNT,
    HEAD_DISTANCE_CHANNEL,
    MAX_DISTANCE,
    NAME_SUFFIX_LENGTH,
    PADDING_ID,
    PAIR_FEATURE_COUNT,
    TAIL_DISTANCE_CHANNEL,
    TYPE_CHANNEL,
)

SENTENCE_ENCODER_NAME = "reader"
NAME_FEATURE_UNITS = 32


def build_model(
    config: RelationConfig,
    vocabulary_size: int,
    character_dim: int,
    label_count: int,
    pretrained_encoder: PretrainedEncoder | None = None,
) -> keras.Model:
    """Builds the network.

    Args:
        config: The architecture and dropout settings.
        vocabulary_size: The number of character embeddings.
        character_dim: The size of a character embedding.
        label_count: The number of classes.
        pretrained_encoder: A BERT encoder that replaces the BiGRU, or None.

    Returns:
        A model whose inputs are those of `EncodedExamples.gather_batch` and `bag`, the `(rows,)` bag indices. Its
        outputs are each sentence's `logits` and its bag's `bag_logits`, both `(rows, label_count)`; its `(rows,)`
        sentence attention `weight`; and the `(rows, time)` word `attention`.
    """
    if pretrained_encoder:
        character_embedding = build_frozen_embedding(vocabulary_size, character_dim, name="characters")
        sentence_encoder = _build_bert_sentence_encoder(config, character_embedding, pretrained_encoder)
    else:
        sentence_encoder = _build_gru_sentence_encoder(config, vocabulary_size, character_dim)
    classifier = _build_classifier(config, sentence_encoder.output["sentence"].shape[-1], label_count)

    inputs, bag_ids = _build_sentence_inputs(), keras.Input((), dtype="int32", name="bag")
    encoded = sentence_encoder(inputs)
    outputs = {**classifier({"sentence": encoded["sentence"], "bag": bag_ids}), "attention": encoded["attention"]}
    name = ENCODER_MODEL_NAME if pretrained_encoder else "bigru_2att"
    return keras.Model({**inputs, "bag": bag_ids}, outputs, name=name)


def load_model(path: Path) -> keras.Model:
    """Loads the `model.keras` at `path`. Importing this module registers its custom layers."""
    return keras.saving.load_model(path)


def get_character_embeddings(model: keras.Model) -> keras.Variable:
    """Returns the `(vocabulary_size, character_dim)` embedding matrix of `model`."""
    return model.get_layer(SENTENCE_ENCODER_NAME).get_layer("characters").embeddings


def _build_sentence_inputs() -> dict[str, Any]:
    return {
        "tokens": keras.Input((None, CHANNEL_COUNT), dtype="int32", name="tokens"),
        "pair": keras.Input((PAIR_FEATURE_COUNT,), name="pair"),
        "names": keras.Input((2, NAME_SUFFIX_LENGTH), dtype="int32", name="names"),
    }


def _build_gru_sentence_encoder(config: RelationConfig, vocabulary_size: int, character_dim: int) -> keras.Model:
    inputs = _build_sentence_inputs()
    character_embedding = layers.Embedding(vocabulary_size, character_dim, name="characters")
    character_ids = CharacterDropout(config.character_dropout)(inputs["tokens"][..., CHARACTER_CHANNEL])
    distance_count = 2 * MAX_DISTANCE + 1
    feature_embeddings = [
        layers.Embedding(value_count, config.feature_dim, name=name)(inputs["tokens"][..., channel])
        for name, channel, value_count in [
            ("types", TYPE_CHANNEL, ENTITY_TYPE_COUNT),
            ("head_distances", HEAD_DISTANCE_CHANNEL, distance_count),
            ("tail_distances", TAIL_DISTANCE_CHANNEL, distance_count),
        ]
    ]
    embeddings = ops.concatenate([character_embedding(character_ids), *feature_embeddings], axis=-1)
    if config.name_features:
        pair_projection = layers.Dense(embeddings.shape[-1], use_bias=False, name="pair_shift")
        embeddings = embeddings + pair_projection(inputs["pair"])[:, None]
    embeddings = Dropout(config.embedding_dropout)(embeddings)

    mask = ops.not_equal(inputs["tokens"][..., CHARACTER_CHANNEL], PADDING_ID)
    forward, backward = BidirectionalGRU(config.units, name="bigru")(embeddings, mask)
    states = ops.concatenate((forward, backward), axis=-1) if config.extra_pooling else forward + backward
    states = Dropout(config.state_dropout)(states)

    attention_output, attention_weights = _build_word_attention(config)(states, mask)
    features = [attention_output]
    if config.extra_pooling:
        features.append(PairPooling()(states, inputs["tokens"]))
    if config.name_features:
        features += _build_name_features(config, character_embedding, inputs)
    outputs = {"sentence": ops.concatenate(features, axis=-1), "attention": attention_weights}
    return keras.Model(inputs, outputs, name=SENTENCE_ENCODER_NAME)


def _build_bert_sentence_encoder(
    config: RelationConfig, character_embedding: layers.Embedding, pretrained_encoder: PretrainedEncoder
) -> keras.Model:
    inputs = _build_sentence_inputs()
    character_ids, entity_types = (inputs["tokens"][..., channel] for channel in (CHARACTER_CHANNEL, TYPE_CHANNEL))
    mask = ops.not_equal(character_ids, PADDING_ID)
    name_scale = 1.0 if config.name_features else 0.0
    name_features = ops.concatenate(_build_name_features(config, character_embedding, inputs), axis=-1) * name_scale
    broadcast_name_features = name_features[:, None] * ops.cast(mask, "float32")[..., None]
    token_features = ops.concatenate([ops.one_hot(entity_types, ENTITY_TYPE_COUNT), broadcast_name_features], axis=-1)
    embeddings = character_embedding(CharacterDropout(config.character_dropout)(character_ids))
    states = ops.tanh(pretrained_encoder(embeddings, token_features, mask))

    attention_output, attention_weights = _build_word_attention(config)(states, mask)
    entity_states = PairPooling()(states, inputs["tokens"])[:, pretrained_encoder.width :]
    sentence = ops.concatenate([POOLED_SCALE * attention_output, POOLED_SCALE * entity_states, name_features], axis=-1)
    return keras.Model(inputs, {"sentence": sentence, "attention": attention_weights}, name=SENTENCE_ENCODER_NAME)


def _build_word_attention(config: RelationConfig) -> WordAttention:
    form = config.attention_form if config.attention in ("word", "both") else "none"
    return WordAttention(form, name="word_attention")


def _build_name_features(
    config: RelationConfig, character_embedding: layers.Embedding, inputs: dict[str, Any]
) -> list[Any]:
    suffix_embeddings = ops.sum(character_embedding(CharacterDropout(config.name_dropout)(inputs["names"])), axis=2)
    suffix_features = Dropout(config.embedding_dropout)(layers.Flatten()(suffix_embeddings))
    projection = layers.Dense(NAME_FEATURE_UNITS, "tanh", name="spelling")
    return [projection(ops.concatenate([suffix_features, inputs["pair"]], axis=-1)), inputs["pair"]]


def _build_classifier(config: RelationConfig, sentence_dim: int, label_count: int) -> keras.Model:
    sentence, bag_ids = keras.Input((sentence_dim,), name="sentence"), keras.Input((), dtype="int32", name="bag")
    form = config.attention_form if config.attention in ("sentence", "both") else "none"
    sentence_attention = SentenceAttention(form, name="sentence_attention")
    dropout, output_layer = Dropout(config.output_dropout), layers.Dense(label_count, name="relations")
    bag_features, attention_weights = sentence_attention(sentence, bag_ids)
    # For its own logits, each sentence is a bag of size 1.
    sentence_features, _ = sentence_attention(sentence, ops.cumsum(ops.ones_like(bag_ids)) - 1)
    outputs = {
        "logits": output_layer(dropout(sentence_features)),
        "bag_logits": output_layer(dropout(bag_features)),
        "weight": attention_weights,
    }
    return keras.Model({"sentence": sentence, "bag": bag_ids}, outputs, name="classifier")
