"""The layout of an exported SavedModel, and its metadata file `assets.extra/pentad.json`."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pentad.artifacts.integrity import FORMAT_VERSION, make_corrupt_file_error
from pentad.atomic_files import read_json, write_json

EXTRA_ASSETS_DIRECTORY = "assets.extra"
METADATA_FILE = f"{EXTRA_ASSETS_DIRECTORY}/pentad.json"
SAVED_MODEL_FILE = "saved_model.pb"
DEFAULT_SIGNATURE = "serving_default"
# The metadata key that lists the signatures whose output for one row depends on the other rows.
JOINT_SIGNATURES_KEY = "joint_signatures"


def write_metadata(saved_model_path: Path, metadata: Mapping[str, Any]) -> None:
    """Writes `metadata` and the format version into the SavedModel directory `saved_model_path`."""
    write_json(saved_model_path / METADATA_FILE, {"format_version": FORMAT_VERSION, **metadata})


def read_metadata(saved_model_path: Path) -> dict[str, Any]:
    """Returns the metadata of the SavedModel directory `saved_model_path`. Raises `InputError` if it is invalid."""
    with contextlib.suppress(OSError, ValueError):
        match metadata := read_json(saved_model_path / METADATA_FILE):
            case {"format_version": int(), "task": str(), "sample": bool()}:
                return metadata
    raise make_corrupt_file_error(saved_model_path / METADATA_FILE)
