import importlib

import keras
import pytest
import tensorflow as tf

import sentiment
from pentad.tensor_ops import to_string_tensor
from tests.support.task_suite import run_standalone_export

TEXT = "这家店绝绝子，太开心了[哈哈]"


def assert_outputs_match(outputs, expected_rows):
    assert outputs["predicted"] == [row["predicted"] or "" for row in expected_rows]
    assert outputs["probability"] == pytest.approx([row["probability"] or 0 for row in expected_rows], abs=1e-5)
    assert outputs["error"] == [row.get("error", "") for row in expected_rows]


def get_token_strings(explain_outputs):
    """Returns the tokens of `TEXT` from the flattened outputs for a batch whose other texts are empty."""
    offsets = zip(explain_outputs["starts"], explain_outputs["ends"], strict=True)
    return [TEXT[start:end] for start, end in offsets if start >= 0]


def is_keras_lstm_traced_with_cudnn():
    lstm = keras.layers.LSTM(2)
    lstm.build((None, None, 2))
    graph = tf.function(lstm, autograph=False).get_concrete_function(tf.TensorSpec((None, None, 2))).graph
    return b"Cudnn" in graph.as_graph_def().SerializeToString()


def test_native_loader_runs_every_signature(trained_run, predictor, run_native_loader):
    outputs = run_native_loader(trained_run, text=[TEXT, ""])
    for signature_name in ("serving_default", "explain"):
        assert_outputs_match(outputs[signature_name], predictor.predict([TEXT, ""]))
    assert get_token_strings(outputs["explain"])[-2:] == ["了", "[哈哈]"]
    assert outputs["aspects"]["clause_ends"] == [6, len(TEXT), -1, -1]


def test_explain_signature_accepts_empty_batch(predictor):
    assert predictor.call_signature("explain", text=to_string_tensor([]))["weights"].size == 0


def test_paper_preset_export_embeds_user_dictionary_and_avoids_cudnn(
    sample_rows, tmp_path, monkeypatch, run_native_loader
):
    dictionary_path, run_path = tmp_path / "words.txt", tmp_path / "run"
    dictionary_path.write_bytes("绝绝子\t500\n".encode("utf-8-sig"))
    numeric_labels = {"正面": 1, "负面": "0", "中性": "1.0"}
    rows = [{"text": row["text"], "label": numeric_labels[row["label"]]} for row in sample_rows[:-1]]
    rows[0]["label"] = "1"
    # A dotted path would resolve to the function `rnn`, which shadows this module.
    keras_rnn_module = importlib.import_module("keras.src.backend.tensorflow.rnn")
    monkeypatch.setattr(keras_rnn_module, "_is_gpu_available", lambda: True)
    assert is_keras_lstm_traced_with_cudnn()

    predictor = sentiment.fit(
        rows, out=run_path, preset="paper", user_dictionary=str(dictionary_path), epochs=2, units=8, vector_dim=8
    )
    assert predictor.labels == ["1", "0"]
    assert b"Cudnn" not in (run_path / "saved_model" / "saved_model.pb").read_bytes()

    dictionary_path.unlink()
    expected_rows = predictor.predict([TEXT, ""])
    standalone_rows = run_standalone_export(run_path / "saved_model", [{"text": TEXT}, {"text": ""}])
    assert_outputs_match({name: [row[name] for row in standalone_rows] for name in standalone_rows[0]}, expected_rows)
    explain_outputs = run_native_loader(run_path, text=[TEXT, ""])["explain"]
    assert_outputs_match(explain_outputs, expected_rows)
    assert "绝绝子" in get_token_strings(explain_outputs)
