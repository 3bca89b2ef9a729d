"""The tagger's Keras model: embeddings, dilated convolutions, and BMES tag logits for each character.

Convolutions have no recurrence, so any number of sentences are packed into one sequence instead of a padded batch.
"""

from typing import Any

import keras
from keras import layers, ops

from pentad.layers.bert_encoder import POOLED_SCALE, PretrainedEncoder, build_frozen_embedding
from pentad.layers.dropout import Dropout
from re_bgru_2att.config import RelationConfig
from re_bgru_2att.modeling.layers import CharacterDropout
from re_bgru_2att.ner.tag_ids import (
    CHARACTER_FEATURE_COUNT,
    PADDING_ID,
    RESERVED_TOKENS,
    SEPARATOR_LENGTH,
    TAG_COUNT,
    WORD_CLASS_COUNT,
    WORD_FEATURE_COUNT,
)

Tensor = Any

DILATIONS = (1, 2, SEPARATOR_LENGTH)
CHARACTER_EMBEDDING_DIM, WORD_CLASS_EMBEDDING_DIM = 64, 8
CHARACTER_DROPOUT, EMBEDDING_DROPOUT, OUTPUT_DROPOUT = 0.1, 0.2, 0.1
# The stored name of the frozen embedding layer that holds `Gazetteer.compute_character_features`.
CHARACTER_FEATURES_LAYER = "hints"


@keras.saving.register_keras_serializable(package="pentad")
class DilatedConvolution(keras.layers.Layer):
    """A dilated 1D convolution with kernel size 3 and a ReLU.

    It is one matrix multiplication, which is faster on a CPU than `Conv1D` with a `dilation_rate`.

    Args:
        dilation: The distance between the kernel's taps.

    Call arguments:
        states: `(batch, time, dim)` inputs.
        padding_mask: `(batch, time)` booleans. The steps where it is false are read as zeros.

    Returns:
        `(batch, time, dim)` outputs.
    """

    def __init__(self, dilation: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dilation = dilation

    def build(self, states_shape: tuple[Any, ...]) -> None:
        state_dim = states_shape[-1]
        self.kernel = self.add_weight(shape=(3 * state_dim, state_dim), initializer="glorot_uniform", name="kernel")
        self.bias = self.add_weight(shape=(state_dim,), initializer="zeros", name="bias")

    def call(self, states: Tensor, padding_mask: Tensor) -> Tensor:
        states = states * ops.cast(padding_mask, states.dtype)[..., None]
        padded = ops.pad(states, [[0, 0], [self.dilation, self.dilation], [0, 0]])
        windows = ops.concatenate([padded[:, : -2 * self.dilation], states, padded[:, 2 * self.dilation :]], axis=-1)
        return ops.relu(ops.matmul(windows, self.kernel) + self.bias)

    def compute_output_shape(self, states_shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return states_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "dilation": self.dilation}


def build_tagger_model(config: RelationConfig, vocabulary_size: int) -> keras.Model:
    """Builds the convolutional tagger.

    Args:
        config: The settings, of which `name_units` is used.
        vocabulary_size: The number of character ids.

    Returns:
        A model from `characters`, `(batch, time)` ids, and `words`, `(batch, time, WORD_FEATURE_COUNT)` gazetteer word
        classes, to `(batch, time, TAG_COUNT)` logits.
    """
    character_ids, word_classes = _create_inputs()
    retained_ids = CharacterDropout(CHARACTER_DROPOUT, reserved=len(RESERVED_TOKENS))(character_ids)
    # Each word feature has its own range of rows in the embedding table.
    word_class_ids = word_classes + WORD_CLASS_COUNT * ops.arange(WORD_FEATURE_COUNT, dtype="int32")
    word_class_embeddings = layers.Embedding(
        WORD_CLASS_COUNT * WORD_FEATURE_COUNT,
        WORD_CLASS_EMBEDDING_DIM,
        name="word_classes",
        embeddings_initializer=keras.initializers.RandomNormal(0, 0.3),
    )(word_class_ids)
    features = [
        Dropout(EMBEDDING_DROPOUT)(
            layers.Embedding(vocabulary_size, CHARACTER_EMBEDDING_DIM, name="vectors")(retained_ids)
        ),
        layers.Embedding(vocabulary_size, CHARACTER_FEATURE_COUNT, trainable=False, name=CHARACTER_FEATURES_LAYER)(
            character_ids
        ),
        layers.Reshape((-1, WORD_FEATURE_COUNT * WORD_CLASS_EMBEDDING_DIM))(word_class_embeddings),
    ]
    states = layers.Dense(config.name_units, name="projection")(ops.concatenate(features, axis=-1))
    padding_mask = ops.not_equal(character_ids, PADDING_ID)
    for dilation in DILATIONS:
        states = states + DilatedConvolution(dilation)(states, padding_mask)
    logits = layers.Dense(TAG_COUNT, name="tags")(Dropout(OUTPUT_DROPOUT)(states))
    return keras.Model({"characters": character_ids, "words": word_classes}, logits, name="tagger")


def build_teacher_model(encoder: PretrainedEncoder, character_embeddings: Any) -> keras.Model:
    """Builds a tagger with the same inputs and outputs as `build_tagger_model` on a pretrained encoder.

    Args:
        encoder: The pretrained encoder layer.
        character_embeddings: The encoder's `(vocabulary_size, hidden_dim)` embeddings, which stay frozen.
    """
    character_ids, word_classes = _create_inputs()
    embedding = build_frozen_embedding(*character_embeddings.shape)
    embedding.set_weights([character_embeddings])
    states = encoder(
        embedding(character_ids), ops.cast(word_classes > 0, "float32"), ops.not_equal(character_ids, PADDING_ID)
    )
    logits = layers.Dense(TAG_COUNT, name="tags")(POOLED_SCALE * states)
    return keras.Model({"characters": character_ids, "words": word_classes}, logits, name="teacher")


def _create_inputs() -> tuple[Tensor, Tensor]:
    character_ids = keras.Input((None,), dtype="int32", name="characters")
    return character_ids, keras.Input((None, WORD_FEATURE_COUNT), dtype="int32", name="words")
