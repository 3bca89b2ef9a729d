import pytest
from sklearn.metrics import precision_recall_fscore_support

import newword


def test_metrics_match_scikit_learn_and_exclude_neutral_and_latin_words(posts, gold_words):
    predictor = newword.load()
    true_words, neutral_words = {*gold_words[:9], "没出现的词"}, set(gold_words[9:11])
    predicted_words = {row["word"] for row in predictor.predict(posts)} - neutral_words - {"xdwl"}
    all_words = sorted(true_words | predicted_words)
    y_true, y_pred = ([word in words for word in all_words] for words in (true_words, predicted_words))
    expected = precision_recall_fscore_support(y_true, y_pred, average="binary")[:3]
    metrics = predictor.evaluate(posts, gold=true_words, neutral=neutral_words)
    assert [metrics[name] for name in ("precision", "recall", "f1")] == pytest.approx(expected)
    assert predictor.evaluate(posts, gold=gold_words)["correct"] == len(gold_words)
