"""Validates the run that `--init-from` names, and derives the settings from it, without importing TensorFlow."""

import dataclasses
from pathlib import Path
from typing import Any

from pentad.artifacts.integrity import compute_fingerprint, describe_file
from pentad.artifacts.metadata import read_metadata
from pentad.artifacts.run_directory import RunDirectory, open_finished_run
from pentad.errors import InputError
from sentiment.config import MODEL_SETTINGS, TASK_NAME, SentimentConfig, read_stored_config

_FINE_TUNING_DEFAULTS = {"epochs": 4, "learning_rate": 0.005, "vector_learning_share": 1, "minimum_count": 2}


@dataclasses.dataclass(frozen=True)
class BaseRun:
    """The finished run in `directory` that another run starts from, with its `config` and its model's `metadata`."""

    directory: RunDirectory
    config: SentimentConfig
    metadata: dict[str, Any]

    @classmethod
    def open(cls, path: Path) -> "BaseRun":
        """Reads the run at `path`. Raises `InputError` if it is not a finished run that can be fine-tuned."""
        directory = open_finished_run(path, TASK_NAME)
        config = read_stored_config(directory)
        if config.encoder:
            raise InputError(f"--init-from {path} was trained with --encoder. Pass a run of the default network.")
        return cls(directory, config, read_metadata(directory.saved_model_path))

    def describe_weights(self) -> dict[str, dict[str, str]]:
        """Returns the entry of the new run's data description that identifies this model."""
        checksums = [describe_file(path) for path in (self.directory.keras_model_path, self.directory.vocabulary_path)]
        return {"init_from": {"name": self.directory.path.resolve().name, "sha256": compute_fingerprint(checksums)}}

    def derive_config(self, config: SentimentConfig) -> SentimentConfig:
        """Returns `config` with this run's `MODEL_SETTINGS`, and with the fine-tuning defaults where it sets nothing.

        Raises:
            InputError: If `config` sets one of `MODEL_SETTINGS` to another value, or lacks this run's user dictionary.
        """
        inherited_settings = self.config.model_dump(include=set(MODEL_SETTINGS))
        explicit_settings = config.model_dump(exclude_unset=True)
        for name, value in inherited_settings.items():
            if explicit_settings.get(name, value) != value:
                raise InputError(
                    f"--init-from {self.directory.path} has {name}={value!r}, which fine-tuning cannot change to "
                    f"{explicit_settings[name]!r}. Remove that setting or preset."
                )
        if self.config.user_dictionary and not config.user_dictionary:
            raise InputError(
                f"--init-from {self.directory.path} was trained with a user dictionary. Add --set user_dictionary=FILE."
            )
        return SentimentConfig.model_validate(_FINE_TUNING_DEFAULTS | explicit_settings | inherited_settings)
