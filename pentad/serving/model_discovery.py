"""Finds the models and versions in a directory, and reads their metadata, without importing TensorFlow."""

import contextlib
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pentad.artifacts.integrity import check_format_version
from pentad.artifacts.loading import list_versions
from pentad.artifacts.metadata import (
    DEFAULT_SIGNATURE,
    JOINT_SIGNATURES_KEY,
    METADATA_FILE,
    SAVED_MODEL_FILE,
    read_metadata,
)
from pentad.artifacts.run_directory import RunDirectory
from pentad.errors import InputError


def find_models(model_root: Path) -> dict[str, dict[int, Path]]:
    """Lists the models under a directory.

    Args:
        model_root: A directory of model directories, or one model directory. A run directory or an unversioned
            SavedModel counts as a model with only version 1.

    Returns:
        The SavedModel directories, by model name and version number.
    """
    root_versions = _find_versions(model_root)
    if any((path / SAVED_MODEL_FILE).exists() for path in root_versions.values()):
        return {model_root.resolve().name: root_versions}
    # A colon ends the model name in a URL, so a directory with a colon in its name is unreachable.
    candidates = (
        path for path in sorted(model_root.iterdir()) if not path.name.startswith(".") and ":" not in path.name
    )
    return {path.name: versions for path in candidates if (versions := _find_versions(path))}


def _find_versions(model_directory: Path) -> dict[int, Path]:
    for saved_model_path in (model_directory, RunDirectory(model_directory).saved_model_path):
        if (saved_model_path / SAVED_MODEL_FILE).exists():
            return {1: saved_model_path}
    return {version: path for version, path in list_versions(model_directory).items() if path.is_dir()}


def check_model_root(model_root: Path) -> None:
    """Raises `InputError` unless `model_root` contains a model, or is empty because the first export is pending."""
    if not model_root.is_dir() or (any(model_root.glob("[!.]*")) and not find_models(model_root)):
        raise InputError(
            f"There is no model in {model_root}. Pass the MODELS directory of `pentad TASK export RUN --to "
            "MODELS/NAME`, one model directory, or a run directory."
        )


def fingerprint_directory(directory: Path) -> frozenset[tuple[str, int, int]]:
    """Returns the path, size and modification time of every regular file under `directory`."""
    entries = set()
    for path in directory.rglob("*"):
        with contextlib.suppress(OSError):  # A concurrent writer may have moved the file since it was listed.
            if stat.S_ISREG((file_stat := path.stat()).st_mode):
                entries.add((str(path), file_stat.st_size, file_stat.st_mtime_ns))
    return frozenset(entries)


def read_optional_metadata(saved_model_path: Path) -> dict[str, Any]:
    """Returns the metadata of the SavedModel at `saved_model_path`, or an empty dict for a third-party model."""
    if not (saved_model_path / METADATA_FILE).exists():
        return {}
    metadata = read_metadata(saved_model_path)
    check_format_version(saved_model_path, metadata["format_version"])
    return metadata


def has_independent_rows(metadata: Mapping[str, Any], signature_name: str) -> bool:
    """Returns whether `metadata` guarantees that each output row of `signature_name` depends only on its input row.

    Only then may different clients' rows share a batch. Metadata without `joint_signatures` guarantees it only for
    the default signature.
    """
    if JOINT_SIGNATURES_KEY in metadata:
        return signature_name not in metadata[JOINT_SIGNATURES_KEY]
    return bool(metadata) and signature_name == DEFAULT_SIGNATURE
