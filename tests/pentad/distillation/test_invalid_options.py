import os
import sys

import pytest

import re_bgru_2att
import sentiment
from pentad import InputError


@pytest.fixture
def get_fit_error(tmp_path):
    """Returns a function that gives the message of a `fit` that must fail before it creates its run directory."""

    def fit_and_get_error(package, **options):
        with pytest.raises(InputError) as error_info:
            package.fit(out=tmp_path / "run", **options)
        assert not (tmp_path / "run").exists()
        return str(error_info.value)

    return fit_and_get_error


@pytest.mark.parametrize("package", [re_bgru_2att, sentiment])
def test_fit_rejects_invalid_teacher_options(package, get_fit_error, tiny_bert_path, monkeypatch):
    assert "Add --teacher" in get_fit_error(package, encoder=True)
    assert "hf://" in get_fit_error(package, teacher="google-bert/bert-base-chinese")
    assert "--preset paper" in get_fit_error(package, teacher=tiny_bert_path, encoder=True, preset="paper")
    monkeypatch.setitem(sys.modules, "keras_hub", None)
    assert "'.[teacher]'" in get_fit_error(package, teacher=tiny_bert_path)


@pytest.mark.parametrize("task", ["relation", "sentiment"])
def test_compare_rejects_encoder(task, run_command, tmp_path):
    process = run_command(task, "compare", "--set", "encoder=true", "--out", tmp_path / "run", expected_status=2)
    assert "cannot train an encoder" in process.stderr
    assert not (tmp_path / "run").exists()


def test_relation_fit_rejects_text_that_no_model_would_read(get_fit_error, tiny_bert_path):
    texts = ["张三和李四"]
    assert "Add --teacher" in get_fit_error(re_bgru_2att, unlabelled=texts)
    assert "name_epochs=0" in get_fit_error(re_bgru_2att, teacher=tiny_bert_path, unlabelled=texts, name_epochs=0)
    assert "teacher_length=200" in get_fit_error(re_bgru_2att, teacher=tiny_bert_path, maximum_length=200)


def test_fit_rejects_too_short_or_corrupt_teacher(get_fit_error, tiny_bert_copy):
    assert "teacher_length=168" in get_fit_error(sentiment, teacher=tiny_bert_copy, teacher_length=169)
    (tiny_bert_copy / "model.safetensors").write_bytes(b"truncated download")
    assert "Cannot load the teacher" in get_fit_error(re_bgru_2att, teacher=tiny_bert_copy)


def test_train_command_reports_unreachable_teacher(run_command, tmp_path):
    environment = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "cache")}
    args = ["--teacher", "hf://google-bert/bert-base-chinese", "--out", tmp_path / "run"]
    process = run_command("relation", "train", *args, expected_status=2, env=environment)
    assert "Check the name and the network" in process.stderr
    assert not (tmp_path / "run").exists()
