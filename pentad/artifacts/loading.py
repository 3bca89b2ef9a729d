"""Resolves a run directory or an export to a SavedModel, without importing TensorFlow."""

from pathlib import Path
from typing import Any

from pentad.artifacts.integrity import check_compatibility
from pentad.artifacts.metadata import METADATA_FILE, read_metadata
from pentad.artifacts.run_directory import RunDirectory, open_finished_run
from pentad.atomic_files import PathLike
from pentad.console import log

SAMPLE_MODEL_WARNING = (
    "This model was trained on the built-in sample. It demonstrates the tool; do not rely on its "
    "predictions. Train your own with --train FILE or --data NAME."
)


def find_saved_model(directory: PathLike, task: str) -> tuple[Path, dict[str, Any]]:
    """Locates a SavedModel of `task`, and logs a warning if it was trained on the built-in sample.

    Args:
        directory: A run directory, an exported version, or a directory of versions, of which the highest is used.
        task: The expected task name.

    Returns:
        The path of the SavedModel, and its metadata.
    """
    path = locate_saved_model(directory, task)
    metadata = read_metadata(path)
    check_compatibility(path, metadata["format_version"], metadata["task"], task)
    if metadata["sample"]:
        log.warning(SAMPLE_MODEL_WARNING)
    return path, metadata


def locate_saved_model(directory: PathLike, task: str) -> Path:
    """Returns the path that `find_saved_model` does for `directory` and `task`, without reading its metadata."""
    path = Path(directory)
    if (path / METADATA_FILE).exists():
        return path
    versions = list_versions(path)
    return versions[max(versions)] if versions else open_finished_run(directory, task).saved_model_path


def is_stored_model(path: Path) -> bool:
    """Returns whether `path` is a run directory, an exported version, or a directory of versions."""
    run_directory = RunDirectory(path)
    has_version = any((version_path / METADATA_FILE).exists() for version_path in [path, *list_versions(path).values()])
    return has_version or run_directory.saved_model_path.exists() or run_directory.checkpoint_path.parent.exists()


def list_versions(model_directory: Path) -> dict[int, Path]:
    """Returns the entries of `model_directory` that have a numeric name, by version number."""
    return {int(path.name): path for path in model_directory.glob("*") if path.name.isdecimal()}
