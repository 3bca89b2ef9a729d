"""The default method: ranks by unsupervised log odds, optionally corrected by weights that gold words determine."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from newword.config import NewWordConfig
from newword.counting.candidates import Candidates
from newword.features.character_model import compute_character_features
from newword.features.corpus_statistics import CorpusStatistics
from newword.metrics import LabelledCandidates, compute_f1
from newword.modeling.logistic_regression import (
    BIAS_KEY,
    FeatureWeights,
    compute_log_odds,
    fit_group_weights,
    fit_logistic_regression,
)
from newword.modeling.unsupervised_scores import compute_unsupervised_scores
from newword.preprocessing.symbol_encoding import FIRST_LATIN_SYMBOL

# Log odds are divided by this value before `tanh`, so higher ones hardly increase the score.
SATURATION_LOG_ODDS = 6
FEATURE_L2_PENALTY, CHARACTER_L2_PENALTY = 10, 0.75
COORDINATE_DESCENT_ROUNDS = 4
MIN_CHARACTER_WEIGHT = 0.02

# One entry per character, and a last one for all Latin words.
_CHARACTER_TABLE_SIZE = FIRST_LATIN_SYMBOL + 1
_NON_FEATURE_COLUMNS = ("count", "min_variety")
_FIELD_BY_JSON_KEY = {
    "weights": "feature_weights",
    "first": "first_character_weights",
    "last": "last_character_weights",
}


@dataclasses.dataclass(frozen=True)
class Ranker:
    """A linear model of the log odds that a candidate is a word. The default instance needs no training.

    Attributes:
        feature_weights: The weights of the columns of `compute_unsupervised_scores`.
        first_character_weights: The term that each character adds as the first of a word.
        last_character_weights: The term that each character adds as the last of a word.
        score_threshold: A candidate with a higher score is accepted.
    """

    feature_weights: FeatureWeights = dataclasses.field(default_factory=lambda: {"odds": 1, BIAS_KEY: 0})
    first_character_weights: dict[str, float] = dataclasses.field(default_factory=dict)
    last_character_weights: dict[str, float] = dataclasses.field(default_factory=dict)

    score_threshold: ClassVar[float] = 0

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Restores a ranker from `stored`, a result of `to_json`. Raises `KeyError` for an unknown key."""
        return cls(**{_FIELD_BY_JSON_KEY[key]: value for key, value in stored.items()})

    def to_json(self) -> dict[str, Any]:
        """Returns the `ranker` object of `model.json`."""
        return {
            "weights": self.feature_weights,
            "first": self.first_character_weights,
            "last": self.last_character_weights,
        }

    def prepare_candidates(
        self, statistics: CorpusStatistics, config: NewWordConfig, for_training: bool = False
    ) -> Candidates:
        """Returns the candidates of `statistics` that `config` selects, with their features, whatever `for_training`.

        An n-gram that always has the same adjacent character is part of a longer one, and is dropped.
        """
        candidates = statistics.select_candidates(config)
        candidates = statistics.add_context_features(candidates.select_rows(candidates.columns["overlap"] < 1), config)
        candidates = candidates.assign_columns(
            compute_character_features(candidates, statistics.dictionary, statistics.word_costs)
        )
        columns = candidates.columns
        min_variety = np.minimum(columns["left_variety"], columns["right_variety"])
        features = compute_unsupervised_scores(candidates, statistics.corpus.symbol_count)
        return dataclasses.replace(
            candidates, columns={**features, "count": columns["count"], "min_variety": min_variety}
        )

    def predict_log_odds(self, candidates: Candidates) -> np.ndarray:
        """Returns the log odds that each of the prepared `candidates` is a word."""
        log_odds = compute_log_odds(self.feature_weights, candidates.columns)
        if self.first_character_weights or self.last_character_weights:
            character_weights = self.first_character_weights, self.last_character_weights
            for weights, symbols in zip(character_weights, _get_first_and_last_symbols(candidates), strict=True):
                weight_table = np.zeros(_CHARACTER_TABLE_SIZE)
                weight_table[list(map(ord, weights))] = list(weights.values())
                log_odds = log_odds + weight_table[symbols]
        return log_odds

    def compute_scores(self, candidates: Candidates) -> np.ndarray:
        """Returns the ranking score of each of `candidates`, which has the sign of its log odds.

        Among words with high log odds, those with more distinct neighbours rank first.
        """
        scaled_log_odds = self.predict_log_odds(candidates) / SATURATION_LOG_ODDS
        word_scores = np.tanh(scaled_log_odds) * np.log2(1 + candidates.columns["min_variety"])
        return np.where(scaled_log_odds > 0, word_scores, scaled_log_odds)

    def compute_period_threshold(self, period_fraction: float) -> float:
        """Returns the score threshold for `--since`, when the period has `period_fraction` of the text.

        A burst of occurrences is itself evidence of a new word, so a smaller fraction gives a lower threshold.
        """
        return max(1.5 * math.log(period_fraction), -3.5) / SATURATION_LOG_ODDS

    def fit(self, labelled: LabelledCandidates) -> "Ranker":
        """Returns a ranker that is fitted to `labelled`, with the bias that maximizes F1 at `score_threshold`.

        The unsupervised log odds are the regression's offset, so that a few gold words change them only slightly.
        """
        candidates = labelled.candidates.select_rows(labelled.is_evaluated)
        labels = labelled.is_gold[labelled.is_evaluated]
        features = {name: column for name, column in candidates.columns.items() if name not in _NON_FEATURE_COLUMNS}
        # The unsupervised log odds are about twice the calibrated ones, so the fit is at half their scale.
        prior_log_odds, symbols = features["odds"] / 2, _get_first_and_last_symbols(candidates)
        weight_tables = np.zeros((len(symbols), _CHARACTER_TABLE_SIZE))
        for _ in range(COORDINATE_DESCENT_ROUNDS):
            offset = prior_log_odds + weight_tables[0, symbols[0]] + weight_tables[1, symbols[1]]
            weights = fit_logistic_regression(features, labels, FEATURE_L2_PENALTY, offset)
            log_odds = prior_log_odds + compute_log_odds(weights, features)
            for side, opposite_side in ((0, 1), (1, 0)):
                offset = log_odds + weight_tables[opposite_side, symbols[opposite_side]]
                weight_tables[side] = fit_group_weights(
                    symbols[side], _CHARACTER_TABLE_SIZE, labels, CHARACTER_L2_PENALTY, offset
                )
            weight_tables[:, FIRST_LATIN_SYMBOL] = 0
        first_weights, last_weights = (
            {
                chr(symbol): round(2 * table[symbol].item(), 3)
                for symbol in np.flatnonzero(abs(table) > MIN_CHARACTER_WEIGHT)
            }
            for table in weight_tables
        )
        # Restores the original scale, and folds the offset into the weight of `odds`.
        weights = {name: 2 * weight + (1 if name == "odds" else 0) for name, weight in weights.items()}
        log_odds = Ranker(weights, first_weights, last_weights).predict_log_odds(candidates)
        weights[BIAS_KEY] -= _find_best_threshold(log_odds, labels, labelled.gold_count)
        return Ranker(weights, first_weights, last_weights)


def _get_first_and_last_symbols(candidates: Candidates) -> np.ndarray:
    """Returns shape `(2, candidates)`. A Latin word's symbol depends on the corpus, so all map to the first one."""
    symbols = np.zeros((2, len(candidates)), np.int64)
    for length, rows in candidates.iter_length_slices():
        symbols[0, rows] = candidates.get_prefix_nodes(length, rows)[0]
        symbols[1, rows] = candidates.trie.get_last_symbols(candidates.nodes[rows])
    return np.minimum(symbols, FIRST_LATIN_SYMBOL)


def _find_best_threshold(log_odds: np.ndarray, labels: np.ndarray, gold_count: float) -> float:
    """Returns the midpoint between the two consecutive `log_odds` where a threshold maximizes F1."""
    order = np.argsort(-log_odds)
    last_accepted = compute_f1(labels[order].cumsum(), np.arange(1, len(labels) + 1), gold_count).argmax()
    return float(np.append(log_odds[order], log_odds.min() - 1)[last_accepted : last_accepted + 2].mean())
