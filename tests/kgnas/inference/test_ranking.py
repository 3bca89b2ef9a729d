import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from kgnas.inference.ranking import AlignmentRanker, compute_realistic_ranks
from kgnas.metrics import compute_ranking_metrics
from pentad.errors import DivergedError


def test_five_tied_candidates_have_rank_three():
    assert compute_realistic_ranks(tf.zeros((1, 5)), tf.constant([4])).numpy() == [3]


@given(st.lists(st.tuples(st.integers(-2, 2), st.booleans()), min_size=1, max_size=12), st.integers(0, 11))
def test_filtered_ranks_match_scipy_average_ranks(candidates, target):
    scores, is_filtered = np.array(candidates, "float32").T
    target %= len(scores)
    filtered_columns = np.flatnonzero(is_filtered)
    filtered_indices = tf.constant([(0, column) for column in filtered_columns], tf.int32, (len(filtered_columns), 2))
    is_filtered[target] = 0
    expected = rankdata(np.where(is_filtered, np.inf, -scores))[target]
    assert compute_realistic_ranks(scores[None], tf.constant([target]), filtered_indices).numpy() == [expected]


@pytest.mark.parametrize("scores", [[np.nan, 1, 2], [3, np.nan, 2], [np.inf, 1, 2]])
def test_non_finite_scores_raise_diverged_error(scores):
    ranks = compute_realistic_ranks(tf.constant([scores], tf.float32), tf.constant([0])).numpy()
    with pytest.raises(DivergedError, match="not finite"):
        compute_ranking_metrics(ranks)


def test_alignment_ranks_unpaired_entities_by_cosine_after_candidates():
    embeddings = tf.constant([[1, 0], [0, 1], [1, 0], [90, 90], [1, 0.5], [-1, 0]], tf.float32)
    ranker = AlignmentRanker(embeddings, first_graph_size=2, seed_partners=np.array([-1, 2, 1, -1, -1, -1]))
    entities, targets = tf.constant([0, 0, 0]), tf.constant([4, 3, 5])
    assert ranker.compute_ranks(entities, targets).numpy().tolist() == [1, 2, 3]
    candidate_tables = tf.constant([[5, -1]]), tf.constant([[1e-30, 0]], tf.float64)
    assert ranker.compute_ranks(entities, targets, candidate_tables).numpy().tolist() == [2, 3, 1]
