"""The Keras model: token embeddings, one of five networks or a BERT encoder, and a linear output layer.

Everything after the embeddings is a nested functional model, so that attribution can take gradients at its inputs.
The names of layers and inputs are stored in `model.keras`: `reader` is that nested model, `vectors` is its embedding
input, `evidence` is the naive Bayes input, and `labels` is the output layer.
"""

import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from pentad.layers.attention import WordAttention
from pentad.layers.bert_encoder import ENCODER_MODEL_NAME, POOLED_SCALE, PretrainedEncoder, build_frozen_embedding
from pentad.layers.dropout import Dropout
from pentad.layers.lstm import DirectedLSTM, LastStep
from sentiment.config import SentimentConfig
from sentiment.modeling.layers import MaximumPooling, SelfAttention
from sentiment.preprocessing.input_format import FEATURES_PER_TOKEN, PADDING_ID

type Tensor = Any

TEXTCNN_KERNEL_SIZES = (3, 4, 5)


def apply_both_directions(inputs: Tensor, mask: Tensor, units: int) -> list[Tensor]:
    """Returns the forward and the backward `(batch, time, units)` LSTM states of `inputs`, with the padding `mask`."""
    return [DirectedLSTM(units, name == "backward", name=name)(inputs, mask) for name in ("forward", "backward")]


def _apply_bilstm_attention(inputs: Tensor, mask: Tensor, units: int) -> Tensor:
    states = ops.concatenate(apply_both_directions(inputs, mask, units), axis=-1)
    attention_output, _ = WordAttention(name="attention")(states, mask)
    return ops.concatenate([attention_output, MaximumPooling()(states, mask)], axis=-1)


def _apply_attention_bilstm(inputs: Tensor, mask: Tensor, units: int) -> Tensor:
    return _apply_bilstm(SelfAttention(name="attention")(inputs, mask), mask, units)


def _apply_bilstm(inputs: Tensor, mask: Tensor, units: int) -> Tensor:
    forward_states, backward_states = apply_both_directions(inputs, mask, units)
    return ops.concatenate([LastStep()(forward_states, mask), backward_states[:, 0]], axis=-1)


def _apply_lstm(inputs: Tensor, mask: Tensor, units: int) -> Tensor:
    return LastStep()(DirectedLSTM(units, name="forward")(inputs, mask), mask)


def _apply_textcnn(inputs: Tensor, mask: Tensor, units: int) -> Tensor:
    inputs = inputs * ops.cast(mask, "float32")[..., None]
    feature_maps = [
        layers.Conv1D(units, kernel_size, padding="same", activation="relu")(inputs)
        for kernel_size in TEXTCNN_KERNEL_SIZES
    ]
    return MaximumPooling()(ops.concatenate(feature_maps, axis=-1), mask)


# Each maps `(batch, time, dim)` inputs, a `(batch, time)` mask and a unit count to `(batch, pooled_dim)` features.
NETWORKS: dict[str, Callable[[Tensor, Tensor, int], Tensor]] = {
    "bilstm-attention": _apply_bilstm_attention,
    "attention-bilstm": _apply_attention_bilstm,
    "bilstm": _apply_bilstm,
    "lstm": _apply_lstm,
    "textcnn": _apply_textcnn,
}


def _apply_encoder(encoder: PretrainedEncoder, embeddings: Tensor, unigram_evidence: Tensor, mask: Tensor) -> Tensor:
    """Pools the first `encoder.length` tokens. `unigram_evidence` gives the encoder the polarity of emoticons."""
    mask = ops.logical_and(mask, ops.cumsum(ops.cast(mask, "int32"), axis=1) <= encoder.length)
    token_features = ops.concatenate([unigram_evidence, ops.cast(mask, "float32")[..., None]], axis=-1)
    attention_output, _ = WordAttention(name="attention")(ops.tanh(encoder(embeddings, token_features, mask)), mask)
    return POOLED_SCALE * attention_output


def build_model(
    config: SentimentConfig,
    vocabulary_size: int,
    subclass_counts: Sequence[int],
    encoder: PretrainedEncoder | None = None,
    evidence_class_count: int | None = None,
) -> keras.Model:
    """Builds an untrained classifier.

    Args:
        config: The run's settings.
        vocabulary_size: The number of token ids.
        subclass_counts: The number of output units of each label. A label's probability is the sum of theirs.
        encoder: A pretrained encoder that replaces `config.network`, or None.
        evidence_class_count: The number of classes of the evidence, if that is from a model with other subclasses.

    Returns:
        A model with `(batch, labels)` logits as its output. Its inputs are `tokens`, the right-padded
        `(batch, time)` token ids, and `evidence`, the `(batch, time, FEATURES_PER_TOKEN * subclasses)` naive Bayes
        scores of each token's features. Without `config.ngrams`, the last dimension of `evidence` is 0.
    """
    evidence_dim = FEATURES_PER_TOKEN * (evidence_class_count or sum(subclass_counts)) if config.ngrams else 0
    embedding_dim = encoder.width if encoder else config.vector_dim

    def create_inputs() -> dict[str, Tensor]:
        return {
            "tokens": keras.Input((None,), dtype="int32", name="tokens"),
            "evidence": keras.Input((None, evidence_dim), name="evidence"),
        }

    classifier_inputs = {**create_inputs(), "vectors": keras.Input((None, embedding_dim), name="vectors")}
    embeddings = Dropout(config.token_dropout, noise_shape=(None, None, 1))(classifier_inputs["vectors"])
    embeddings = Dropout(config.embedding_dropout, noise_shape=(None, 1, None))(embeddings)
    evidence = Dropout(config.token_dropout)(classifier_inputs["evidence"])
    mask = ops.not_equal(classifier_inputs["tokens"], PADDING_ID)
    if encoder:
        pooled = _apply_encoder(encoder, embeddings, evidence[..., : evidence_dim // FEATURES_PER_TOKEN], mask)
    else:
        pooled = NETWORKS[config.network](ops.concatenate([embeddings, evidence], axis=-1), mask, config.units)
    logits = layers.Dense(sum(subclass_counts), name="labels")(Dropout(config.output_dropout)(pooled))
    if max(subclass_counts) > 1:
        boundaries = itertools.pairwise(itertools.accumulate(subclass_counts, initial=0))
        logits = ops.stack([ops.logsumexp(logits[:, start:end], axis=1) for start, end in boundaries], axis=1)
    classifier = keras.Model(classifier_inputs, logits, name="reader")

    inputs = create_inputs()
    build_embedding = build_frozen_embedding if encoder else layers.Embedding
    embeddings = build_embedding(vocabulary_size, embedding_dim, name="embedding")(inputs["tokens"])
    model_name = ENCODER_MODEL_NAME if encoder else config.network
    return keras.Model(inputs, classifier({**inputs, "vectors": embeddings}), name=model_name)


def build_subclass_model(model: keras.Model) -> keras.Model:
    """Returns a model that shares the weights of `model`, and outputs the logit of each subclass."""
    classifier, inputs = model.get_layer("reader"), model.input
    subclass_classifier = keras.Model(classifier.input, classifier.get_layer("labels").output)
    embeddings = model.get_layer("embedding")(inputs["tokens"])
    return keras.Model(inputs, subclass_classifier({**inputs, "vectors": embeddings}))


def load_model(path: Path) -> keras.Model:
    """Loads the `model.keras` file at `path`. Importing this module registers the custom layers that it contains."""
    return keras.saving.load_model(path)


def copy_weights(source: keras.Model, target: keras.Model) -> None:
    """Assigns the weights of `source` to `target`, which has the same layers. Each is cropped or padded with zeros."""
    for weight, values in zip(target.weights, source.get_weights(), strict=True):
        resized_values = np.zeros(weight.shape, values.dtype)
        common_region = tuple(map(slice, np.minimum(weight.shape, values.shape)))
        resized_values[common_region] = values[common_region]
        weight.assign(resized_values)


def get_embedding_matrix(model: keras.Model) -> keras.Variable:
    """Returns the `(vocabulary_size, embedding_dim)` token embeddings of `model`."""
    return model.get_layer("embedding").embeddings
