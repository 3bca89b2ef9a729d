import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

from re_bgru_2att.ner.conll import TaggedSentence
from re_bgru_2att.ner.metrics import compute_ner_metrics


def test_ner_metrics_match_scikit_learn():
    # Each of 30 sentences has 5 candidate spans of 2 characters.
    gold_mask, predicted_mask = np.random.default_rng(0).random((2, 30, 5)) < 0.4
    sentences = [
        TaggedSentence("名" * 10, tuple((2 * index, 2 * index + 2) for index in np.flatnonzero(row)))
        for row in gold_mask
    ]
    rows, indices = np.nonzero(predicted_mask)
    metrics = compute_ner_metrics(sentences, lambda _: {"row": rows, "start": 2 * indices, "end": 2 * indices + 2})
    expected = precision_recall_fscore_support(gold_mask.ravel(), predicted_mask.ravel(), average="binary")[:3]
    assert [metrics[name] for name in ("precision", "recall", "f1")] == pytest.approx(expected)
