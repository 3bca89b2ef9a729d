"""Selects rows to label: by uncertainty, or at random.

The rows on which a model from other domains is uncertain are a biased sample, and train worse than random ones.
"""

import heapq
from collections.abc import Iterable
from typing import Any

import numpy as np

from pentad.inference.classifier_outputs import CLASSIFIER_RESULT_FIELDS, decode_predictions
from pentad.metrics.classification import compute_top_margins
from pentad.tables import merge_results
from sentiment.data.conversion import hash_text
from sentiment.data.examples import Post

CANDIDATES_PER_ROW = 5
MAX_COSINE_SIMILARITY = 0.6


def select_rows_to_label(
    scored_chunks: Iterable[tuple[list[Post], np.ndarray, np.ndarray]], labels: list[str], count: int, is_random: bool
) -> list[dict[str, Any]]:
    """Selects the unlabelled posts with the smallest margin between their top two labels, without near-duplicates.

    Args:
        scored_chunks: Posts with their `(rows, len(labels))` probabilities and their `(rows,)` errors.
        labels: The class names.
        count: The maximum number of rows to select.
        is_random: Whether to select by a hash of the text instead of by the margin.

    Returns:
        The input cells of each selected row with its prediction, and an empty `label` column if it has none.
    """
    candidates_by_text: dict[str, tuple[float, Post, dict[str, Any]]] = {}
    for posts, probabilities, errors in scored_chunks:
        sort_keys = [hash_text(post.text) for post in posts] if is_random else compute_top_margins(probabilities)
        predictions = decode_predictions(labels, probabilities, errors)
        for sort_key, post, prediction in zip(sort_keys, posts, predictions, strict=True):
            if "error" not in prediction and not post.label:
                candidates_by_text.setdefault(post.text, (sort_key, post, prediction))
        candidates_by_text = dict(
            heapq.nsmallest(CANDIDATES_PER_ROW * count, candidates_by_text.items(), key=lambda item: item[1][0])
        )
    candidates = list(candidates_by_text.values())
    rows = []
    for index in _select_diverse_texts(list(candidates_by_text), count):
        _, post, prediction = candidates[index]
        label_cell = {} if "label" in post.row.fields else {"label": ""}
        rows.append(merge_results(post.row.cells, prediction | label_cell, [*CLASSIFIER_RESULT_FIELDS, *label_cell]))
    return rows


def _select_diverse_texts(texts: list[str], count: int) -> list[int]:
    """Returns the indices of the first `count` dissimilar `texts`, followed by near-duplicates if there are too few."""
    from sklearn.feature_extraction.text import HashingVectorizer

    if not texts:
        return []
    bigram_matrix = HashingVectorizer(analyzer="char", ngram_range=(2, 2), binary=True).transform(texts)
    transposed_matrix, is_near_duplicate = bigram_matrix.T.tocsr(), np.zeros(len(texts), bool)
    selected_indices: list[int] = []
    for index in range(len(texts)):
        if len(selected_indices) < count and not is_near_duplicate[index]:
            selected_indices.append(index)
            is_near_duplicate |= (bigram_matrix[index] @ transposed_matrix).toarray()[0] > MAX_COSINE_SIMILARITY
    return list(dict.fromkeys([*selected_indices, *range(len(texts))]))[:count]
