import json
from unittest import mock

import pandas as pd
import pytest

import re_bgru_2att
from pentad import InputError
from pentad.artifacts.run_directory import RunDirectory
from re_bgru_2att.inference.export_module import RelationExportModule
from re_bgru_2att.inference.predictor import RelationPredictor
from tests.support.paths import FIXTURES_DIRECTORY

SPOUSE_ROW = {"head": "张三", "tail": "李梅", "text": "张三的妻子是李梅。"}
MISSING_TAIL_ROW = {"head": "张三", "tail": "王五", "text": "张三是李四的老师。"}


def test_predict_preserves_row_order_and_input_columns(predictor):
    long_row = {**SPOUSE_ROW, "text": "天气很好。" * 120 + SPOUSE_ROW["text"]}
    result, invalid_result, long_result = predictor.predict([{"id": 7, **SPOUSE_ROW}, MISSING_TAIL_ROW, long_row])
    assert list(result) == ["id", "head", "tail", "text", "predicted", "probability"]
    assert result["predicted"] == long_result["predicted"] == "夫妻"
    assert invalid_result["predicted"] is None
    assert "王五" in invalid_result["error"]


def test_predict_handles_empty_input_and_invalid_characters(predictor):
    assert predictor.predict([]) == []
    assert predictor.predict([dict.fromkeys(SPOUSE_ROW, "")], bags=True)[0]["error"] == "the text is empty"
    assert predictor.predict({**SPOUSE_ROW, "text": "\ud83d\x00" + SPOUSE_ROW["text"]})[0]["predicted"] == "夫妻"


def test_predict_preserves_dataframe_index_and_dtypes(predictor):
    frame = pd.DataFrame([SPOUSE_ROW, MISSING_TAIL_ROW], index=[5, 5])
    frame = frame.assign(date=pd.Timestamp("2020-01-02"), predicted=1)
    result = predictor.predict(frame)
    pd.testing.assert_frame_equal(result.iloc[:, :5], frame.rename(columns={"predicted": "input_predicted"}))
    assert result["predicted"].iloc[0] == "夫妻"
    assert result["error"].notna().tolist() == [False, True]


def test_bag_has_one_prediction_and_one_weight_per_sentence(predictor):
    texts = [SPOUSE_ROW["text"], "张三和李梅都来了。", "没有人名。", "李梅嫁给了张三。"]
    rows = [{**SPOUSE_ROW, "text": text} for text in texts]
    bag, invalid_bag = predictor.predict([*rows[:2], MISSING_TAIL_ROW, *rows[2:]], bags=True)
    weights = [sentence["weight"] for sentence in bag["sentences"]]
    assert (bag["predicted"], [sentence["text"] for sentence in bag["sentences"]]) == ("夫妻", texts)
    assert (sum(weights), weights[2], len(set(weights))) == (pytest.approx(1, abs=1e-5), 0, 4)
    assert "王五" in invalid_bag["error"]


def test_bag_prediction_is_independent_of_chunk_size(predictor, sample_rows, monkeypatch):
    expected = [bag["probability"] for bag in predictor.predict(sample_rows, bags=True)]
    monkeypatch.setattr("re_bgru_2att.preprocessing.bags.DEFAULT_CHUNK_CHARACTERS", 700)
    with mock.patch.object(predictor, "call_function", wraps=predictor.call_function) as call_function:
        actual = [bag["probability"] for bag in predictor.predict(sample_rows, bags=True)]
    assert call_function.call_count > 10
    assert actual == pytest.approx(expected, abs=1e-5)


def test_evaluate_counts_unscored_rows_and_unknown_labels_as_incorrect(predictor):
    rows = [
        {**SPOUSE_ROW, "relation": "夫妻"},
        {**MISSING_TAIL_ROW, "relation": "师生"},
        {**SPOUSE_ROW, "relation": "邻居"},
    ]
    metrics = predictor.evaluate(rows)
    assert (metrics["count"], metrics["errors"], metrics["accuracy"]) == (3, 1, pytest.approx(1 / 3))
    assert predictor.evaluate(rows, bags=True)["count"] == 2
    with pytest.raises(InputError, match="row 2: there is no relation"):
        predictor.evaluate([rows[0], SPOUSE_ROW])


@pytest.mark.parametrize(
    "fixture_path", sorted(FIXTURES_DIRECTORY.glob("relation-format-*")), ids=lambda path: path.name
)
def test_stored_run_reproduces_stored_predictions(fixture_path, tmp_path):
    """The fixtures represent runs that users already have, so they must never be regenerated."""
    run_path = fixture_path / "run"
    stored = json.loads((fixture_path / "answers.json").read_bytes())
    exported = re_bgru_2att.load(re_bgru_2att.export(run_path, tmp_path))
    rebuilt = RelationPredictor(RelationExportModule.from_run(RunDirectory(run_path)), exported.card, "/CPU:0")
    for predictor in (exported, rebuilt):
        for level in ("rows", "bags"):
            results = predictor.predict(stored["input"], bags=level == "bags")
            for field in ("predicted", "probability"):
                expected = [row[field] for row in stored[level]]
                assert [row[field] for row in results] == pytest.approx(expected, abs=1e-4)
