import pytest

import kgnas
from pentad.atomic_files import read_json

SEED_PAIR_COUNT = 45


@pytest.fixture(scope="module")
def alignment_run(tmp_path_factory, alignment_data):
    first_graph, second_graph, pairs = alignment_data
    run_path = tmp_path_factory.mktemp("alignment")
    seed_pairs, test_pairs = pairs[:SEED_PAIR_COUNT], pairs[SEED_PAIR_COUNT:]
    settings = {"dimension": 32, "epochs": 8, "path_length": 3, "negatives": 32}
    kgnas.fit(first_graph, test=test_pairs, other=second_graph, pairs=seed_pairs, out=run_path, **settings)
    return run_path


@pytest.fixture(scope="module")
def alignment_predictor(alignment_run):
    return kgnas.load(alignment_run)


@pytest.fixture(scope="module")
def true_pairs(alignment_data):
    return alignment_data[2]


def test_metrics_cover_both_protocols_and_match_evaluate(alignment_run, alignment_predictor, true_pairs):
    metrics = read_json(alignment_run / "metrics.json")["test"]
    assert metrics["hits1"] > 0.95
    assert metrics["hits1"] >= metrics["paper_hits1"] > 0.3
    expected = {name: value for name, value in metrics.items() if name not in ("overlap", "refitted")}
    assert alignment_predictor.evaluate(true_pairs[SEED_PAIR_COUNT:]) == expected


def test_predict_matches_entity_from_either_graph(alignment_predictor, true_pairs):
    first_name, second_name = true_pairs[-1]
    forward, backward = alignment_predictor.predict([first_name, {"entity": second_name, "graph": 2}])
    assert (forward["match"], backward["match"]) == (second_name, first_name)
    assert forward["answers"][0]["entity"] == second_name


def test_seed_entity_is_answer_only_for_its_partner(alignment_predictor, true_pairs):
    seed_name, partner_name = true_pairs[0]
    seed_result, other_result = alignment_predictor.predict([seed_name, true_pairs[-1][0]])
    assert seed_result["match"] == partner_name
    assert seed_result["answers"] == [{"entity": partner_name, "score": 1, "known": True}]
    assert partner_name not in [answer["entity"] for answer in other_result["answers"]]


def test_predict_distinguishes_no_match_from_errors(alignment_predictor):
    unmatched, *failed = alignment_predictor.predict(["alone", "only her", {"entity": "alone", "graph": 2}, ""])
    assert unmatched["match"] is None
    assert "error" not in unmatched
    assert 'nearest: "only here"' in failed[0]["error"]
    assert [result["error"] for result in failed[1:]] == [
        "the entity is not in graph 2, but in the other",
        "the entity is empty",
    ]


def test_native_loader_runs_every_signature(alignment_run, alignment_predictor, true_pairs, run_native_loader):
    entity, partner = true_pairs[0]
    outputs = run_native_loader(alignment_run, entity=[entity], graph=[""], match=[partner], top=10)
    expected = [answer["entity"] for answer in alignment_predictor.predict([entity])[0]["answers"]]
    assert [name for name in outputs["serving_default"]["answers"] if name] == expected
    assert outputs["answers"] == outputs["serving_default"]
    assert outputs["ranks"]["right"] == [True]
