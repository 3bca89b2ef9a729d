import json
import subprocess
import sys

import pytest
import tensorflow as tf

import re_bgru_2att
from pentad import InputError
from pentad.artifacts.run_directory import RunDirectory
from pentad.artifacts.warmup import read_warmup_requests
from re_bgru_2att.inference.export_module import RelationExportModule
from tests.support.paths import FIXTURES_DIRECTORY

TEXTS = ["张三的妻子是李梅。", "李梅和张三都来了。", "没有人名。"]
ROWS = [{"head": "张三", "tail": "李梅", "text": text} for text in TEXTS]

# Runs three signatures in a process that cannot import this project or Keras.
STANDALONE_SCRIPT = """
import json, sys
sys.modules.update(dict.fromkeys(["pentad", "re_bgru_2att", "keras"]))
import tensorflow as tf
model, texts = tf.saved_model.load(sys.argv[1]), json.loads(sys.argv[2])
make_names = lambda count: {"head": tf.constant(["张三"] * count), "tail": tf.constant(["李梅"] * count)}
rows = model.signatures["serving_default"](text=tf.constant(texts), **make_names(3))
bags = model.signatures["bags"](text=tf.constant([["", *texts], [""] * 4]), **make_names(2))
triples = model.signatures["extract"](text=tf.constant(texts))
results = [{name: tensor.numpy().tolist() for name, tensor in outputs.items()} for outputs in (rows, bags, triples)]
print(json.dumps(results, default=bytes.decode))
"""


def assert_signatures_match_predictor(saved_model_path, predictor, tolerance):
    command = [sys.executable, "-c", STANDALONE_SCRIPT, saved_model_path, json.dumps(TEXTS)]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    rows, bags, triples = json.loads(process.stdout)

    expected_rows = predictor.predict(ROWS)
    assert rows["predicted"] == [row["predicted"] or "" for row in expected_rows]
    assert rows["probability"] == pytest.approx([row["probability"] or 0 for row in expected_rows], abs=tolerance)
    assert rows["error"] == ["", "", "head 张三 is not in the text"]

    (expected_bag,) = predictor.predict(ROWS, bags=True)
    assert (bags["predicted"], bags["error"]) == ([expected_bag["predicted"], ""], ["", "the text is empty"])
    assert bags["probability"] == pytest.approx([expected_bag["probability"], 0], abs=tolerance)
    expected_weights = [0, *(sentence["weight"] for sentence in expected_bag["sentences"])]
    assert bags["weights"][0] == pytest.approx(expected_weights, abs=tolerance)

    (triple,) = predictor.extract(TEXTS)
    assert triples.pop("probability") == pytest.approx([triple["probability"]], abs=tolerance)
    evidence = triple["evidence"][0]
    expected_triple = {**triple, **evidence, "evidence": evidence["text"], "document": TEXTS.index(evidence["text"])}
    assert triples == {name: [expected_triple[name]] for name in triples}


def test_bags_and_extract_signatures_run_without_pentad(trained_run, predictor, tmp_path):
    (tmp_path / "007").mkdir()
    version_path = re_bgru_2att.export(trained_run, tmp_path)
    assert version_path == tmp_path / "8"
    assert_signatures_match_predictor(version_path, predictor, 1e-5)
    assert re_bgru_2att.load(tmp_path).predict(ROWS) == predictor.predict(ROWS)


def test_native_loader_runs_every_signature(trained_run, predictor, run_native_loader):
    entities = {"head": ["张三"] * 3, "tail": ["李梅"] * 3, "head_start": [-1] * 3, "tail_start": [-1] * 3}
    outputs, expected = run_native_loader(trained_run, text=TEXTS, **entities), predictor.predict(ROWS)
    assert outputs["offsets"] == outputs["serving_default"]
    assert outputs["offsets"]["probability"] == pytest.approx([row["probability"] or 0 for row in expected], abs=1e-5)
    assert outputs["bags"]["predicted"][0] == expected[0]["predicted"]
    assert outputs["extract"]["predicted"] == [triple["predicted"] for triple in predictor.extract(TEXTS)]
    assert predictor.card["joint_signatures"] == ["extract"]


@pytest.fixture(scope="module")
def saved_model(trained_run):
    return tf.saved_model.load(str(trained_run / "saved_model"))


def test_every_signature_has_valid_warmup_request(trained_run, saved_model):
    signature_names = set()
    for signature_name, inputs in read_warmup_requests(trained_run / "saved_model"):
        outputs = saved_model.signatures[signature_name](**{name: tf.constant(array) for name, array in inputs.items()})
        assert outputs["predicted"].numpy().tolist() == ["夫妻".encode()]
        signature_names.add(signature_name)
    assert signature_names == set(saved_model.signatures)


def test_extract_signature_accepts_scalar_text(saved_model):
    assert saved_model.signatures["extract"](text=tf.constant(TEXTS[0]))["head"].numpy().tolist() == ["张三".encode()]


@pytest.mark.parametrize(("signature_name", "text"), [("serving_default", ["张三"]), ("bags", [["张三"]])])
def test_signature_rejects_inputs_of_different_lengths(saved_model, signature_name, text):
    inputs = {"head": tf.constant(["张三"] * 2), "tail": tf.constant(["张三"]), "text": tf.constant(text)}
    with pytest.raises(tf.errors.InvalidArgumentError, match="one item for each row"):
        saved_model.signatures[signature_name](**inputs)


@pytest.mark.parametrize("use_cudnn", [False, True])
def test_export_on_gpu_host_contains_cudnn_op_only_if_requested(trained_run, monkeypatch, use_cudnn, tmp_path):
    monkeypatch.setattr(sys.modules["keras.src.backend.tensorflow.rnn"], "_is_gpu_available", lambda: True)
    RelationExportModule.from_run(RunDirectory(trained_run), use_cudnn).save(tmp_path, {})
    assert (b"CudnnRNNV3" in (tmp_path / "saved_model.pb").read_bytes()) == use_cudnn


def test_run_without_document_model_is_not_rebuilt_without_extract():
    with pytest.raises(InputError, match="Export it without --cudnn"):
        RelationExportModule.from_run(RunDirectory(FIXTURES_DIRECTORY / "relation-names-format-1"))


@pytest.mark.skipif(bool(tf.config.list_physical_devices("GPU")), reason="a GPU is present")
def test_gpu_options_fail_without_gpu(trained_run, tmp_path):
    with pytest.raises(InputError, match="--cudnn requires a GPU"):
        re_bgru_2att.export(trained_run, tmp_path, cudnn=True)
    with pytest.raises(InputError, match="found no GPU"):
        re_bgru_2att.fit(out=tmp_path, device="gpu")


@pytest.mark.gpu
def test_portable_and_cudnn_exports_match_gpu_predictor(tmp_path, monkeypatch):
    predictor = re_bgru_2att.fit(out=tmp_path / "run", device="gpu", epochs=8)
    assert predictor.predict(ROWS)[0]["predicted"] == "夫妻"
    portable_path = re_bgru_2att.export(tmp_path / "run", tmp_path / "models")
    cudnn_path = re_bgru_2att.export(tmp_path / "run", tmp_path / "models", cudnn=True)
    assert b"CudnnRNNV3" in (cudnn_path / "saved_model.pb").read_bytes()
    for version_path in (portable_path, cudnn_path):
        assert_signatures_match_predictor(version_path, predictor, 1e-2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert_signatures_match_predictor(portable_path, predictor, 1e-2)
