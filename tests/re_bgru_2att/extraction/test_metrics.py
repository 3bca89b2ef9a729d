import pytest

from re_bgru_2att.data.labelled_documents import Mention, parse_document
from re_bgru_2att.extraction.metrics import (
    MIN_TRIPLES_FOR_THRESHOLD,
    Annotation,
    build_document_table,
    compute_document_metrics,
    judge_triples,
    select_min_probability,
)
from re_bgru_2att.extraction.vocabulary import DEFAULT_MIN_PROBABILITY

RECORD = {
    "people": [["张伟", "老张"], "李娜", "张明"],
    "triples": [["张伟", "李娜", "夫妻"], ["张伟", "张明", "父母"]],
    "optional": [["李娜", "张明", "父母"]],
    "optional_people": ["悟空"],
}
DOCUMENT = parse_document("张伟即老张，妻李娜，子张明，演悟空。", RECORD, "row 1")


def make_prediction(text, probability=0.9):
    head, tail, label = text.split()
    return {"head": head, "tail": tail, "predicted": label, "probability": probability, "directed": label == "父母"}


def count_judgements(document, *texts):
    return tuple(map(len, judge_triples(document, map(make_prediction, texts), 0.9)))


@pytest.mark.parametrize(
    ("texts", "expected_counts"),
    [
        (["李娜 老張 夫妻", "张伟 李娜 夫妻", "张伟 张明 父母"], (2, 0, 0)),
        (["张明 张伟 父母", "张伟 李娜 好友", "张伟 王强 好友"], (0, 3, 2)),
        (["李娜 张明 父母", "张伟 老张 同人", "张伟 悟空 好友"], (0, 0, 2)),
    ],
)
def test_predictions_are_correct_incorrect_or_ignored(texts, expected_counts):
    assert count_judgements(DOCUMENT, *texts) == expected_counts


def test_prediction_may_use_a_name_that_an_alias_triple_joins():
    record = {"triples": [["鲁迅", "周树人", "同人"], ["周树人", "许广平", "夫妻"]]}
    document = parse_document("鲁迅即周树人，妻许广平。", record, "row 1")
    assert count_judgements(document, "鲁迅 周树人 同人", "鲁迅 许广平 夫妻")[1:] == (0, 0)


def test_prediction_matches_a_name_whose_whitespace_extraction_removes():
    document = parse_document("张 伟的妻子是李娜。", {"triples": [["张 伟", "李娜", "夫妻"]]}, "row 1")
    assert count_judgements(document, "张伟 李娜 夫妻") == (1, 0, 0)


def test_metrics_match_explicit_counts():
    triples = [*map(make_prediction, ["张伟 李娜 夫妻", "张明 李娜 夫妻", "张明 张伟 夫妻"])]
    triples.append(make_prediction("张伟 张明 父母", 0.4))
    annotation = Annotation([Mention(0, 2, 0), Mention(6, 9, 1), Mention(15, 17, 2)], [], triples)
    table = build_document_table(compute_document_metrics([DOCUMENT], [annotation], 0.5))
    assert {row["relation"]: list(row.values())[1:] for row in table} == {
        "夫妻": [1 / 3, 1, 1 / 2, 1, 2, 0],
        "父母": [0, 0, 0, 0, 0, 1],
        "all triples": [1 / 3, 1 / 2, 2 / 5, 1, 2, 1],
        "names": [1 / 2, 1 / 4, 1 / 3, 1, 1, 3],
    }
    assert compute_document_metrics([], [], 0.5)["f1"] == 0


def test_threshold_separates_correct_from_incorrect_predictions_given_enough_triples():
    annotation = Annotation([], [], [make_prediction("张伟 李娜 夫妻", 0.9), make_prediction("张伟 张明 好友", 0.6)])
    count = MIN_TRIPLES_FOR_THRESHOLD
    assert 0.6 < select_min_probability([DOCUMENT] * count, [annotation] * count) <= 0.9
    assert select_min_probability([DOCUMENT], [annotation]) == DEFAULT_MIN_PROBABILITY
