import numpy as np
import pytest

from kgnas.alignment.matching import match_entities
from kgnas.data.loading import load_graph
from pentad.data.loading import DataSources
from pentad.runtime.time_budget import TimeBudget

SEED_PAIR_COUNT = 45


def test_matching_uses_structure_and_ignores_held_out_pairs(alignment_data):
    first_graph, second_graph, pairs = alignment_data
    seed_pairs, true_pairs = pairs[:SEED_PAIR_COUNT], pairs[SEED_PAIR_COUNT:]
    wrong_pairs = [(first, second) for (first, _), (_, second) in zip(true_pairs, true_pairs[::-1], strict=True)]
    graph, mislabelled_graph = (
        load_graph(DataSources(train=first_graph, dev=validation_pairs), second_graph, seed_pairs)
        for validation_pairs in (true_pairs, wrong_pairs)
    )
    random_embeddings = np.random.default_rng(0).normal(size=(len(graph.entities), 64)).astype("float32")

    matching = match_entities(graph, random_embeddings, 4, 1, TimeBudget())
    mislabelled_matching = match_entities(mislabelled_graph, random_embeddings, 4, 1, TimeBudget())

    np.testing.assert_array_equal(matching.candidates, mislabelled_matching.candidates)
    first_ids, second_ids = graph.examples["dev"].T
    assert np.mean(matching.candidates[first_ids, 0] == second_ids) > 0.95
    assert matching.scores.sum(axis=1).max() < 1.001


@pytest.mark.parametrize("round_count", [0, 2])
def test_matching_handles_graph_without_unpaired_entities(round_count):
    second_graph, seed_pairs = [("x", "r", "y"), ("y", "r", "z")], [("a", "x"), ("b", "y")]
    graph = load_graph(DataSources(train=[("a", "r", "b")]), second_graph, seed_pairs).merge_splits()
    matching = match_entities(graph, np.eye(5, dtype="float32"), round_count, 1, TimeBudget())
    assert matching.matches.tolist() == [2, 3, 0, 1, -1]
