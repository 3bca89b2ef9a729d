import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, average_precision_score, confusion_matrix, precision_recall_fscore_support

from pentad.metrics.classification import (
    UNSCORED_CLASS_ID,
    compute_classification_metrics,
    compute_precision_recall_curve,
)

METRIC_NAMES = ("precision", "recall", "f1")


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(UNSCORED_CLASS_ID, 3)), min_size=1), st.sampled_from([None, 0, 2])
)
def test_classification_metrics_match_scikit_learn(label_pairs, ignored_class_id):
    y_true, y_pred = np.array([*label_pairs, (1, 3)]).T
    metrics = compute_classification_metrics(y_true, y_pred, list("abcd"), ignored_class_id)

    averaged_ids = sorted({*y_true, *y_pred} - {ignored_class_id, UNSCORED_CLASS_ID})
    for average in ("micro", "macro"):
        expected = precision_recall_fscore_support(
            y_true, y_pred, labels=averaged_ids, average=average, zero_division=0
        )
        assert [metrics[f"{average}_{name}"] for name in METRIC_NAMES] == pytest.approx(expected[:3])
    expected = precision_recall_fscore_support(y_true, y_pred, labels=range(4), average=None, zero_division=0)
    actual = [[values[name] for values in metrics["classes"].values()] for name in (*METRIC_NAMES, "support")]
    np.testing.assert_allclose(actual, expected)
    assert metrics["accuracy"] == pytest.approx(accuracy_score(y_true, y_pred))
    assert metrics["confusion"] == confusion_matrix(y_true, y_pred, labels=[0, 1, 2, 3, UNSCORED_CLASS_ID])[:4].tolist()


def test_average_precision_matches_scikit_learn():
    rng = np.random.default_rng(0)
    y_true, probabilities = rng.integers(0, 4, 300), rng.integers(1, 20, (300, 4)) / 20
    expected = average_precision_score(np.eye(4)[y_true][:, 1:], probabilities[:, 1:], average="micro")
    metrics = compute_precision_recall_curve(y_true, probabilities, ignored_class_id=0)
    assert metrics["average_precision"] == pytest.approx(expected)
    assert metrics["curve"]["recall"][-1] == 1


def test_precision_recall_curve_is_empty_if_all_rows_are_unscored():
    assert compute_precision_recall_curve(np.array([1]), np.zeros((1, 2)), ignored_class_id=0) == {
        "average_precision": 0,
        "curve": {"recall": [], "precision": []},
    }
