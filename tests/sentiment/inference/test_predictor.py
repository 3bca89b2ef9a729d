import itertools
import json

import pandas as pd
import pytest

import sentiment
from pentad import InputError
from sentiment.data.examples import stream_posts
from sentiment.model import load_model
from tests.support.paths import FIXTURES_DIRECTORY

FORMAT_1_DIRECTORY = FIXTURES_DIRECTORY / "sentiment-format-1"


def get_predicted_labels(rows):
    return [row["predicted"] for row in rows]


def test_predict_handles_negation_and_reposts(predictor):
    texts = ["我很愉快", "我不是很愉快", "太失望了//@甲:好开心好幸福", "//@甲:好开心好幸福"]
    assert get_predicted_labels(predictor.predict(texts)) == ["正面", "负面", "负面", "正面"]


def test_predict_returns_one_result_per_row(predictor):
    rows = predictor.predict(["", "  ", None, 666, "half \ud83d", "好" * 100_001])
    assert [bool(label) for label in get_predicted_labels(rows)] == [False, False, False, True, True, False]
    assert [rows[0]["error"], rows[-1]["error"]] == ["the text is empty", "the text is longer than 100,000 characters"]
    assert predictor.predict([]) == []
    assert get_predicted_labels(predictor.predict([""], explain=True)) == [None]


def test_long_text_is_not_truncated(predictor):
    neutral_prefix = "会议改到下午三点。" * 400
    texts = [neutral_prefix + "太开心了，非常满意", neutral_prefix + "太难过了，非常失望"]
    ((_, probabilities, _),) = predictor.iter_scored_chunks(stream_posts(texts))
    positive_odds = probabilities[:, predictor.labels.index("正面")] / probabilities[:, predictor.labels.index("负面")]
    assert positive_odds[0] > 2 * positive_odds[1]


def test_stream_yields_results_from_infinite_input(predictor):
    assert next(predictor.stream(itertools.repeat("太开心了")))["predicted"] == "正面"


def test_predict_preserves_dataframe_index_and_dtypes(predictor):
    frame = pd.DataFrame({"id": [2**60, 7], "评论": ["太开心了", None], "predicted": "x"}, index=["a", "b"])
    result = predictor.predict(frame, explain=True)
    pd.testing.assert_frame_equal(result.iloc[:, :3], frame.rename(columns={"predicted": "input_predicted"}))
    assert (result.predicted["a"], result.error["b"], result.spans["b"]) == ("正面", "the text is empty", [])
    assert get_predicted_labels(predictor.predict(frame["评论"])) == ["正面", None]


def test_min_probability_clears_label_and_keeps_probability(predictor):
    texts = ["太开心了，非常满意，好幸福", "嗯"]
    confident_row, uncertain_row = predictor.predict(texts)
    threshold = (confident_row["probability"] + uncertain_row["probability"]) / 2
    assert predictor.predict(texts, min_probability=threshold) == [confident_row, {**uncertain_row, "predicted": None}]
    with pytest.raises(InputError, match="from 0 to 1"):
        predictor.predict(texts, min_probability=70)


def test_span_offsets_refer_to_original_text(predictor):
    text = "\u200b@某人 http://t.cn/a 星期三的會議，非常失望//@甲:开心"
    (row,) = predictor.predict([text], explain=True)
    assert "失望" in row["spans"][0]["text"]
    assert all(span["text"] == text[span["start"] : span["end"]] for span in row["spans"])


def test_sample_selects_uncertain_rows_without_duplicates_across_chunks(predictor, monkeypatch):
    call_signature, chunks = predictor.call_signature, []

    def record_chunk(signature_name, text):
        chunks.append([value.decode() for value in text.numpy()])
        return call_signature(signature_name, text=text)

    monkeypatch.setattr(predictor, "call_signature", record_chunk)
    monkeypatch.setattr(predictor, "chunk_characters", 100)
    confident_texts = ["太开心了，非常满意，好幸福[哈哈]", "太难过了，非常失望，气死我了[怒]"]
    duplicate_text = "甲乙丙丁戊己庚"
    texts = [*confident_texts, duplicate_text, duplicate_text, duplicate_text + "辛", "", "嗯"]
    selected_rows = predictor.sample([*({"text": text} for text in texts), {"text": "哦", "label": "中性"}], 2)

    assert sum(duplicate_text in chunk for chunk in chunks) == 2
    assert sorted(row["text"][0] for row in selected_rows) == ["嗯", "甲"]
    assert [row["label"] for row in selected_rows] == ["", ""]


def test_predict_interprets_string_as_path(predictor):
    with pytest.raises(InputError, match="put it in a list"):
        predictor.predict("太好了" * 200)


def test_evaluate_counts_empty_texts_and_unknown_labels_as_incorrect(predictor):
    rows = [("太开心了", "正面"), ("", "正面"), ("太开心了", "惊讶"), ("太失望了", "负面")]
    metrics = predictor.evaluate([{"text": text, "label": label} for text, label in rows])
    assert (metrics["accuracy"], metrics["errors"]) == (0.5, 1)


def test_random_sample_is_independent_of_uncertainty_and_row_order(predictor, sample_rows, monkeypatch):
    texts = [row["text"] for row in sample_rows]
    uncertain_rows = predictor.sample(texts, 20)
    monkeypatch.setattr(predictor, "card", {**predictor.card, "sample_order": "random"})
    rows, rows_of_reversed = (predictor.sample(ordered_texts, 20) for ordered_texts in (texts, texts[::-1]))
    assert [row["text"] for row in rows] == [row["text"] for row in rows_of_reversed]
    assert len({row["text"] for row in rows} & {row["text"] for row in uncertain_rows}) < 10


def test_probabilities_cover_every_label(predictor):
    row, empty_row = predictor.predict(["太开心了", ""], probabilities=True)
    assert list(row["probabilities"]) == predictor.labels
    assert row["probabilities"][row["predicted"]] == row["probability"]
    assert sum(row["probabilities"].values()) == pytest.approx(1, abs=1e-5)
    assert empty_row["probabilities"] is None


def test_evaluate_maps_numeric_labels(predictor):
    rows = [{"text": "太开心了", "label": 1}, {"text": "太失望了", "label": "0.0"}]
    assert predictor.evaluate(rows, label_map={1: "正面", "0": "负面"})["accuracy"] == 1


def test_format_1_run_reproduces_stored_predictions():
    expected_rows = json.loads((FORMAT_1_DIRECTORY / "answers.json").read_bytes())
    rows = sentiment.load(FORMAT_1_DIRECTORY / "run").predict([row["text"] for row in expected_rows], explain=True)
    assert get_predicted_labels(rows) == get_predicted_labels(expected_rows)
    expected_probabilities = [row["probability"] for row in expected_rows]
    assert [row["probability"] for row in rows] == pytest.approx(expected_probabilities, abs=1e-4)
    assert load_model(FORMAT_1_DIRECTORY / "run" / "model.keras").output.shape == (None, 3)
