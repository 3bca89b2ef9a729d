"""The layout of a run directory, and how one is selected and opened."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pentad.artifacts.integrity import check_compatibility
from pentad.atomic_files import PathLike, iter_numbered_paths, read_json, write_json
from pentad.console import log
from pentad.errors import InputError


@dataclasses.dataclass(frozen=True)
class RunDirectory:
    """The files of one training run under `path`. `metrics.json` is written last and marks the run as finished."""

    path: Path

    config_path = property(lambda self: self.path / "config.json")
    metrics_path = property(lambda self: self.path / "metrics.json")
    vocabulary_path = property(lambda self: self.path / "vocabulary.json")
    keras_model_path = property(lambda self: self.path / "model.keras")
    saved_model_path = property(lambda self: self.path / "saved_model")
    report_path = property(lambda self: self.path / "report.html")
    tensorboard_path = property(lambda self: self.path / "tensorboard")
    checkpoint_path = property(lambda self: self.path / "checkpoints" / "last.npz")
    # Replaces `metrics.json` as the completion marker while a finished run is being overwritten.
    rewrite_marker_path = property(lambda self: self.path / ".was-finished")

    def read_config(self, task: str) -> dict[str, Any]:
        """Returns the content of `config.json`. Raises `InputError` unless it is a valid config of `task`."""
        try:
            config = read_json(self.config_path)
        except OSError, ValueError:
            config = None
        match config:
            case {"format_version": int(format_version), "task": str(stored_task)}:
                check_compatibility(self.path, format_version, stored_task, task)
                if all(isinstance(config.get(key), dict) for key in ("settings", "data")):
                    return config
        raise InputError(
            f"{self.path} is not a run directory, or is corrupt: it has no valid pentad config.json. "
            f"Pass the directory that `pentad {task} train` wrote."
        )

    def invalidate_metrics(self) -> None:
        """Removes `metrics.json` before the run's files are overwritten. A finished run's model remains loadable."""
        if self.metrics_path.exists():
            self.metrics_path.replace(self.rewrite_marker_path)

    def mark_finished(self, metrics: Mapping[str, Any], elapsed_seconds: float) -> None:
        """Writes `metrics` to `metrics.json`, and logs the run's location and `elapsed_seconds`."""
        write_json(self.metrics_path, metrics)
        self.rewrite_marker_path.unlink(missing_ok=True)
        hint = f", or run `tensorboard --logdir {self.tensorboard_path}`" if self.tensorboard_path.exists() else ""
        log.info(f"Wrote {self.path} in {elapsed_seconds:.0f} s. Open {self.report_path}{hint}.")


def select_run_directory(output_directory: PathLike | None, name: str, resume: bool) -> RunDirectory:
    """Returns `output_directory` or, if it is None, one of `runs/NAME`, `runs/NAME-2` and so on.

    The default is the first of these paths that does not exist or, with `resume`, the last one that does.
    """
    if output_directory is not None:
        return RunDirectory(Path(output_directory))
    candidates = iter_numbered_paths(Path("runs", name))
    path = next(candidates)
    while path.exists():
        next_path = next(candidates)
        if resume and not next_path.exists():
            break
        path = next_path
    return RunDirectory(path)


def open_finished_run(path: PathLike, task: str) -> RunDirectory:
    """Returns the run directory at `path`. Raises `InputError` unless it is a finished run of `task`."""
    run_directory = RunDirectory(Path(path))
    run_directory.read_config(task)
    if not (run_directory.metrics_path.exists() or run_directory.rewrite_marker_path.exists()):
        raise InputError(f"{path} is unfinished. Repeat its training command with --resume.")
    return run_directory
