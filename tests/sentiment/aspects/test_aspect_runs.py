import csv

import pytest

import sentiment
from pentad import InputError
from pentad.atomic_files import read_json
from pentad.tensor_ops import to_string_tensor
from tests.support.paths import FIXTURES_DIRECTORY

TEXT = "火锅太好吃了，快递太失望了"
EXPECTED = [("火锅", "正面", "火锅太好吃了"), ("快递", "负面", "快递太失望了")]


def get_opinions(row):
    return [(aspect["target"], aspect["label"], aspect["clause"]) for aspect in row["aspects"]]


def test_predict_finds_targets_at_their_offsets(predictor, trained_run):
    row, empty_row, long_row = predictor.predict([f" {TEXT}", "", f"{TEXT}。" * 300], aspects=True)
    assert get_opinions(row) == EXPECTED
    assert [(aspect["start"], aspect["end"]) for aspect in row["aspects"]] == [(1, 3), (8, 10)]
    assert empty_row["aspects"] == []
    assert get_opinions(long_row) == EXPECTED * 300
    assert read_json(trained_run / "metrics.json")["aspects"]["target_f1"] > 0.9


@pytest.mark.parametrize("texts", [[], [""], ["，"]])
def test_signature_accepts_batch_without_clauses(predictor, texts):
    assert predictor.call_signature("aspects", text=to_string_tensor(texts))["target_starts"].shape == (len(texts), 0)


def test_evaluate_scores_targets_and_their_labels(predictor):
    rows = [{"text": TEXT, "aspects": [["火锅", "positive"], ["失望", "positive"], ["快递", "negative"]]}]
    metrics = predictor.evaluate(rows, aspects=True, label_map={"正面": "positive", "负面": "negative"})
    rates = {"target_precision": 1, "target_recall": 2 / 3, "target_f1": 0.8, "polarity_accuracy": 2 / 3}
    assert metrics == pytest.approx({"count": 3, **rates})


def test_summary_command_counts_and_plots_opinions(trained_run, run_command, tmp_path):
    texts = f"{TEXT}\n火鍋太好吃了，火锅太好吃了\n"
    arguments = ["--aspects", "--summary", "--out", "opinions.csv"]
    run_command("sentiment", "predict", trained_run, *arguments, input=texts, cwd=tmp_path)
    rows = list(csv.DictReader((tmp_path / "opinions.csv").read_text("utf-8-sig").splitlines()))
    assert [[row[key] for key in ("target", "opinions", "正面", "负面")] for row in rows] == [
        ["火锅", "2", "2", "0"],
        ["快递", "1", "0", "1"],
    ]
    assert rows[1]["负面 example"] == "快递太失望了"
    assert "快递" in (tmp_path / "opinions.svg").read_text("utf-8")


def test_model_without_tagger_refuses_aspects():
    with pytest.raises(InputError, match="--init-from general"):
        sentiment.load(FIXTURES_DIRECTORY / "sentiment-format-1" / "run").predict(["好"], aspects=True)
