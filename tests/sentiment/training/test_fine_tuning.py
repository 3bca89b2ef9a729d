import numpy as np
import pytest
from scipy.special import softmax

import sentiment
from pentad import InputError
from pentad.atomic_files import read_json
from pentad.tables import write_table
from sentiment.config import SentimentConfig
from sentiment.data.examples import stream_posts
from sentiment.preprocessing.tokenizer import Tokenizer
from sentiment.preprocessing.vocabulary import Vocabulary
from sentiment.training.base_run import BaseRun
from sentiment.training.label_alignment import align_labels
from tests.support.paths import FIXTURES_DIRECTORY

BASE_LABELS = ["negative", "positive", "neutral"]
STORED_RUN = FIXTURES_DIRECTORY / "sentiment-format-1" / "run"
STOCK_ROWS = [
    {"text": f"{sector}股{word}", "label": label}
    for sector in "煤钢铜铝锂油电药酒茶糖盐纸布车船房粮棉麻"
    for word, label in [("飙涨", "pos"), ("狂跌", "neg")]
]


@pytest.mark.parametrize(
    ("new_labels", "preferred_base_ids", "expected"),
    [
        (["正面", "NEG"], [0, 0], {"正面": "positive", "NEG": "negative", "neutral": "neutral"}),
        (["1", "0"], [1, 2], {"1": "positive", "0": "negative", "neutral": "neutral"}),
        (["1", "0"], [0, 1], {"1": "negative", "0": "positive", "neutral": "neutral"}),
        (["0", "1", "2"], [2, 1, 0], {"0": "neutral", "1": "positive", "2": "negative"}),
        (["happy", "neutral"], [1, 2], {"happy": None, "neutral": "neutral"}),
        (["1", "2", "3", "4"], [0, 0, 1, 1], dict.fromkeys("1234")),
        ([*BASE_LABELS, "spam"], [0, 1, 2, 2], {label: label for label in BASE_LABELS} | {"spam": None}),
    ],
)
def test_labels_are_matched_by_name_polarity_or_prediction(new_labels, preferred_base_ids, expected):
    affinities = softmax(np.eye(3)[:, preferred_base_ids], axis=0)
    labels, matrix = align_labels(BASE_LABELS, new_labels, affinities)
    base_labels = [BASE_LABELS[column.argmax()] if column.any() else None for column in matrix.T]
    assert dict(zip(labels, base_labels, strict=True)) == expected


def test_matched_label_keeps_its_subclasses():
    alignment = align_labels(BASE_LABELS, ["spam", "pos"], np.ones((3, 2)))
    subclass_counts, matrix = alignment.map_subclasses([1, 2, 1])
    assert (subclass_counts, np.argwhere(matrix).tolist()) == ([1, 2], [[1, 1], [2, 2]])


def test_command_learns_from_two_files_and_keeps_classes_and_tagger(
    trained_run, predictor, sample_rows, run_command, tmp_path
):
    write_table(STOCK_ROWS[:20], tmp_path / "first.csv")
    write_table(STOCK_ROWS[20:], tmp_path / "second.xlsx")
    arguments = ["--train", "first.csv", "--train", "second.xlsx", "--init-from", trained_run, "--out", "run"]
    run_command("sentiment", "train", *arguments, cwd=tmp_path)

    tuned = sentiment.load(tmp_path / "run")
    assert (sorted(tuned.labels), tuned.card["data"]["rows"]) == (["neg", "pos", "中性"], len(STOCK_ROWS))
    assert [row["predicted"] for row in tuned.predict(["金股飙涨", "金股狂跌"])] == ["pos", "neg"]
    retained_accuracy = tuned.evaluate(sample_rows, label_map={"pos": "正面", "neg": "负面"})["accuracy"]
    assert retained_accuracy > predictor.evaluate(sample_rows)["accuracy"] - 0.05
    assert tuned.predict(["火锅太好吃了"], aspects=True)[0]["aspects"][0]["target"] == "火锅"
    assert read_json(tmp_path / "run" / "config.json")["data"]["init_from"]["name"] == trained_run.name


def test_format_1_run_is_fine_tuned_to_other_classes(tmp_path):
    rows = [{**row, "label": {"pos": "rise", "neg": "fall"}[row["label"]]} for row in STOCK_ROWS]
    tuned = sentiment.fit(rows, init_from=STORED_RUN, out=tmp_path)
    assert [row["predicted"] for row in tuned.predict(["金股飙涨", "金股狂跌"])] == ["rise", "fall"]
    assert sorted(tuned.labels) == ["fall", "rise"]
    assert read_json(tmp_path / "config.json")["settings"]["ignore_formatting"] is False


def test_setting_that_changes_weight_shapes_is_rejected():
    with pytest.raises(InputError, match="cannot change to 999"):
        BaseRun.open(STORED_RUN).derive_config(SentimentConfig(units=999))


@pytest.mark.parametrize("ignore_formatting", [True, False])
def test_stored_tokens_restore_their_keys(ignore_formatting):
    tokenizer = Tokenizer(SentimentConfig(ignore_formatting=ignore_formatting))
    posts = list(stream_posts(["G\u200bood\n好 ［ 淚 ］[哈哈]@某人 http://a.cn 🔥\ufe0f"]))
    vocabulary = Vocabulary.from_corpus(posts, tokenizer.tokenize_posts(posts), tokenizer, 1)
    np.testing.assert_array_equal(Vocabulary.from_tokens(vocabulary.tokens, tokenizer).keys, vocabulary.keys)
