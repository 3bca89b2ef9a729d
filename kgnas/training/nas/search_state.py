"""The resumable state of an architecture search, as stored in `search.json`."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kgnas.modeling.search_space import MACRO_OPTION_COUNTS, MICRO_OPTION_COUNTS, Architecture, parse_architecture
from kgnas.training.nas.controller import Controller
from pentad.artifacts.integrity import translate_read_errors
from pentad.atomic_files import read_json
from pentad.errors import InputError

SEARCH_STATE_FILE = "search.json"

# The stored record of one candidate: its `round` (0 for the incumbent), `architecture`, `formula` and `score` (None if
# it diverged), the cumulative search time in `seconds`, and the flattened `probabilities` of both controllers after it.
type Trial = dict[str, Any]


@dataclasses.dataclass
class SearchState:
    """Everything that is needed to resume a search. It is written after each candidate.

    Attributes:
        macro_controller: The distributions of the three macro choices.
        micro_controller: The distributions of the eight micro choices.
        trials: The evaluated candidates, in order.
    """

    macro_controller: Controller
    micro_controller: Controller
    trials: list[Trial] = dataclasses.field(default_factory=list)

    @classmethod
    def load(cls, path: Path) -> "SearchState":
        """Returns the state that is stored at `path`, or that of a new search if there is no such file."""
        if not path.exists():
            return cls(
                Controller.from_option_counts(MACRO_OPTION_COUNTS), Controller.from_option_counts(MICRO_OPTION_COUNTS)
            )
        with translate_read_errors(path, "Start a new search with another --out."):
            return cls.from_json(read_json(path))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "SearchState":
        """Inverts `to_json`."""
        return cls(Controller.from_json(stored["macro"]), Controller.from_json(stored["micro"]), stored["trials"])

    def to_json(self) -> dict[str, Any]:
        """Returns the state with the keys of format version 1."""
        return {
            "macro": self.macro_controller.to_json(),
            "micro": self.micro_controller.to_json(),
            "trials": self.trials,
        }

    @property
    def probabilities(self) -> list[list[float]]:
        """The distribution of each of the eleven choices."""
        return self.macro_controller.probabilities + self.micro_controller.probabilities

    @property
    def elapsed_seconds(self) -> float:
        """The search time up to the last trial, including the time before any resume."""
        return self.trials[-1]["seconds"] if self.trials else 0

    @property
    def sampled_count(self) -> int:
        """The number of trials other than the incumbent's."""
        return sum(trial["round"] > 0 for trial in self.trials)

    @property
    def ranked_trials(self) -> list[Trial]:
        """The trials that did not diverge, by descending score."""
        return sorted((trial for trial in self.trials if trial["score"] is not None), key=lambda trial: -trial["score"])

    def select_finalists(self) -> list[Architecture]:
        """Returns the best candidate and then the incumbent, which a short trial is not enough to reject.

        Raises:
            InputError: If every candidate diverged.
        """
        if not (ranked_trials := self.ranked_trials):
            raise InputError("Every candidate diverged. Start a new search with a lower learning_rate.")
        trials = [ranked_trials[0], *(trial for trial in ranked_trials if trial["round"] == 0)]
        return list(dict.fromkeys(parse_architecture(trial["architecture"]) for trial in trials))
