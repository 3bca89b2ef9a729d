"""The stored progress of pseudo-labelling, from which a run resumes."""

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pentad.artifacts.integrity import translate_read_errors
from pentad.atomic_files import read_json, write_text
from pentad.training.distribution import broadcast_from_chief


@dataclasses.dataclass
class LabellingState:
    """The content of `checkpoints/NAME-lessons.json`. It contains no text.

    Attributes:
        teacher_metrics: The teacher's validation metrics.
        targets: The teacher's output for each labelled example, keyed by a hash of the example.
        is_finished: Whether labelling has ended.
    """

    teacher_metrics: dict[str, float]
    targets: dict[str, Any] = dataclasses.field(default_factory=dict)
    is_finished: bool = False

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "LabellingState":
        """Inverts `to_json`."""
        return cls(stored["figures"], stored["answers"], stored["finished"])

    def to_json(self) -> dict[str, Any]:
        """Returns the state with the keys of format version 1."""
        return {"figures": self.teacher_metrics, "answers": self.targets, "finished": self.is_finished}

    @classmethod
    def load(cls, path: Path) -> "LabellingState | None":
        """Returns, on every worker, the state that the chief has at `path`; None if it has no such file."""
        stored = None
        if path.exists():
            with translate_read_errors(path, "Delete it to restart pseudo-labelling with --resume."):
                stored = cls.from_json(read_json(path)).to_json()
        return cls.from_json(stored) if (stored := broadcast_from_chief(stored)) else None

    def save(self, path: Path) -> None:
        """Atomically writes the state to `path`."""
        write_text(path, json.dumps(self.to_json()))
