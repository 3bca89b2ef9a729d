"""Content hashes, format version checks and errors for corrupt stored files."""

import contextlib
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pentad.errors import InputError

FORMAT_VERSION = 1
_RESTORE_ADVICE = "Restore the complete directory."


def compute_fingerprint(value: Any) -> str:
    """Returns the SHA-256 hex digest of `value` serialized as JSON."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def describe_file(path: Path) -> dict[str, str]:
    """Returns the `name` and `sha256` that `config.json` records for the input file `path`."""
    try:
        with path.open("rb") as stream:
            return {"name": path.name, "sha256": hashlib.file_digest(stream, "sha256").hexdigest()}
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def make_corrupt_file_error(path: Path, advice: str = _RESTORE_ADVICE) -> InputError:
    """Returns the error for an unreadable stored file `path`. `advice` is a sentence that states the fix."""
    return InputError(f"{path} is missing or corrupt. {advice}")


@contextlib.contextmanager
def translate_read_errors(path: Path, advice: str = _RESTORE_ADVICE) -> Iterator[None]:
    """Converts any exception in the block to `make_corrupt_file_error(path, advice)`.

    Each library raises its own exception types for a truncated file, so the block must only read `path`.
    """
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        raise make_corrupt_file_error(path, advice) from error


def check_format_version(directory: Path, format_version: int) -> None:
    """Raises `InputError` if the `format_version` stored in `directory` is newer than this release supports."""
    if format_version > FORMAT_VERSION:
        raise InputError(
            f"{directory} has format version {format_version}, from a newer release. Upgrade pentad to open it."
        )


def check_compatibility(directory: Path, format_version: int, stored_task: str, expected_task: str) -> None:
    """Raises `InputError` if `directory` has an unsupported `format_version` or belongs to another task."""
    check_format_version(directory, format_version)
    if stored_task != expected_task:
        raise InputError(f"{directory} contains a {stored_task} model. Use `pentad {stored_task}` with it.")
