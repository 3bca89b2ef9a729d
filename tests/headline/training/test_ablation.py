import dataclasses
import sys

import keras
import pytest
import tensorflow as tf

import headline
from headline.task import TASK_SPEC
from headline.training import ablation
from headline.training.trainer import HeadlineTrainer
from pentad.atomic_files import read_json
from pentad.data.loading import DataSources
from pentad.training.ablation import AblationOptions
from tests.support.task_suite import interrupt_second_epoch_once

# Keras never uses cuDNN with recurrent dropout, which would make the check of the export vacuous.
TINY_SETTINGS = {"epochs": 2, "recurrent_dropout": 0, "units": 8, "vector_dim": 8, "attention_units": 8, "members": 1}


def trace_keras_lstm():
    """Returns the serialized graph of a stock Keras LSTM."""
    layer = keras.layers.LSTM(2)
    layer.build((None, None, 2))
    function = tf.function(layer).get_concrete_function(tf.TensorSpec((None, None, 2)))
    return function.graph.as_graph_def().SerializeToString()


def test_compare_resumes_and_paper_preset_exports_without_cudnn(sample_rows, tmp_path, monkeypatch):
    monkeypatch.setattr(ablation, "VARIANTS", {"MSAS-ReLU": ablation.VARIANTS["MSAS-ReLU"]})
    monkeypatch.setattr(sys.modules["keras.src.backend.tensorflow.rnn"], "_is_gpu_available", lambda: True)
    assert b"Cudnn" in trace_keras_lstm()
    started_epochs = interrupt_second_epoch_once(HeadlineTrainer, monkeypatch)
    splits = TASK_SPEC.load_splits(DataSources(train=sample_rows[8:], test=sample_rows[:8]))
    options = AblationOptions(output_directory=tmp_path, seed_count=1, settings=TINY_SETTINGS)
    with pytest.raises(KeyboardInterrupt):
        ablation.compare_models(splits, options)
    table = ablation.compare_models(splits, dataclasses.replace(options, resume=True))

    assert started_epochs == [1, 2, 2]
    run_path = tmp_path / "msas-relu-1"
    metrics = read_json(run_path / "metrics.json")["test"]
    assert f"| MSAS-ReLU | {100 * metrics['rouge1']:.1f} |" in table
    assert f"| lead-15 | {100 * metrics['lead']['rouge1']:.1f} |" in table
    assert f"limited to {ablation.DEFAULT_MINUTES} minutes" in table
    assert b"Cudnn" not in (run_path / "saved_model" / "saved_model.pb").read_bytes()
    texts = ["<p>IPOH: Polis menahan tiga lelaki di Taman Zamrud semalam.</p>", ""]
    valid_row, empty_row = headline.load(run_path).predict(texts, max_words=3)
    assert 1 <= len(valid_row["headline"].split()) <= 3
    assert valid_row["review"]  # A barely trained model generates words that are not in the article.
    assert empty_row["headline"] == ""
