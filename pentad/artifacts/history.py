"""The per-epoch metrics of a training, as stored in its checkpoint."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any


@dataclasses.dataclass
class History:
    """The progress of a training.

    Attributes:
        epochs: The `loss`, the validation metrics and the `seconds` of each finished epoch.
        best_epoch: The 1-based epoch with the highest validation `score`; 0 before the first one.
        best_score: That epoch's `score`.
        batch_losses: The loss of each finished batch of the current epoch.
    """

    epochs: list[dict[str, float]] = dataclasses.field(default_factory=list)
    best_epoch: int = 0
    best_score: float = -math.inf
    batch_losses: list[float] = dataclasses.field(default_factory=list)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "History":
        """Inverts `to_json`. `losses` is optional in format version 1."""
        return cls(stored["epochs"], stored["best_epoch"], stored["best_score"], stored.get("losses", []))

    def to_json(self) -> dict[str, Any]:
        """Returns the history with the keys of format version 1."""
        return {
            "epochs": self.epochs,
            "best_epoch": self.best_epoch,
            "best_score": self.best_score,
            "losses": self.batch_losses,
        }
