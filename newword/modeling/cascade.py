"""The paper's method: a candidate is a new word if it passes four threshold filters."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from newword.config import NewWordConfig
from newword.counting.candidates import Candidates
from newword.features.corpus_statistics import CorpusStatistics
from newword.metrics import LabelledCandidates, compute_f1

STAGE_NAMES = ("frequency", "overlapping strings", "mutual information", "adjacency entropy")
# The lower bounds that `fit` tries for each stage's statistic, in ascending order.
_THRESHOLD_GRID = (
    np.array([2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 50, 100]),
    -np.arange(10, 1, -1) / 10,
    np.arange(0, 121) / 5,
    np.arange(0, 51) / 10,
)


def _compute_stage_statistics(candidates: Candidates) -> list[np.ndarray]:
    """Returns one column per stage. Overlap is negated, so that a higher value always indicates a word."""
    columns = candidates.columns
    min_entropy = np.minimum(columns["left_entropy"], columns["right_entropy"])
    return [columns["count"], -columns["overlap"], columns["mutual_information"], min_entropy]


@dataclasses.dataclass(frozen=True)
class Cascade:
    """The threshold of each filter, named like its setting. A score above `score_threshold` is accepted."""

    minimum_count: int
    maximum_overlap: float
    minimum_mutual_information: float
    minimum_entropy: float

    score_threshold: ClassVar[float] = -math.inf

    @classmethod
    def from_json(cls, settings: Mapping[str, Any]) -> Self:
        """Reads the thresholds from `settings`, which has the keys of `to_json` and may have others."""
        return cls(
            minimum_count=settings["minimum_count"],
            maximum_overlap=settings["maximum_overlap"],
            minimum_mutual_information=settings["minimum_mutual_information"],
            minimum_entropy=settings["minimum_entropy"],
        )

    def to_json(self) -> dict[str, Any]:
        """Returns the `cascade` object of `model.json`. Its keys are setting names."""
        return {
            "minimum_count": self.minimum_count,
            "maximum_overlap": self.maximum_overlap,
            "minimum_mutual_information": self.minimum_mutual_information,
            "minimum_entropy": self.minimum_entropy,
        }

    def prepare_candidates(
        self, statistics: CorpusStatistics, config: NewWordConfig, for_training: bool = False
    ) -> Candidates:
        """Returns the candidates of `statistics` that `config` selects, with the columns that the filters need.

        Context features are the most expensive step, so unless `for_training` is set, the candidates that fail an
        earlier filter are dropped first.
        """
        candidates = statistics.select_candidates(config)
        if not for_training:
            infinite_entropy = np.full(len(candidates), math.inf)
            placeholders = {"left_entropy": infinite_entropy, "right_entropy": infinite_entropy}
            candidates = candidates.select_rows(self.apply_filters(candidates.assign_columns(placeholders))[-1])
        return statistics.add_context_features(candidates, config)

    def apply_filters(self, candidates: Candidates) -> np.ndarray:
        """Returns a mask of shape `(stages, candidates)`: which `candidates` remain after each stage."""
        stages = zip(_compute_stage_statistics(candidates), self._lower_bounds, strict=True)
        return np.logical_and.accumulate([values >= lower_bound for values, lower_bound in stages])

    def compute_scores(self, candidates: Candidates) -> np.ndarray:
        """Returns mutual information times the lower entropy for the `candidates` that pass, and -inf for the rest.

        The paper defines no ranking.
        """
        *_, mutual_information, min_entropy = _compute_stage_statistics(candidates)
        return np.where(self.apply_filters(candidates)[-1], mutual_information * min_entropy, -math.inf)

    def compute_period_threshold(self, period_fraction: float) -> float:
        """Returns `score_threshold`, which does not depend on `period_fraction`."""
        return self.score_threshold

    def fit(self, labelled: LabelledCandidates) -> "Cascade":
        """Returns the grid point with the highest F1 on `labelled`. Ties go to the one nearest to this cascade."""
        stage_statistics = np.stack(_compute_stage_statistics(labelled.candidates), axis=1)

        def count_accepted(mask: np.ndarray) -> np.ndarray:
            """Returns the number of candidates in `mask` that pass, for all grid points at once."""
            bin_edges = [np.append(thresholds, math.inf) for thresholds in _THRESHOLD_GRID]
            counts = np.histogramdd(stage_statistics[mask], bin_edges)[0]
            for axis in range(counts.ndim):
                counts = np.flip(np.flip(counts, axis).cumsum(axis), axis)
            return counts

        correct_counts = count_accepted(labelled.is_evaluated & labelled.is_gold)
        f1_scores = compute_f1(correct_counts, count_accepted(labelled.is_evaluated), labelled.gold_count)
        best_points = np.argwhere(f1_scores == f1_scores.max())
        current_point = [
            np.searchsorted(thresholds, lower_bound)
            for thresholds, lower_bound in zip(_THRESHOLD_GRID, self._lower_bounds, strict=True)
        ]
        nearest_point = best_points[np.abs(best_points - current_point).sum(axis=1).argmin()]
        count, negated_overlap, mutual_information, entropy = (
            thresholds[index].item() for thresholds, index in zip(_THRESHOLD_GRID, nearest_point, strict=True)
        )
        return Cascade(count, -negated_overlap, mutual_information, entropy)

    @property
    def _lower_bounds(self) -> tuple[float, ...]:
        return self.minimum_count, -self.maximum_overlap, self.minimum_mutual_information, self.minimum_entropy
