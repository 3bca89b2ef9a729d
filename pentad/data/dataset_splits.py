"""The examples of a training run, by split."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from pentad.artifacts.integrity import compute_fingerprint, describe_file
from pentad.console import log
from pentad.tables import Row


class HasRow(Protocol):
    """An example that was read from a table row."""

    row: Row

    @property
    def content(self) -> tuple[Any, ...]:
        """The values that training uses. Their order is part of the stored data hash."""


@dataclasses.dataclass(frozen=True)
class DatasetSplits[Example: HasRow]:
    """A data set.

    Attributes:
        name: The name of the public data set or of the training file.
        examples: The examples of `train` and, where given, of `dev`, `test` and `unlabelled`.
        source_names: The file name of each split.
        is_sample: Whether this is the task's built-in sample.
    """

    name: str
    examples: dict[str, list[Example]]
    source_names: dict[str, str]
    is_sample: bool

    def describe_data(self, **file_paths: str | None) -> dict[str, dict[str, Any]]:
        """Returns the `data` section of `config.json`: each split, and each of the other inputs `file_paths`.

        A split is hashed by its examples, so its file may be moved or converted before a run is resumed.
        """
        files: dict[str, Any] = {name: describe_file(Path(path)) for name, path in file_paths.items() if path}
        return files | {
            split: {
                "name": self.source_names[split],
                "rows": len(examples),
                "sha256": compute_fingerprint([example.content for example in examples]),
            }
            for split, examples in self.examples.items()
        }

    def build_metadata(self, task: str, labels: Sequence[str], **task_metadata: Any) -> dict[str, Any]:
        """Returns the metadata of a `task` model that is trained on this data set, with empty `scores`."""
        data = {"name": self.name, "rows": len(self.examples["train"])}
        return {"task": task, "labels": labels, **task_metadata, "data": data, "sample": self.is_sample, "scores": {}}


def log_split_sizes(examples_by_split: Mapping[str, Sequence[Any]]) -> None:
    """Logs the row count of each split."""
    log.info("Rows: " + ", ".join(f"{len(examples):,} {split}" for split, examples in examples_by_split.items()))
