import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from headline.metrics import ROUGE_METRICS, compute_rouge

LATIN_WORDS = st.sampled_from(["Polis", "polis", "kanak-kanak", "RM1.5", "kafé", "İ", "di", "!"])
LATIN_TEXTS = st.lists(LATIN_WORDS, max_size=9).map(" ".join)


@given(LATIN_TEXTS, LATIN_TEXTS)
def test_rouge_matches_rouge_score_package(reference, hypothesis):
    scores = compute_rouge([reference], [hypothesis])
    for name, expected in RougeScorer(ROUGE_METRICS).score(reference, hypothesis).items():
        assert [scores[name + suffix] for suffix in ("_precision", "_recall", "")] == pytest.approx(list(expected))


def test_rouge_counts_jawi_words():
    assert compute_rouge(["بنجير بسر"], ["بنجير بسر"])["rouge2"] == 1
