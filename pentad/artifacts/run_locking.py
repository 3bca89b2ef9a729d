"""Exclusive write access to a run directory, and the checks that protect an existing run."""

import contextlib
import shutil
from collections.abc import Iterator, Mapping
from typing import Any

from pentad.artifacts.integrity import FORMAT_VERSION
from pentad.artifacts.run_directory import RunDirectory, select_run_directory
from pentad.atomic_files import STAGING_PREFIX, PathLike, remove_staging_directories, write_json
from pentad.errors import InputError

_LOCK_FILE = ".lock"
# These only extend a run. Changing any other setting would mix two configurations in one model.
_SETTINGS_MUTABLE_ON_RESUME = ("epochs", "patience")

# The `name`, `sha256` and optional `rows` of each split and each other input of a run.
type DataDescription = Mapping[str, Mapping[str, Any]]


def select_writable_directory(output_directory: PathLike | None, task: str, resume: bool) -> RunDirectory:
    """Returns the result of `select_run_directory`, after `check_writable`."""
    run_directory = select_run_directory(output_directory, task, resume)
    check_writable(run_directory, task, resume)
    return run_directory


def check_writable(run_directory: RunDirectory, task: str, resume: bool) -> None:
    """Raises `InputError` unless `run_directory` is new or empty or, with `resume`, is a run of `task`."""
    directory = run_directory.path
    if directory.is_file():
        raise InputError(f"{directory} is a file. Pass a new directory to --out.")
    if any(path.name != _LOCK_FILE and not path.name.startswith(STAGING_PREFIX) for path in directory.glob("*")):
        if not resume:
            raise InputError(f"{directory} is not empty. Pass a new directory to --out, or continue with --resume.")
        run_directory.read_config(task)


@contextlib.contextmanager
def lock_run_directory(
    run_directory: RunDirectory, task: str, settings: Mapping[str, Any], data_description: DataDescription, resume: bool
) -> Iterator[None]:
    """Locks `run_directory` for the duration of the block, and writes its `config.json`.

    Args:
        run_directory: The directory, which is created if necessary.
        task: The task name.
        settings: All settings of the run.
        data_description: The hashes of the run's inputs.
        resume: Whether an existing run may be continued. Its settings and data must be unchanged.

    Raises:
        InputError: If another process holds the lock, or the directory cannot be used.
    """
    import filelock

    run_directory.path.mkdir(parents=True, exist_ok=True)
    # The operating system releases this lock when the process exits, so `kill -9` leaves no stale lock.
    lock = filelock.FileLock(run_directory.path / _LOCK_FILE, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(
            f"Another process is training in {run_directory.path}. Wait, or pass a new directory to --out."
        ) from None
    try:
        check_writable(run_directory, task, resume)
        if run_directory.config_path.exists():
            check_unchanged(run_directory, task, settings, data_description)
        for directory, _, _ in run_directory.path.walk():
            remove_staging_directories(directory)
        config = {"format_version": FORMAT_VERSION, "task": task, "settings": settings, "data": data_description}
        write_json(run_directory.config_path, config)
        try:
            yield
        except InputError:
            # If nothing was trained, clean up so that the corrected command can reuse the directory.
            if not (run_directory.checkpoint_path.parent.exists() or run_directory.saved_model_path.exists()):
                run_directory.config_path.unlink()
                shutil.rmtree(run_directory.tensorboard_path, ignore_errors=True)
            raise
    finally:
        lock.release()


def check_unchanged(
    run_directory: RunDirectory, task: str, settings: Mapping[str, Any], data_description: DataDescription
) -> None:
    """Raises `InputError` if `settings` or a hash in `data_description` differs from the run's `config.json`."""
    stored_config = run_directory.read_config(task)
    for input_name in sorted(data_description.keys() | stored_config["data"].keys()):
        stored_input = stored_config["data"].get(input_name, {})
        if data_description.get(input_name, {}).get("sha256") != stored_input.get("sha256"):
            raise InputError(
                f"The {input_name} data differs from the data that {run_directory.path} was started with "
                f"({stored_input.get('name', 'none')}). Pass the same data to resume, or start a new run with "
                "another --out."
            )
    for name, stored_value in stored_config["settings"].items():
        if name not in _SETTINGS_MUTABLE_ON_RESUME and settings.get(name) != stored_value:
            raise InputError(
                f"{run_directory.path} was started with {name}={stored_value!r}, not {settings.get(name)!r}. "
                "Use the same settings to resume, or start a new run with another --out."
            )
