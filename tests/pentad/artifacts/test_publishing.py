import json
import shutil

import pytest
import tensorflow as tf

import headline
import kgnas
import re_bgru_2att
import sentiment
from pentad import InputError, NotBetterError
from pentad.artifacts.loading import list_versions
from pentad.artifacts.saved_model import write_saved_model
from tests.support.paths import FIXTURES_DIRECTORY

TEST_ROWS = [{"text": "好", "label": "正面"}, {"text": "很好", "label": "正面"}, {"text": "差", "label": "负面"}]


def save_constant_model(directory, predicted_label, labels=("正面", "负面"), extra_signatures=()):
    """Writes a sentiment model that always predicts `predicted_label`, and returns `directory`."""

    def score_texts(text):
        probabilities = tf.one_hot(tf.fill(tf.shape(text), labels.index(predicted_label)), len(labels))
        return {"probabilities": probabilities, "error": tf.zeros_like(text)}

    function = tf.function(score_texts, [tf.TensorSpec([None], tf.string, "text")], autograph=False)
    signatures = dict.fromkeys(["serving_default", *extra_signatures], function)
    write_saved_model(tf.Module(), signatures, {}, {"task": "sentiment", "labels": labels, "sample": False}, directory)
    return directory


@pytest.fixture
def model_directory(tmp_path):
    return tmp_path / "models"


def test_if_better_publishes_only_higher_score_and_rollback_is_unconditional(model_directory, tmp_path):
    worse_model = save_constant_model(tmp_path / "worse", "负面")
    better_model = save_constant_model(tmp_path / "better", "正面")
    assert sentiment.export(worse_model, model_directory, if_better=TEST_ROWS) == model_directory / "1"
    assert sentiment.export(better_model, model_directory, if_better=iter(TEST_ROWS)) == model_directory / "2"
    for model_path in (worse_model, better_model):
        with pytest.raises(NotBetterError, match=r"does not exceed 0\.6667"):
            sentiment.export(model_path, model_directory, if_better=TEST_ROWS)
    assert sentiment.export(model_directory / "1", model_directory) == model_directory / "3"
    assert sentiment.load(model_directory).evaluate(TEST_ROWS)["accuracy"] == 1 / 3


@pytest.mark.parametrize(
    ("changes", "expected_message"),
    [
        ({"labels": ("正面", "负面", "中性")}, "They have changed: 正面, 负面, 中性"),
        ({"labels": ("负面", "正面")}, "Their order"),
        ({"extra_signatures": ["explain"]}, "added, removed or changed: explain"),
    ],
)
def test_interface_change_requires_allow_changes(model_directory, tmp_path, changes, expected_message):
    changed_model = save_constant_model(tmp_path / "changed", "正面", **changes)
    sentiment.export(save_constant_model(tmp_path / "live", "负面"), model_directory)
    with pytest.raises(InputError, match=expected_message):
        sentiment.export(changed_model, model_directory, if_better=TEST_ROWS)
    version_path = sentiment.export(changed_model, model_directory, if_better=TEST_ROWS, allow_changes=True)
    assert version_path == model_directory / "2"
    with pytest.raises(NotBetterError):
        sentiment.export(model_directory / "1", model_directory, if_better=TEST_ROWS, allow_changes=True)


@pytest.mark.parametrize("corrupt_content", [b"", b"\xff" * 9])
def test_live_version_is_highest_loadable_version(model_directory, tmp_path, corrupt_content):
    model_path = save_constant_model(tmp_path / "model", "正面")
    for _ in range(2):
        version_path = sentiment.export(model_path, model_directory)
    (version_path / "saved_model.pb").write_bytes(corrupt_content)
    with pytest.raises(NotBetterError, match=r"models.1\.$"):
        sentiment.export(model_path, model_directory, if_better=TEST_ROWS)
    shutil.rmtree(model_directory / "1")
    with pytest.raises(InputError, match="No version"):
        sentiment.export(model_path, model_directory, if_better=TEST_ROWS)


def test_command_exits_with_status_3_if_not_better(run_command, model_directory, tmp_path):
    model_path, test_path = save_constant_model(tmp_path / "model", "正面"), tmp_path / "test.csv"
    sentiment.export(model_path, model_directory)
    test_path.write_bytes("说法,label\n好,正面\n".encode("gb18030"))
    arguments = ["sentiment", "export", model_path, "--to", model_directory, "--if-better"]
    process = run_command(*arguments, test_path, "--column", "text=说法", "--encoding", "gb18030", expected_status=3)
    assert process.stdout == ""
    assert list(list_versions(model_directory)) == [1]
    assert "cannot read a pipe" in run_command(*arguments, "-", expected_status=2).stderr


@pytest.mark.parametrize(
    ("task_package", "fixture_name", "metric_name", "test_row"),
    [
        (
            re_bgru_2att,
            "relation-names-format-1",
            "micro_f1",
            {"head": "张三", "tail": "李梅", "text": "张三娶李梅", "relation": "夫妻"},
        ),
        (
            headline,
            "headline-format-1/run",
            "rouge1",
            {"text": "Tambang feri tidak naik tahun depan.", "title": "Tambang feri"},
        ),
        (kgnas, "kgnas-format-1/links", "mrr", {"head": "Yorick Aldervane", "relation": "lives in", "tail": "Hollin"}),
    ],
)
def test_each_task_compares_its_own_metric(model_directory, caplog, task_package, fixture_name, metric_name, test_row):
    with caplog.at_level("INFO", "pentad"):
        version_path = task_package.export(FIXTURES_DIRECTORY / fixture_name, model_directory, if_better=[test_row])
    assert f"{metric_name} on input is" in caplog.text
    assert json.loads((version_path / "assets.extra/pentad.json").read_bytes())["sample"]
