"""The encoder-decoder, built from named Keras submodels so that the beam search can run it one step at a time.

The submodels exchange dicts of tensors. Their keys are stored in `model.keras`; * marks those of copying models only.

Model inputs:
    ids: `(batch, length, forms)` ids of each source token and of its headline forms.
    traits*: `(batch, length, TOKEN_FEATURE_COUNT)` categorical token features.
    syllables*: `(batch, length, SYLLABLES_PER_TOKEN)` syllable hash buckets.
    last: `(batch, steps)` id of the previous output token.
    room*: `(batch, steps)` remaining word budget.
    focus*: `(batch, steps, length)` alignment of the last copied token.
    relations*: `(batch, steps, length, RELATIVE_FEATURE_COUNT)` position features relative to that alignment.

Encoder outputs, which are called the memory:
    states: `(batch, length, dim)` encoder states.
    mask: `(batch, length)`, false at padding.
    keys: `(batch, length, attention_units)` attention keys.
    start: `(batch, units)` initial decoder state.
    forms*: `(batch, length, forms)` score of each headline form.
    wanted*: `(batch, length)` content selection logits: whether each source token occurs in the title.

Other tensors:
    vectors: `(batch, length or steps, vector_dim)` token embeddings.
    hidden: `(batch, steps, units)` decoder states.
    logits: `(batch, steps, candidates)`: the generated tokens, then* each form of each source position.
    scores: `(batch, steps, length)` attention scores before the softmax.
"""

from typing import Any, NamedTuple

import keras
from keras import layers, ops

from headline.config import UNLIMITED_WORD_BUDGET, HeadlineConfig
from headline.malay.morphology import FORM_COUNT
from headline.modeling.layers import BahdanauAttention, CopyScores, TokenDropout
from headline.preprocessing.token_ids import (
    PADDING_ID,
    RELATIVE_FEATURE_COUNT,
    SYLLABLE_BUCKET_COUNT,
    SYLLABLES_PER_TOKEN,
    TOKEN_FEATURE_CARDINALITY,
    TOKEN_FEATURE_COUNT,
)
from pentad.layers.attention import MASKED_SCORE
from pentad.layers.dropout import Dropout
from pentad.layers.lstm import DirectedLSTM, LastStep

type Tensors = dict[str, Any]

FEATURE_EMBEDDING_DIM = 32
# Only the most frequent tokens have their own trainable offset to the frozen embedding; all others share the last.
FINE_TUNED_TOKEN_COUNT = 3000
# The stored layer name of each field of `EnsembleMember`, before the suffix `_INDEX`.
_STORED_LAYER_NAMES = ("embedder", "encoder", "feeder", "decoder", "writer")


class EnsembleMember(NamedTuple):
    """The submodels of one encoder-decoder.

    Attributes:
        embedder: Embeds token ids, for both the encoder and the decoder.
        encoder: Computes the memory.
        decoder_prenet: Computes the decoder's input from the previous token.
        decoder: The decoder LSTM.
        output_head: Applies attention to the decoder's state, and computes the logits of the next token.
    """

    embedder: keras.Model
    encoder: keras.Model
    decoder_prenet: keras.Model
    decoder: DirectedLSTM
    output_head: keras.Model

    def encode_source(self, inputs: Tensors) -> Tensors:
        """Returns the memory for the model `inputs`."""
        return call_model(self.encoder, inputs, {"vectors": self.embedder(inputs["ids"][:, :, 0])})

    def compute_decoder_inputs(self, inputs: Tensors, memory: Tensors) -> Any:
        """Returns the `(batch, steps, dim)` input of the decoder LSTM for the model `inputs` and the `memory`."""
        return call_model(self.decoder_prenet, inputs, memory, {"vectors": self.embedder(inputs["last"])})


def get_members(model: keras.Model) -> list[EnsembleMember]:
    """Returns the ensemble members of a `model` from `build_model`."""
    return [
        EnsembleMember(*(model.get_layer(f"{name}_{index}") for name in _STORED_LAYER_NAMES))
        for index in range(len(model.output))
    ]


def get_token_embeddings(model: keras.Model) -> list[keras.Variable]:
    """Returns the `(vocabulary_size, vector_dim)` embedding matrix of each member of `model`."""
    return [member.embedder.get_layer("tokens").embeddings for member in get_members(model)]


def call_model(model: keras.Model, *tensor_dicts: Tensors) -> Any:
    """Calls the model or submodel `model` on those tensors in `tensor_dicts` that are among its inputs."""
    inputs = {name: tensor for tensors in tensor_dicts for name, tensor in tensors.items() if name in model.input}
    return model(inputs)


def build_model(config: HeadlineConfig, vocabulary_size: int, generated_count: int) -> keras.Model:
    """Builds the ensemble for teacher forcing.

    Args:
        config: The settings.
        vocabulary_size: The number of token ids.
        generated_count: The number of leading tokens that have a logit without being copied.

    Returns:
        A model whose output `member_INDEX` is a dict of `logits`, `scores` and, with copying, `wanted`.
    """
    inputs = _create_inputs(config)
    outputs = {}
    for index in range(config.members):
        # No layer is shared between submodels, because Keras cannot reload such a model.
        encoder = _build_encoder(config, vocabulary_size, f"encoder_{index}")
        member = EnsembleMember(
            _build_embedder(config, vocabulary_size, f"embedder_{index}"),
            encoder,
            _build_decoder_prenet(config, encoder.output, f"feeder_{index}"),
            _build_lstm(config, name=f"decoder_{index}"),
            _build_output_head(config, generated_count, encoder.output, f"writer_{index}"),
        )
        memory = member.encode_source(inputs)
        target_mask = ops.not_equal(inputs["last"], PADDING_ID)
        hidden = member.decoder(member.compute_decoder_inputs(inputs, memory), target_mask, start=memory["start"])
        head_outputs = call_model(member.output_head, inputs, memory, {"hidden": hidden})
        outputs[f"member_{index}"] = head_outputs | ({"wanted": memory["wanted"]} if config.copying else {})
    return keras.Model(inputs, outputs)


def _create_inputs(config: HeadlineConfig, *names: str) -> Tensors:
    """Returns the model inputs that are in `names` and that `config` uses; without `names`, all that it uses."""
    shapes: dict[str, tuple[Any, ...]] = {"ids": (None, FORM_COUNT if config.copying else 1), "last": (None,)}
    if config.copying:
        shapes |= {"traits": (None, TOKEN_FEATURE_COUNT), "syllables": (None, SYLLABLES_PER_TOKEN), "room": (None,)}
        shapes |= {"focus": (None, None), "relations": (None, None, RELATIVE_FEATURE_COUNT)}
    return {
        name: keras.Input(shape, dtype="float32" if name in ("focus", "relations") else "int32", name=name)
        for name, shape in shapes.items()
        if name in names or not names
    }


def _create_inputs_like(tensors: Tensors, *names: str) -> Tensors:
    return {
        name: keras.Input(tensor.shape[1:], dtype=tensor.dtype, name=name)
        for name, tensor in tensors.items()
        if name in names
    }


def _build_lstm(config: HeadlineConfig, backwards: bool = False, name: str | None = None) -> DirectedLSTM:
    return DirectedLSTM(config.units, backwards, config.input_dropout, config.recurrent_dropout, name=name)


def _build_embedder(config: HeadlineConfig, vocabulary_size: int, name: str) -> keras.Model:
    ids = keras.Input((None,), dtype="int32")
    noisy_ids = TokenDropout(config.token_dropout)(ids)
    token_embedding = layers.Embedding(vocabulary_size, config.vector_dim, trainable=not config.copying, name="tokens")
    embeddings = token_embedding(noisy_ids)
    if config.copying:
        offset_embedding = layers.Embedding(FINE_TUNED_TOKEN_COUNT, config.vector_dim, embeddings_initializer="zeros")
        embeddings += offset_embedding(ops.minimum(noisy_ids, FINE_TUNED_TOKEN_COUNT - 1))
    return keras.Model(ids, embeddings, name=name)


def _build_encoder(config: HeadlineConfig, vocabulary_size: int, name: str) -> keras.Model:
    inputs = _create_inputs(config, "ids", "traits", "syllables")
    inputs["vectors"] = embeddings = keras.Input((None, config.vector_dim), name="vectors")
    mask = ops.not_equal(inputs["ids"][:, :, 0], PADDING_ID)
    if config.copying:
        initializer = keras.initializers.RandomNormal(0, 0.15)
        feature_value_count = TOKEN_FEATURE_COUNT * TOKEN_FEATURE_CARDINALITY
        features = layers.Embedding(feature_value_count, FEATURE_EMBEDDING_DIM, initializer)(inputs["traits"])
        syllables = layers.Embedding(SYLLABLE_BUCKET_COUNT, FEATURE_EMBEDDING_DIM)(inputs["syllables"])
        embeddings = ops.concatenate([embeddings, ops.sum(features, axis=2), ops.sum(syllables, axis=2)], axis=-1)
    embeddings = Dropout(config.dropout)(embeddings)
    directions = (False, True) if config.bidirectional else (False,)
    lstm_outputs = [_build_lstm(config, backwards)(embeddings, mask) for backwards in directions]
    states = ops.concatenate(lstm_outputs, axis=-1)
    final_states = [LastStep()(lstm_outputs[0], mask), *(backward[:, 0] for backward in lstm_outputs[1:])]
    final_state = ops.concatenate(final_states, axis=-1)
    states = Dropout(config.dropout)(states)
    memory = {
        "states": states,
        "mask": mask,
        "keys": layers.Dense(config.attention_units)(states),
        "start": layers.Dense(config.units, "tanh")(final_state),
    }
    if config.copying:
        form_biases = layers.Embedding(vocabulary_size, 1, embeddings_initializer="zeros")(inputs["ids"])[..., 0]
        missing_form_scores = ops.where(ops.equal(inputs["ids"], PADDING_ID), MASKED_SCORE, 0.0)
        memory["forms"] = layers.Dense(FORM_COUNT)(states) + form_biases + missing_form_scores
        memory["wanted"] = layers.Dense(1)(states)[..., 0]
    return keras.Model(inputs, memory, name=name)


def _build_decoder_prenet(config: HeadlineConfig, memory: Tensors, name: str) -> keras.Model:
    inputs = _create_inputs(config, "room", "focus") | (_create_inputs_like(memory, "states") if config.copying else {})
    inputs["vectors"] = embeddings = keras.Input((None, config.vector_dim), name="vectors")
    if config.copying:
        budget_embeddings = layers.Embedding(UNLIMITED_WORD_BUDGET + 1, FEATURE_EMBEDDING_DIM)(inputs["room"])
        aligned_states = ops.matmul(inputs["focus"], inputs["states"])
        embeddings = ops.concatenate([embeddings, budget_embeddings, aligned_states], axis=-1)
    return keras.Model(inputs, Dropout(config.dropout)(embeddings), name=name)


def _build_output_head(config: HeadlineConfig, generated_count: int, memory: Tensors, name: str) -> keras.Model:
    inputs = _create_inputs(config, "relations") | _create_inputs_like(memory, "keys", "states", "mask", "forms")
    inputs["hidden"] = hidden = keras.Input((None, config.units), name="hidden")
    context, scores = BahdanauAttention(config.activation, name="attention")(
        hidden, inputs["keys"], inputs["states"], inputs["mask"], inputs.get("relations")
    )
    attentional_state = ops.concatenate([hidden, context], axis=-1)
    if config.copying:
        attentional_state = layers.Dense(config.units, "relu")(attentional_state)
    logits = layers.Dense(generated_count)(attentional_state)
    if config.copying:
        copy_logits = CopyScores()(scores, inputs["forms"], layers.Dense(FORM_COUNT)(attentional_state))
        logits = ops.concatenate([logits, copy_logits], axis=-1)
    return keras.Model(inputs, {"logits": logits, "scores": scores}, name=name)
