"""The content of a run's `vocabulary.json`: characters, labels and ensemble weights."""

import dataclasses
from pathlib import Path
from typing import Self

import numpy as np

from pentad.atomic_files import read_json, write_json
from re_bgru_2att.modeling.ensemble import EnsembleWeights


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    """What inference needs besides the settings and the trained parameters.

    Attributes:
        characters: The tokens by id.
        labels: The relations by class id.
        no_relation: The label of the no-relation class, or None.
        row_ensemble_weights: The ensemble weights for single rows.
        bag_ensemble_weights: The ensemble weights for bags.
        directed_labels: The labels that depend on which entity is the head.
    """

    characters: list[str]
    labels: list[str]
    no_relation: str | None
    row_ensemble_weights: EnsembleWeights = dataclasses.field(default_factory=EnsembleWeights)
    bag_ensemble_weights: EnsembleWeights = dataclasses.field(default_factory=EnsembleWeights)
    directed_labels: list[str] = dataclasses.field(default_factory=list)

    @property
    def no_relation_mask(self) -> np.ndarray:
        """A float32 `(classes,)` array that is 1 for the no-relation class and 0 for the others."""
        return np.array([label == self.no_relation for label in self.labels], np.float32)

    def save(self, path: Path) -> None:
        """Writes the vocabulary to `path` with the keys of format version 1."""
        stored = {
            "characters": self.characters,
            "labels": self.labels,
            "no_relation": self.no_relation,
            "row_blend": self.row_ensemble_weights.to_json(),
            "bag_blend": self.bag_ensemble_weights.to_json(),
            "directed": self.directed_labels,
        }
        write_json(path, stored)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Reads the file at `path`. `directed` is optional in format version 1."""
        stored = read_json(path)
        return cls(
            characters=stored["characters"],
            labels=stored["labels"],
            no_relation=stored["no_relation"],
            row_ensemble_weights=EnsembleWeights.from_json(stored["row_blend"]),
            bag_ensemble_weights=EnsembleWeights.from_json(stored["bag_blend"]),
            directed_labels=stored.get("directed", []),
        )
