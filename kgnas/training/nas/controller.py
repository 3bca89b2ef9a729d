"""The adaptive stochastic natural gradient (Akimoto et al., 2019), with two samples per update as in Interstellar."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

# Two costs whose relative difference is at most this are a tie.
TIE_TOLERANCE = 0.001
SIGNAL_TO_NOISE_THRESHOLD = 1.5
MAX_INVERSE_STEP_SIZE = 10.0


@dataclasses.dataclass
class Controller:
    """Independent categorical distributions, one per architecture choice.

    Attributes:
        probabilities: The probability of each option of each choice.
        inverse_step_size: Δ in the paper. It increases while successive updates point in different directions.
        accumulated_direction: p, the decayed sum of the normalized update directions; empty before the first update.
        expected_squared_norm: γ, the expected squared norm of `accumulated_direction` if the directions were random.
    """

    probabilities: list[list[float]]
    inverse_step_size: float = 1.0
    accumulated_direction: list[float] = dataclasses.field(default_factory=list)
    expected_squared_norm: float = 0.0

    @classmethod
    def from_option_counts(cls, option_counts: Sequence[int]) -> "Controller":
        """Returns a controller with a uniform distribution for each of `option_counts`."""
        return cls([[1 / option_count] * option_count for option_count in option_counts])

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Controller":
        """Inverts `to_json`."""
        return cls(stored["probabilities"], stored["caution"], stored["signal"], stored["noise"])

    def to_json(self) -> dict[str, Any]:
        """Returns the controller with the keys of format version 1."""
        return {
            "probabilities": self.probabilities,
            "caution": self.inverse_step_size,
            "signal": self.accumulated_direction,
            "noise": self.expected_squared_norm,
        }

    def sample_choices(self, rng: np.random.Generator) -> list[int]:
        """Returns one option of each choice, sampled with `rng`."""
        return [int(np.searchsorted(np.cumsum(distribution[:-1]), rng.random())) for distribution in self.probabilities]

    def get_most_probable_choices(self) -> list[int]:
        """Returns the most probable option of each choice."""
        return [int(np.argmax(distribution)) for distribution in self.probabilities]

    def update_probabilities(self, samples: Sequence[Sequence[int]], costs: Sequence[float]) -> None:
        """Takes one step towards the one of two `samples` with the lower of `costs`. A tie or a NaN changes nothing.

        The attributes are rebound and never mutated, so a shallow copy of a controller is independent of it.
        """
        better_sample, worse_sample = samples if costs[0] <= costs[1] else samples[::-1]
        has_different_costs = abs(costs[0] - costs[1]) > TIE_TOLERANCE * abs(min(costs))
        if not has_different_costs or list(better_sample) == list(worse_sample):
            return
        distributions = [np.array(distribution) for distribution in self.probabilities]
        gradients = [
            (np.eye(len(distribution))[better_option] - np.eye(len(distribution))[worse_option]) / 2
            for distribution, better_option, worse_option in zip(
                distributions, better_sample, worse_sample, strict=True
            )
        ]
        direction = np.concatenate(list(map(_whiten_gradient, distributions, gradients, strict=True)))
        fisher_norm = float(np.linalg.norm(direction)) + 1e-8
        self.probabilities = [
            _project_distribution(distribution + gradient / (self.inverse_step_size * fisher_norm), len(distributions))
            for distribution, gradient in zip(distributions, gradients, strict=True)
        ]
        self._adapt_step_size(direction, fisher_norm)

    def _adapt_step_size(self, direction: np.ndarray, fisher_norm: float) -> None:
        rate = len(direction) ** -0.5
        previous = np.array(self.accumulated_direction or 0)
        accumulated = (1 - rate) * previous + math.sqrt(rate * (2 - rate)) * direction / fisher_norm
        self.accumulated_direction = accumulated.tolist()
        self.expected_squared_norm = (1 - rate) ** 2 * self.expected_squared_norm + rate * (2 - rate)
        exponent = rate * (self.expected_squared_norm - accumulated @ accumulated / SIGNAL_TO_NOISE_THRESHOLD)
        self.inverse_step_size = min(self.inverse_step_size * math.exp(exponent), MAX_INVERSE_STEP_SIZE)


def _whiten_gradient(distribution: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """Returns `gradient` in coordinates in which the Euclidean norm is the Fisher norm at `distribution`."""
    roots = np.sqrt(distribution)
    return gradient[:-1] / roots[:-1] + roots[:-1] * gradient[:-1].sum() / (distribution[-1] + roots[-1])


def _project_distribution(values: np.ndarray, choice_count: int) -> list[float]:
    """Returns `values` as a distribution with a lower bound, so that every option can still be sampled."""
    min_probability = 1 / (choice_count * (len(values) - 1))
    values = np.maximum(values, min_probability)
    values -= (values.sum() - 1) * (values - min_probability) / (values.sum() - len(values) * min_probability)
    return (values / values.sum()).tolist()
