"""Conventional implementations of the headline model: stock Keras at fixed lengths, and an eager beam search."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from benchmarks.harness.timing import measure_best_seconds
from headline.config import MAX_HEADLINE_WORDS, HeadlineConfig
from headline.inference.export_module import HeadlineExportModule
from headline.modeling.layers import BahdanauAttention
from headline.preprocessing.preprocessor import Preprocessor
from headline.preprocessing.vocabulary import Vocabulary
from pentad.atomic_files import read_json
from pentad.layers.fused_lstm import set_fused_lstm
from pentad.tensor_ops import to_string_tensor

TIMED_BATCH_COUNT = 4


def measure_keras_training_rate(config: HeadlineConfig, vocabulary_size: int, title_length: int) -> float:
    """Returns the articles per second of the paper's network from stock layers, with titles of `title_length`."""
    article_ids = keras.Input((config.maximum_length,), dtype="int32")
    title_ids = keras.Input((title_length,), dtype="int32")
    embedding = layers.Embedding(vocabulary_size, config.vector_dim)
    options = {"dropout": config.input_dropout, "recurrent_dropout": config.recurrent_dropout, "return_sequences": True}
    encoder_states, *final_state = layers.LSTM(config.units, return_state=True, **options)(embedding(article_ids))
    decoder_states = layers.LSTM(config.units, **options)(embedding(title_ids), initial_state=final_state)
    keys = layers.Dense(config.attention_units)(encoder_states)
    context, _ = BahdanauAttention()(decoder_states, keys, encoder_states, article_ids > 0)
    logits = layers.Dense(vocabulary_size)(ops.concatenate([decoder_states, context], axis=-1))
    model = keras.Model([article_ids, title_ids], logits)
    model.compile("rmsprop", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    row_count = TIMED_BATCH_COUNT * config.batch_size
    inputs = [
        np.random.default_rng(0).integers(1, vocabulary_size, (row_count, spec.shape[1])) for spec in model.inputs
    ]
    return row_count / measure_best_seconds(lambda: model.fit(inputs, inputs[1], config.batch_size, verbose=0), 1)


class EagerGenerator:
    """The model, preprocessor and constraints of the run `run_path`, with the decoding loop in Python."""

    def __init__(self, run_path: Path) -> None:
        config = HeadlineConfig(**read_json(run_path / "config.json")["settings"])
        vocabulary = Vocabulary.from_json(read_json(run_path / "vocabulary.json"))
        model = keras.saving.load_model(run_path / "model.keras")
        self._module = HeadlineExportModule(config, Preprocessor(config), vocabulary, model)
        set_fused_lstm(model, True)

    def generate_headlines(self, texts: Sequence[str], batch_size: int) -> list[str]:
        """Returns the best headline of each of `texts`, decoded in batches of `batch_size`."""
        # Outside a `tf.function`, `tf.while_loop` is a Python loop.
        headline_count, max_words = tf.constant(1), tf.constant(MAX_HEADLINE_WORDS)
        headlines: list[str] = []
        for batch in itertools.batched(texts, batch_size, strict=False):
            candidates = self._module.generate_batch(to_string_tensor(batch), headline_count, max_words)[0]
            headlines += map(bytes.decode, candidates.numpy()[:, 0])
        return headlines
