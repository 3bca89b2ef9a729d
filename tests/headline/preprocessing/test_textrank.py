import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from headline.preprocessing.cleaner import Cleaner
from headline.preprocessing.preprocessor import MAX_TOKENIZED_CHARACTERS, extract_sentences
from headline.preprocessing.textrank import DAMPING_FACTOR, rank_sentences
from pentad.tensor_ops import to_string_tensor


def solve_textrank(sentences):
    """Returns the scores of `sentences` from the closed-form solution with a dense similarity matrix."""
    tfidf = TfidfVectorizer(token_pattern="[a-z]+").fit_transform(sentences).toarray()
    identity = np.eye(len(sentences))
    similarities = tfidf @ tfidf.T * (1 - identity)
    teleport = np.arange(1.0, len(sentences) + 1) ** -2
    scores = np.linalg.solve(identity - DAMPING_FACTOR * similarities / similarities.sum(axis=0).clip(1e-9), teleport)
    return [1, *(scores / scores.sum())[1:]]


def test_textrank_matches_closed_form_solution(sample_rows):
    first_text, last_text = (" ".join(row["text"] for row in sample_rows[start : start + 4]) for start in (2, 9))
    texts = to_string_tensor([first_text, "", "Banjir", last_text])
    sentences, _ = extract_sentences(Cleaner(), texts, MAX_TOKENIZED_CHARACTERS)
    scores = sentences.with_values(rank_sentences(sentences)).to_list()
    assert scores[1:3] == [[], [1]]
    for row_index in (0, 3):
        expected = solve_textrank([sentence.decode() for sentence in sentences[row_index].numpy()])
        assert scores[row_index] == pytest.approx(expected, abs=3e-3)
