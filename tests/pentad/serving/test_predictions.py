"""Served predictions equal those of `predict`, for single, large and concurrent requests."""

import json
import urllib.parse

import pytest

import headline
import kgnas
import re_bgru_2att
import sentiment

POSTS = ["今天太開心了[哈哈]", "我不是很满意" * 40, "", "\ud83d"]
ENTITY_PAIRS = [
    ("张三", "李梅", "张三的妻子是李梅。"),
    ("张三", "李四", "张三是李四的老师，" * 9),
    ("张三", "王五", "无"),
]
ARTICLES = [
    "<p>IPOH: Polis menahan tiga lelaki di Taman Zamrud semalam.</p>",
    "Tambang feri tidak naik tahun depan.",
    "",
]
LINK_QUERIES = [("Yorick Aldervane", "speaks", ""), ("", "lives in", "Hollin"), ("Holin", "located in", "")]


def get_classification(row):
    return row["predicted"] or "", pytest.approx(row["probability"] or 0, abs=1e-5)


def get_headline(row):
    return row["headline"], row["support"]


def get_ranked_entities(row):
    if "scores" in row:  # A served row has padded parallel lists, whereas `predict` returns a list of objects.
        return [entity for entity in row["answers"] if entity]
    return [answer["entity"] for answer in row["answers"]]


def make_rows(field_names, records):
    return [dict(zip(field_names, record, strict=True)) for record in records]


# The task package, the function that extracts the compared fields, and the input rows, by model name.
TEST_CASES = {
    "sentiment-model": (sentiment, get_classification, [{"text": text} for text in POSTS]),
    "relation-model": (re_bgru_2att, get_classification, make_rows(("head", "tail", "text"), ENTITY_PAIRS)),
    "headline-model": (headline, get_headline, [{"text": text} for text in ARTICLES]),
    "links-model": (kgnas, get_ranked_entities, make_rows(("head", "relation", "tail"), LINK_QUERIES)),
    "alignment-model": (kgnas, get_ranked_entities, None),
}


@pytest.mark.parametrize("model_name", TEST_CASES)
def test_served_predictions_equal_python_api(server, run_paths, model_name):
    task_package, get_result, rows = TEST_CASES[model_name]
    if rows is None:
        entities = json.loads((run_paths[model_name] / "vocabulary.json").read_bytes())["entities"]
        rows = [{"entity": entity} for entity in [*entities[:3], "nobody"]]
    predictor = task_package.load(run_paths[model_name])
    expected = [(get_result(row), row.get("error", "")) for row in predictor.predict(rows)]

    def get_results(predictions):
        return [(get_result(row), row["error"]) for row in predictions]

    assert get_results(server.predict(model_name, instances=[row])[0] for row in rows) == expected
    assert get_results(server.predict(model_name, instances=rows * 60)) == expected * 60
    responses = server.predict_concurrently(model_name, [{"instances": [row]} for row in rows * 10])
    assert get_results(response.json["predictions"][0] for response in responses) == expected * 10


def test_attribution_is_not_padded_to_another_clients_text(server):
    bodies = [{"signature_name": "explain", "instances": [text]} for text in ["好", "不好" * 300] * 12]
    short_text_responses = server.predict_concurrently("sentiment-model", bodies)[::2]
    assert {len(response.json["predictions"][0]["starts"]) for response in short_text_responses} == {1}


def test_joint_signature_returns_only_own_triples(server):
    texts = [f"{name}的妻子是李娜。" for name in ("张伟", "王强")] * 8
    bodies = [{"signature_name": "extract", "inputs": [text]} for text in texts]
    responses = server.predict_concurrently("relation-model", bodies)
    assert [response.json["outputs"]["evidence"] for response in responses] == [[text] for text in texts]
    assert "built-in sample" in responses[0].headers["pentad-warning"]


def test_third_party_model_is_not_batched(server):
    responses = server.predict_concurrently(urllib.parse.quote("外来 model"), [{"instances": ["a"]}] * 40)
    assert {response.json["predictions"][0]["batch_size"] for response in responses} == {1}
