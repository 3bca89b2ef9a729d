"""Atomic writes of files and directories."""

import contextlib
import itertools
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

STAGING_PREFIX = ".staging-"

PathLike = str | os.PathLike[str]


@contextlib.contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """Yields a temporary path for a file or directory, and renames it to `target` if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=target.parent) as staging_directory:
        temporary_path = Path(staging_directory, target.name)
        yield temporary_path
        if temporary_path.is_dir() and target.is_dir():
            target.rename(Path(staging_directory, f"{target.name}.old"))
        elif target.is_file():
            shutil.copymode(target, temporary_path)  # Preserves restrictive permissions.
        temporary_path.replace(target)


def remove_staging_directories(directory: Path) -> None:
    """Deletes what `atomic_path` left in `directory` in a killed process. The caller must hold the directory's lock."""
    for staging_directory in list(directory.glob(f"{STAGING_PREFIX}*")):
        shutil.rmtree(staging_directory)


def iter_numbered_paths(path: Path) -> Iterator[Path]:
    """Yields `path`, then `path` with a numeric suffix, indefinitely: `name.svg`, `name-2.svg`, `name-3.svg`."""
    return (path if number == 1 else path.with_stem(f"{path.stem}-{number}") for number in itertools.count(1))


def write_text(path: Path, text: str) -> None:
    """Atomically writes `text` to `path` as UTF-8."""
    with atomic_path(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path, value: Any) -> None:
    """Atomically writes `value` to `path` as indented JSON."""
    write_text(path, json.dumps(value, ensure_ascii=False, indent=1) + "\n")


def read_json(path: Path) -> Any:
    """Returns the parsed content of the JSON file `path`."""
    return json.loads(path.read_bytes())
