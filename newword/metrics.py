"""Precision, recall and F1 of accepted candidates against gold words."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from newword.counting.candidates import Candidates
from newword.features.corpus_statistics import CorpusStatistics
from newword.preprocessing.symbol_encoding import (
    FIRST_HAN_SYMBOL,
    FIRST_LATIN_SYMBOL,
    normalize_code_points,
    to_code_points,
)
from pentad.text.normalization import normalize_and_simplify_text


def compute_f1(correct_count: Any, predicted_count: Any, gold_count: float) -> Any:
    """Returns F1, elementwise if `correct_count` and `predicted_count` are arrays."""
    return 2 * correct_count / np.maximum(predicted_count + gold_count, 1)


@dataclasses.dataclass(frozen=True)
class LabelledCandidates:
    """Candidates with their gold labels.

    Attributes:
        candidates: The candidates.
        is_gold: Shape `(candidates,)`. Whether each is a gold word.
        is_evaluated: Shape `(candidates,)`. Whether each counts in metrics and in training.
        gold_count: The number of gold words. One that is not a candidate is a false negative, so this may exceed
            `is_gold.sum()`.
    """

    candidates: Candidates
    is_gold: np.ndarray
    is_evaluated: np.ndarray
    gold_count: float

    @classmethod
    def from_words(
        cls,
        statistics: CorpusStatistics,
        candidates: Candidates,
        gold_words: Sequence[str],
        neutral_words: Sequence[str],
    ) -> Self:
        """Labels `candidates`, which come from `statistics`, with `gold_words`.

        `neutral_words` are not evaluated. Neither are words with Latin letters, unless a gold word has such letters.
        """
        is_gold = statistics.match_words(candidates, gold_words)
        is_evaluated = ~statistics.match_words(candidates, neutral_words)
        if (normalize_code_points(to_code_points("".join(gold_words))) >= FIRST_HAN_SYMBOL).all():
            for length, rows in candidates.iter_length_slices():
                for prefix_nodes in candidates.get_prefix_nodes(length, rows):
                    is_evaluated[rows] &= candidates.trie.get_last_symbols(prefix_nodes) < FIRST_LATIN_SYMBOL
        return cls(candidates, is_gold, is_evaluated | is_gold, len(set(map(normalize_and_simplify_text, gold_words))))

    def restrict_evaluation(self, mask: np.ndarray) -> Self:
        """Returns a copy that evaluates only the candidates in `mask`, with a proportional `gold_count`."""
        gold_fraction = (self.is_gold & mask).sum() / max(self.is_gold.sum(), 1)
        return dataclasses.replace(
            self, is_evaluated=self.is_evaluated & mask, gold_count=self.gold_count * gold_fraction
        )

    def compute_metrics(self, is_accepted: np.ndarray) -> dict[str, Any]:
        """Returns the metrics of the mask `is_accepted`, with the predicted (`listed`), `correct` and `gold` counts."""
        is_predicted = is_accepted & self.is_evaluated
        predicted_count, correct_count = int(is_predicted.sum()), int((is_predicted & self.is_gold).sum())
        return {
            "precision": correct_count / max(predicted_count, 1),
            "recall": correct_count / self.gold_count,
            "f1": float(compute_f1(correct_count, predicted_count, self.gold_count)),
            "listed": predicted_count,
            "correct": correct_count,
            "gold": self.gold_count,
        }
