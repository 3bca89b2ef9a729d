"""Log odds that a candidate is a word, without labels: two heuristics, and a model fitted to their pseudo-labels."""

import numpy as np

from newword.counting.candidates import Candidates, Columns
from newword.counting.trie import Trie
from newword.features.ranker_features import build_ranker_features, compute_nesting_features
from newword.modeling.logistic_regression import compute_log_odds, fit_logistic_regression
from newword.preprocessing.symbol_encoding import to_code_points

MAX_PSEUDO_LABELLED_ROWS = 30_000
# With this many examples of the minority class, the fitted model and the heuristic have equal weight.
EQUAL_WEIGHT_EXAMPLE_COUNT = 30
# Added to both counts of the formality ratio, because lower counts are not informative.
FORMALITY_PSEUDO_COUNT = 200
_COLLOQUIAL_CHARACTERS = to_code_points("我你啊吧呢吗呀啦哈")


def compute_unsupervised_scores(candidates: Candidates, symbol_count: int) -> Columns:
    """Returns the ranker's features of `candidates`, from a corpus of `symbol_count` symbols, and three log odds.

    `word_odds` and `expression_odds` come from the two heuristics. `odds` combines them, and is positive for a word.
    These names are stored in `model.json`.
    """
    features = build_ranker_features(candidates, symbol_count)
    word_log_odds = _compute_self_trained_log_odds(features)
    expression_log_odds = _apply_expression_heuristic(features) - _estimate_formality(candidates.trie)
    max_log_odds = np.maximum(word_log_odds, expression_log_odds)
    nesting_features = compute_nesting_features(candidates, max_log_odds)
    log_odds = max_log_odds - 6 * nesting_features["fragment"] - 4 * nesting_features["compound"]
    scores = {"word_odds": word_log_odds, "expression_odds": expression_log_odds, "odds": log_odds}
    return features | nesting_features | scores


def _apply_word_heuristic(features: Columns) -> np.ndarray:
    """Scores names and terms, which have the characters of a word and a segmentation boundary on both sides."""
    internal_score = (
        features["spelling"] + 1.5 * features["suffix"] - 2 * features["pieces"] - features["grammar_pieces"]
    )
    return internal_score + 6 * features["log_cuts"] - 3 * features["strays"] + 2 * features["variety"] + 1.5


def _apply_expression_heuristic(features: Columns) -> np.ndarray:
    """Scores slang, which has arbitrary characters but high cohesion, varied neighbours and often no neighbour."""
    edge_fractions = features["left_edges"] + features["right_edges"]
    boundary_score = 1.5 * edge_fractions + features["cuts"] - features["strays"] / 2
    return 10 * features["cohesion"] + 4 * features["variety"] + features["lone_pieces"] + boundary_score - 17


def _estimate_formality(trie: Trie) -> float:
    """Returns a value from 0 for chat to 3 for news, where apparent slang is mostly a stock phrase such as 据了解.

    It compares the count of 的 with that of "I", "you" and colloquial particles. Headlines and short texts have few of
    either, and get a low value.
    """
    formal_count, colloquial_count = trie.counts[ord("的")], trie.counts[_COLLOQUIAL_CHARACTERS].sum()
    ratio = (formal_count + FORMALITY_PSEUDO_COUNT) / (colloquial_count + FORMALITY_PSEUDO_COUNT)
    return float(np.clip(1.5 * np.log(ratio), 0, 3))


def _compute_self_trained_log_odds(features: Columns) -> np.ndarray:
    """Interpolates between the word heuristic and a logistic regression fitted to its pseudo-labels.

    The L2 penalty spreads the weights over all features that correlate with those labels.
    """
    heuristic_log_odds = _apply_word_heuristic(features)
    rows = slice(0, None, len(heuristic_log_odds) // MAX_PSEUDO_LABELLED_ROWS + 1)
    pseudo_labels = heuristic_log_odds[rows] > 0
    positive_count = np.count_nonzero(pseudo_labels)
    if not (minority_count := min(positive_count, len(pseudo_labels) - positive_count)):
        return heuristic_log_odds
    sampled_features = {name: column[rows] for name, column in features.items()}
    weights = fit_logistic_regression(sampled_features, pseudo_labels, l2_penalty=positive_count / 40)
    correction = 2 * compute_log_odds(weights, features) + 1.5 - heuristic_log_odds
    return heuristic_log_odds + correction * minority_count / (minority_count + EQUAL_WEIGHT_EXAMPLE_COUNT)
