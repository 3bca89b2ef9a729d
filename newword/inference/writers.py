"""Validates the output paths of `discover`, and writes its jieba user dictionary."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pentad.atomic_files import PathLike, write_text
from pentad.errors import InputError
from pentad.tables.reader import is_document
from pentad.tables.writer import check_not_input_path


def check_output_paths(output_paths: Mapping[str, PathLike | None], inputs: Sequence[object]) -> None:
    """Raises `InputError` if an output is a directory, or would overwrite an input or another output.

    Args:
        output_paths: The path, or None, of each command-line option.
        inputs: The command's inputs. Those that are not paths are ignored.
    """
    option_by_path: dict[Path, str] = {}
    for option, path in ((option, Path(path)) for option, path in output_paths.items() if path):
        if path.is_dir():
            raise InputError(f"{option} {path} is a directory. Pass a file path.")
        if (first_option := option_by_path.setdefault(path.resolve(), option)) != option:
            raise InputError(f"{option} and {first_option} both refer to {path}. Choose a different path for one.")
        for source in inputs:
            if isinstance(source, str | os.PathLike):
                check_not_input_path(path, source, option)
                if path.exists() and is_document(path) and _is_within_directory(path, source):
                    raise InputError(
                        f"{option} {path} is one of the input files in {source}. Choose another directory."
                    )


def _is_within_directory(path: Path, directory: PathLike) -> bool:
    return path.resolve().is_relative_to(Path(directory).resolve())


def write_user_dictionary(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    """Writes the `word` of each of `rows` to `path`, one per line.

    Counts are omitted, so that jieba assigns each word the lowest count that keeps it from being split.
    """
    write_text(path, "".join(f"{row['word']}\n" for row in rows))
