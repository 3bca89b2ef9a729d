import shutil

import pytest

import sentiment
from pentad import InputError
from pentad.atomic_files import read_json


def test_run_directory_contains_metrics_report_vocabulary_and_events(trained_run):
    metrics, report = read_json(trained_run / "metrics.json"), (trained_run / "report.html").read_text("utf-8")
    assert metrics["dev"]["accuracy"] > 0.7
    assert metrics["dev"]["overlap"]["rows"] == 0
    assert metrics["test"]["accuracy"] == 0.75
    assert metrics["test"]["errors"] == 1
    assert metrics["test"]["overlap"]["rows"] == 0.75
    assert "&lt;" in report
    assert "<b>" not in report
    assert "鲸" in read_json(trained_run / "vocabulary.json")["tokens"]  # It occurs only in the unlabelled posts.
    assert list((trained_run / "tensorboard").glob("events.*"))


def test_resume_rejects_changed_unlabelled_data(trained_run, fit_model, tmp_path):
    run_copy = shutil.copytree(trained_run, tmp_path / "run")
    with pytest.raises(InputError, match="unlabelled data differs"):
        fit_model(run_copy, unlabelled=["好"], resume=True)


def test_fit_accepts_two_rows_and_fixed_ngram_share(tmp_path):
    rows = [{"text": "好", "label": "pos"}, {"text": "差", "label": "NEG"}]
    predictor = sentiment.fit(rows, out=tmp_path, epochs=1, units=8, vector_dim=8, ngram_share=0.25)
    network_weight, ngram_weight = read_json(tmp_path / "vocabulary.json")["amounts"]
    assert network_weight == pytest.approx(3 * ngram_weight)
    assert predictor.predict(["好"])[0]["predicted"] in ("pos", "NEG")


def test_fit_rejects_single_class(tmp_path):
    with pytest.raises(InputError, match="2 to 100 different labels, not 1"):
        sentiment.fit([{"text": "好", "label": "pos"}, {"text": "棒", "label": "POS"}], out=tmp_path / "run")
    assert not list(tmp_path.iterdir())
