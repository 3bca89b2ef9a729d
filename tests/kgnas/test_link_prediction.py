import keras
import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors
from scipy.stats import rankdata

import kgnas
from kgnas.model import get_components
from pentad import InputError
from pentad.atomic_files import read_json


def get_answer_names(result):
    return [answer["entity"] for answer in result["answers"]]


def test_model_learns_and_test_set_counts_unseen_entity(trained_run, held_out_triples):
    metrics = read_json(trained_run / "metrics.json")["test"]
    assert metrics["mrr"] > 0.7
    assert metrics["count"] == len(held_out_triples)
    assert metrics["overlap"]["unseen"] > 0


def test_evaluate_matches_filtered_ranks_of_keras_logits(trained_run, predictor, triples, held_out_triples):
    keras_model = keras.saving.load_model(trained_run / "model.keras")
    vocabulary = read_json(trained_run / "vocabulary.json")
    entities, relations = vocabulary["entities"], vocabulary["relations"]
    queries = [*triples[::9], ("NA", "speaks", "Ostren"), ("NA", "speaks", "Marovian"), ("NA", "speaks", "Ostren")]
    known_triples = {*triples, *held_out_triples, *queries}

    def compute_filtered_rank(subject, relation_id, answer, candidate_triples):
        inputs = {"subjects": [entities.index(subject)], "relations": [relation_id], "candidates": range(len(entities))}
        logits = keras_model({name: np.array([ids]) for name, ids in inputs.items()})["logits"].numpy().ravel()
        is_filtered = np.array([triple in known_triples for triple in candidate_triples])
        is_filtered[entities.index(answer)] = False
        return rankdata(np.where(is_filtered, np.inf, -logits))[entities.index(answer)]

    ranks = [np.inf, np.inf]  # Both directions of the triple with an unknown name.
    for head, relation, tail in queries:
        relation_id = 2 * relations.index(relation)
        ranks.append(compute_filtered_rank(head, relation_id, tail, [(head, relation, name) for name in entities]))
        ranks.append(compute_filtered_rank(tail, relation_id + 1, head, [(name, relation, tail) for name in entities]))
    ranks = np.array(ranks)
    expected = {"mrr": np.mean(1 / ranks), "hits1": np.mean(ranks == 1), "hits10": np.mean(ranks <= 10)}
    metrics = predictor.evaluate([*queries, ("Nobody", "speaks", "Ostren")])
    assert metrics == pytest.approx({"count": len(queries) + 1, **expected})


def test_predict_excludes_known_triples_by_default(predictor, triples):
    residents = {head for head, relation, tail in triples if (relation, tail) == ("lives in", "Hollin")} | {"Stranger"}
    queries = [{"id": 5, "relation": "lives in", "tail": " Hollin "}]
    (filtered,) = predictor.predict(queries, top=1000)
    (unfiltered,) = predictor.predict(queries, top=1000, known=True)
    assert filtered["id"] == 5
    assert {answer["entity"] for answer in unfiltered["answers"] if answer["known"]} == residents
    assert filtered["answers"] == [answer for answer in unfiltered["answers"] if not answer["known"]]
    assert set(get_answer_names(unfiltered)[:5]) <= residents
    assert (np.diff([answer["score"] for answer in unfiltered["answers"]]) <= 0).all()


def test_invalid_query_gets_error_without_affecting_other_rows(predictor):
    valid_query = ("007", "speaks", "?")
    invalid_queries = [
        ("holin", "located in", ""),
        ("007", "speak", ""),
        ("007", "speaks", "7"),
        ("", "speaks", ""),
        ("☃", "x", ""),
    ]
    *failed, answered = predictor.predict([*invalid_queries, valid_query])
    assert get_answer_names(answered) == get_answer_names(predictor.predict([valid_query])[0])
    assert "error" not in answered
    assert [result["answers"] for result in failed] == [[]] * 5
    assert failed[0]["error"].startswith('unknown entity "holin"; nearest: "Hollin", ')
    assert failed[1]["error"].startswith('unknown relation "speak"; nearest: "speaks"')
    assert all("leave the other empty" in result["error"] for result in failed[2:4])
    assert failed[4]["error"].startswith('unknown entity "☃"')


def test_predict_returns_empty_list_for_empty_input(predictor):
    assert predictor.predict([]) == []


def test_predict_returns_dataframe_for_dataframe(predictor):
    frame = pd.DataFrame({"Subject": ["NA", None], "Predicate": "lives in", "Object": [None, "Hollin"]}, index=[4, 2])
    result = predictor.predict(frame, top=2)
    assert (list(result.index), list(result.columns)) == ([4, 2], [*frame.columns, "answers"])


def test_embeddings_load_in_gensim_in_vocabulary_order(trained_run):
    keyed_vectors = KeyedVectors.load_word2vec_format(trained_run / "vectors.bin", binary=True)
    entities = read_json(trained_run / "vocabulary.json")["entities"]
    entity_table = get_components(keras.saving.load_model(trained_run / "model.keras")).entity_table
    np.testing.assert_array_equal(keyed_vectors.vectors, entity_table.numpy())
    assert keyed_vectors.key_to_index["Galt_Harbour"] == entities.index("Galt Harbour")
    assert keyed_vectors.key_to_index["<b>张_三</b>"] == entities.index("<b>张_三</b>")
    assert (trained_run / "tensorboard" / "entities.tsv").read_text("utf-8").splitlines() == keyed_vectors.index_to_key


def test_native_loader_runs_every_signature(trained_run, predictor, run_native_loader):
    outputs = run_native_loader(trained_run, head=["NA"], relation=["speaks"], tail=[""], top=10, known=False)
    expected = get_answer_names(predictor.predict([("NA", "speaks", "")])[0])
    assert outputs["serving_default"]["answers"] == outputs["answers"]["answers"] == expected
    assert outputs["ranks"] == {"head_rank": [0], "tail_rank": [0]}
    assert predictor.card["joint_signatures"] == ["ranks"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"architecture": "0,0,13"}, "number 3 must be from 0 to 12"),
        ({"dimension": 7}, "multiple of 2"),
        ({"depth_bias": 1}, "depth_bias"),
        ({"rounds": 0}, "at least 1"),
        ({"pairs": []}, "two graphs"),
        ({"learning_rate": 1e30, "dimension": 4}, "diverged"),
    ],
)
def test_fit_rejects_invalid_options(tmp_path, triples, options, message):
    with pytest.raises(InputError, match=message):
        kgnas.fit(triples, out=tmp_path, **options)
