"""The document model: character states, an alias linker, and the paper's BiGRU with two levels of attention.

It consists of separate functional models, because the inputs of each depend on decisions made from the previous one.
Every `name=` here is part of the stored format.
"""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from pentad.layers.attention import SentenceAttention, WordAttention
from pentad.layers.bert_encoder import PretrainedEncoder, build_frozen_embedding
from pentad.layers.dropout import Dropout
from re_bgru_2att.config import RelationConfig
from re_bgru_2att.extraction.feature_sizes import (
    ANTECEDENT_COUNT,
    LINK_FEATURE_COUNT,
    MARKER_COUNT,
    PAIR_FEATURE_COUNT,
    STRIDE,
    WINDOW_LENGTH,
)
from re_bgru_2att.modeling.gru import BidirectionalGRU
from re_bgru_2att.modeling.layers import CharacterDropout
from re_bgru_2att.ner.model import DILATIONS, DilatedConvolution
from re_bgru_2att.ner.tag_ids import RESERVED_TOKENS, TAG_COUNT

Tensor = Any

PRETRAINED_MODEL, CHARACTER_MODEL, LINK_MODEL, RELATION_MODEL = "pretrained", "characters", "links", "relations"
EMBEDDING_LAYER, NORMALIZATION_LAYER = "embeddings", "normalization"
MARKER_DIM, LINK_DIM = 16, 64
# Scales the pretrained states, which are too many for the learning rate that suits the other layers.
PRETRAINED_SCALE = 0.5
FEATURE_SCALE, WINDOW_SCALE = 2.0, 0.5
# The initial logit of no relation, which most pairs have.
NO_RELATION_BIAS = 4.0
# The dropout rates of the input vectors and of whole characters, as fractions of `document_dropout`.
INPUT_DROPOUT_FRACTION, CHARACTER_DROPOUT_FRACTION = 0.75, 0.25


def build_pretrained_model(encoder: PretrainedEncoder, embeddings: np.ndarray) -> keras.Model:
    """Returns a frozen model from `(batch, time)` character ids and their mask to `(batch, time, width)` states.

    Args:
        encoder: The pretrained blocks.
        embeddings: The `(vocabulary_size, width)` pretrained embeddings of the characters.
    """
    character_ids, mask = keras.Input((None,), dtype="int32"), keras.Input((None,), dtype="bool")
    embedding = build_frozen_embedding(*embeddings.shape)
    embedding.set_weights([embeddings])
    vectors = embedding(character_ids)
    return keras.Model([character_ids, mask], encoder(vectors, vectors[..., :1], mask), name=PRETRAINED_MODEL)


def build_document_model(
    config: RelationConfig, vocabulary_size: int, relation_count: int, pretrained_model: keras.Model | None
) -> keras.Model:
    """Returns one model that contains the others, which `get_layer` returns by name.

    Args:
        config: The sizes.
        vocabulary_size: The number of character ids.
        relation_count: The number of relations, excluding the no-relation class.
        pretrained_model: The result of `build_pretrained_model`, or None to learn character embeddings.
    """
    pretrained_dim = pretrained_model.output.shape[-1] if pretrained_model else None
    models = [
        _build_character_model(config, vocabulary_size, pretrained_dim),
        _build_link_model(config),
        _build_relation_model(config, relation_count),
        *([pretrained_model] if pretrained_model else []),
    ]
    inputs = {model.name: keras.tree.map_structure(_copy_input, model.input) for model in models}
    outputs = [model(inputs[model.name]) for model in models]
    return keras.Model(keras.tree.flatten(inputs), keras.tree.flatten(outputs), name="documents")


def _copy_input(tensor: Tensor) -> Tensor:
    return keras.Input(batch_shape=tensor.shape, dtype=tensor.dtype)


def _build_character_model(config: RelationConfig, vocabulary_size: int, pretrained_dim: int | None) -> keras.Model:
    """Maps pretrained states or character ids, and their mask, to three `(batch, time, ...)` outputs.

    They are the states, the logit that the next character continues a relation word, and the logits of the name tags.
    Only a model with pretrained states learns the tags; otherwise the name tagger, with its gazetteer, is better.
    """
    mask, rate = keras.Input((None,), dtype="bool"), config.document_dropout
    if pretrained_dim:
        inputs = keras.Input((None, pretrained_dim))
        states = Dropout(INPUT_DROPOUT_FRACTION * rate)(layers.Normalization(name=NORMALIZATION_LAYER)(inputs))
        states = layers.Dense(config.document_dim)(PRETRAINED_SCALE * states)
    else:
        inputs = keras.Input((None,), dtype="int32")
        character_ids = CharacterDropout(CHARACTER_DROPOUT_FRACTION * rate, reserved=len(RESERVED_TOKENS))(inputs)
        embedding = layers.Embedding(vocabulary_size, config.document_dim, name=EMBEDDING_LAYER)
        states = Dropout(INPUT_DROPOUT_FRACTION * rate)(embedding(character_ids))
    for dilation in DILATIONS:
        states = states + Dropout(config.document_dropout)(DilatedConvolution(dilation)(states, mask))
    states = layers.LayerNormalization()(states)
    outputs = [states, layers.Dense(1, name="word_joins")(states), layers.Dense(TAG_COUNT, name="tags")(states)]
    return keras.Model([inputs, mask], outputs, name=CHARACTER_MODEL)


def _build_link_model(config: RelationConfig) -> keras.Model:
    """Maps `LinkCandidates.build_inputs` to `(names, ANTECEDENT_COUNT)` logits, relative to having no antecedent."""
    inputs = {
        "mentions": keras.Input((2 * config.document_dim,), name="mentions"),
        "anaphors": keras.Input((), dtype="int32", name="anaphors"),
        "antecedents": keras.Input((ANTECEDENT_COUNT,), dtype="int32", name="antecedents"),
        "features": keras.Input((ANTECEDENT_COUNT, LINK_FEATURE_COUNT), name="features"),
    }
    mentions = Dropout(config.document_dropout)(inputs["mentions"])
    anaphors, antecedents = (
        ops.take(layers.Dense(LINK_DIM)(mentions), inputs[key], axis=0) for key in ("anaphors", "antecedents")
    )
    hidden = ops.relu(ops.expand_dims(anaphors, 1) + antecedents + layers.Dense(LINK_DIM)(inputs["features"]))
    hidden = layers.Dense(LINK_DIM, "relu")(ops.concatenate([hidden, inputs["features"]], axis=-1))
    return keras.Model(inputs, ops.squeeze(layers.Dense(1)(hidden), -1), name=LINK_MODEL)


def _build_relation_model(config: RelationConfig, relation_count: int) -> keras.Model:
    """Maps `Passages.build_inputs` to outputs with one row for each mention pair.

    The BiGRU reads a passage once for each of its people, whose mentions are marked. Its state at another name
    therefore says how that name relates to the marked person, also through a pronoun or an omitted subject.

    A step of the BiGRU is `STRIDE` characters.

    The outputs are the `logits` of no relation, of each relation with the marked person as the head, and of each with
    that person as the tail; the sentence attention `weight` among the mention pairs of the same two people; and the
    word `attention` over the window.
    """
    units = config.document_units
    inputs = {
        "states": keras.Input((config.document_dim,), name="states"),
        "slots": keras.Input((None, STRIDE), dtype="int32", name="slots"),
        "markers": keras.Input((None, STRIDE), dtype="int32", name="markers"),
        "first_steps": keras.Input((4,), dtype="int32", name="first_steps"),
        "last_steps": keras.Input((4,), dtype="int32", name="last_steps"),
        "mention_slots": keras.Input((4,), dtype="int32", name="mention_slots"),
        "features": keras.Input((PAIR_FEATURE_COUNT,), name="features"),
        "window_steps": keras.Input((WINDOW_LENGTH,), dtype="int32", name="window_steps"),
        "window_slots": keras.Input((WINDOW_LENGTH,), dtype="int32", name="window_slots"),
        "window_mask": keras.Input((WINDOW_LENGTH,), dtype="bool", name="window_mask"),
        "bag": keras.Input((), dtype="int32", name="bag"),
    }

    def gather_steps(sequences: Tensor, key: str) -> Tensor:
        return ops.take(ops.reshape(sequences, (-1, sequences.shape[-1])), inputs[key], axis=0)

    def project_states(dim: int, key: str) -> Tensor:
        return ops.take(layers.Dense(dim)(inputs["states"]), inputs[key], axis=0)

    initializer = keras.initializers.RandomNormal(0, 1)
    markers = layers.Embedding(MARKER_COUNT, MARKER_DIM, initializer, name="marker_embeddings")(inputs["markers"])
    steps = [ops.mean(project_states(units, "slots"), axis=2), layers.Reshape((-1, STRIDE * MARKER_DIM))(markers)]
    forward, backward = BidirectionalGRU(units, name="bigru")(
        ops.concatenate(steps, axis=-1), ops.greater(inputs["markers"][..., 0], 0)
    )
    mention_states = [
        gather_steps(forward, "first_steps"),
        gather_steps(backward, "last_steps"),
        project_states(units, "mention_slots"),
    ]
    mention_states = Dropout(config.document_dropout)(layers.Flatten()(ops.concatenate(mention_states, axis=-1)))
    features = FEATURE_SCALE * inputs["features"]
    pair = layers.Dense(2 * units, "relu")(ops.concatenate([mention_states, features], axis=-1))

    window = gather_steps(layers.Dense(units)(ops.concatenate([forward, backward], axis=-1)), "window_steps")
    window += project_states(units, "window_slots") + ops.expand_dims(layers.Dense(units)(pair), 1)
    context, attention = WordAttention(name="word_attention")(
        OffsetEmbedding()(WINDOW_SCALE * window), inputs["window_mask"]
    )

    # The side of the target on which the relation word stands helps to determine the direction.
    sentence = ops.concatenate([pair, context, attention, features], axis=-1)
    sentence = Dropout(config.document_dropout)(
        ops.concatenate([layers.Dense(3 * units, "relu")(sentence), context], axis=-1)
    )
    _, weight = SentenceAttention(name="sentence_attention")(sentence, inputs["bag"])
    output_layer = layers.Dense(1 + 2 * relation_count, name="classes")
    logits = output_layer(sentence)
    output_layer.bias.assign(NO_RELATION_BIAS * np.eye(output_layer.units)[0])
    return keras.Model(inputs, {"logits": logits, "weight": weight, "attention": attention}, name=RELATION_MODEL)


@keras.saving.register_keras_serializable(package="pentad")
class OffsetEmbedding(keras.layers.Layer):
    """Adds a learned vector for each offset to `(batch, offsets, dim)` windows."""

    def build(self, windows_shape: tuple[Any, ...]) -> None:
        self.embeddings = self.add_weight(shape=windows_shape[1:], initializer="zeros", name="embeddings")

    def call(self, windows: Tensor) -> Tensor:
        return windows + self.embeddings
