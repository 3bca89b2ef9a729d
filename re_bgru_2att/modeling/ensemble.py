"""Combines the logits of the network and of the n-gram classifier, with weights fitted on the validation set."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from pentad.metrics.calibration import fit_ensemble_weights

# The weights of the network and of the n-gram classifier that suit most data sets.
DEFAULT_WEIGHTS = np.array([0.75, 1.5])
CANDIDATE_OFFSETS = np.linspace(-3, 3, 25)
OFFSET_SEARCH_TEMPERATURE = 0.3


@dataclasses.dataclass(frozen=True)
class EnsembleWeights:
    """The coefficients of the ensemble.

    Attributes:
        network_weight: The factor of the network's logits.
        ngram_weight: The factor of the n-gram classifier's logits.
        no_relation_offset: The bias of the no-relation class. A higher value increases precision and reduces recall.
    """

    network_weight: float = 1.0
    ngram_weight: float = 0.0
    no_relation_offset: float = 0.0

    @classmethod
    def from_json(cls, stored: Mapping[str, float]) -> Self:
        """Inverts `to_json` on `stored`."""
        return cls(stored["network"], stored["ngrams"], stored["offset"])

    def to_json(self) -> dict[str, float]:
        """Returns the weights with the keys of format version 1."""
        return {"network": self.network_weight, "ngrams": self.ngram_weight, "offset": self.no_relation_offset}

    def combine_logits(self, network_logits: Any, ngram_logits: Any, no_relation_mask: np.ndarray) -> Any:
        """Returns the ensemble's `(rows, classes)` logits.

        Args:
            network_logits: A `(rows, classes)` array or tensor.
            ngram_logits: A `(rows, classes)` array or tensor.
            no_relation_mask: `(classes,)` values that are 1 for the no-relation class and 0 for the others.
        """
        weighted_sum = self.network_weight * network_logits + self.ngram_weight * ngram_logits
        return weighted_sum + self.no_relation_offset * no_relation_mask


def get_default_ensemble_weights(has_ngrams: bool) -> EnsembleWeights:
    """Returns the weights of an uncalibrated model. `has_ngrams` is whether it has an n-gram classifier."""
    return EnsembleWeights(*DEFAULT_WEIGHTS.tolist()) if has_ngrams else EnsembleWeights()


def compute_expected_f1(logits: np.ndarray, y_true: np.ndarray, no_relation_mask: np.ndarray) -> float:
    """Returns micro-F1 from the expected counts of predictions sampled from `softmax(logits)`, which is smooth.

    Args:
        logits: `(rows, classes)` logits.
        y_true: `(rows,)` class ids.
        no_relation_mask: `(classes,)` values that are 1 for the class to exclude and 0 for the others.
    """
    probabilities, is_related = softmax(logits, axis=1), no_relation_mask[y_true] == 0
    true_positives = probabilities[np.arange(len(y_true)), y_true][is_related].sum()
    predicted_positives = (probabilities @ (1 - no_relation_mask)).sum()
    return float(2 * true_positives / (is_related.sum() + predicted_positives + 1e-9))


def calibrate_ensemble(
    network_logits: np.ndarray, ngram_logits: np.ndarray, y_true: np.ndarray, no_relation_mask: np.ndarray
) -> EnsembleWeights:
    """Fits the two weights by likelihood, and then selects the offset with the highest expected micro-F1.

    Args:
        network_logits: `(rows, classes)` logits on the validation set.
        ngram_logits: The same from the n-gram classifier; all zero if there is none.
        y_true: `(rows,)` class ids.
        no_relation_mask: `(classes,)` values that are 1 for the no-relation class and 0 for the others.
    """
    stacked_logits = np.stack([network_logits, ngram_logits], axis=-1).astype(float)
    weights = fit_ensemble_weights(stacked_logits, y_true, DEFAULT_WEIGHTS if ngram_logits.any() else np.ones(2))

    def score_offset(offset: float) -> float:
        logits = stacked_logits @ weights + offset * no_relation_mask
        # The L2 penalty decreases with the row count, and prevents overfitting to a small validation set.
        penalty = 2 * offset**2 / len(y_true)
        return compute_expected_f1(logits / OFFSET_SEARCH_TEMPERATURE, y_true, no_relation_mask) - penalty

    network_weight, ngram_weight = weights
    return EnsembleWeights(network_weight, ngram_weight, float(max(CANDIDATE_OFFSETS, key=score_offset)))
