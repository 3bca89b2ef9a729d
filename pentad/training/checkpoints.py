"""Saves and restores the state that is needed to resume training."""

import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import keras
import numpy as np

from pentad.artifacts.history import History
from pentad.artifacts.integrity import translate_read_errors
from pentad.atomic_files import atomic_path
from pentad.console import log
from pentad.layers.traversal import find_frozen_weights
from pentad.training.distribution import broadcast_bytes, get_distribution


class Checkpoint:
    """The variables of a model and its optimizer, the best weights so far, and the `history`.

    Construction restores them from `path` if it exists, and then gives every worker the chief's state. Frozen weights
    are omitted, because a pretrained encoder has hundreds of MB; the code that builds a model must set them.

    Args:
        path: The `.npz` file, or None to keep the state only in memory. Only the chief reads and writes it.
        model: The model. Arrays are keyed by their index in `model.variables`.
        optimizer_variables: The optimizer state, whose indices follow those of the model.
    """

    def __init__(self, path: Path | None, model: keras.Model, optimizer_variables: Sequence[Any]) -> None:
        frozen_ids, distribution = set(map(id, find_frozen_weights(model))), get_distribution()
        self._path = path if distribution.cluster_spec.is_chief else None
        self.history = History()
        self._state_variables, self._model_weights = (
            {
                f"{prefix}_{index}": variable
                for index, variable in enumerate(variables)
                if id(variable) not in frozen_ids
            }
            for prefix, variables in [("state", [*model.variables, *optimizer_variables]), ("best", model.weights)]
        )
        self._best_weights: dict[str, Any] = {}
        if self._path and self._path.exists():
            with translate_read_errors(self._path, "Delete it to restart that training stage with --resume."):
                self._read_arrays(self._path)
            batches = f" and {len(self.history.batch_losses):,} batches" if self.history.batch_losses else ""
            log.info(f"Resuming after epoch {len(self.history.epochs)}{batches}.")
        if distribution.is_multi_worker:
            self._write_arrays(buffer := io.BytesIO())
            self._read_arrays(io.BytesIO(broadcast_bytes(buffer.getvalue())))

    def record_best_weights(self) -> None:
        """Copies the model's current weights as the best ones."""
        self._best_weights = {key: weight.numpy() for key, weight in self._model_weights.items()}

    def restore_best_weights(self) -> None:
        """Assigns the best weights, if any were recorded, to the model."""
        for key, value in self._best_weights.items():
            self._model_weights[key].assign(value)

    def save(self) -> None:
        """Atomically writes the checkpoint file."""
        if self._path:
            with atomic_path(self._path) as temporary_path:
                self._write_arrays(temporary_path)

    def _read_arrays(self, file: Path | IO[bytes]) -> None:
        with np.load(file) as arrays:
            for key, variable in self._state_variables.items():
                variable.assign(arrays[key])
            self._best_weights = {key: arrays[key] for key in self._model_weights if key in arrays}
            self.history = History.from_json(json.loads(str(arrays["history"])))

    def _write_arrays(self, file: Path | IO[bytes]) -> None:
        state = {key: variable.numpy() for key, variable in self._state_variables.items()}
        np.savez(file, history=json.dumps(self.history.to_json()), **state, **self._best_weights)
