"""Trains a recipe when it is first used, and keeps its run directory in the cache."""

import os
import subprocess
import sys
from pathlib import Path

from pentad.artifacts.run_directory import RunDirectory
from pentad.console import log
from pentad.data.catalog import get_cache_directory
from pentad.errors import InputError


def get_recipe_run(task: str, recipe: str, revision: int) -> Path:
    """Returns the cached run directory of a recipe. If it is unfinished, first trains or resumes it.

    Training runs in a child process, so that it changes neither the random state nor the TensorFlow settings of this
    one, and its memory is released. Its progress goes to standard error.

    Args:
        task: The task name.
        recipe: The name of the public data set, which selects its preset.
        revision: The revision of the recipe. Each has its own directory.

    Raises:
        InputError: If training fails.
    """
    import filelock

    run_directory = RunDirectory(get_cache_directory() / "runs" / f"{task}-{recipe}-{revision}")
    if run_directory.metrics_path.exists():
        return run_directory.path
    log.warning(f"{recipe}: downloading its data and training it once, in {run_directory.path}.")
    run_directory.path.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(run_directory.path.with_suffix(".lock")):
        if not run_directory.metrics_path.exists():  # Another process may have trained it in the meantime.
            arguments = [task, "train", "--data", recipe, "--out", str(run_directory.path), "--resume"]
            process = subprocess.run(
                [sys.executable, "-P", "-m", "pentad", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env={name: value for name, value in os.environ.items() if name != "TF_CONFIG"},
            )
            if process.returncode:
                raise InputError(
                    f"Training {recipe} failed with status {process.returncode}; the cause is on standard error. "
                    f"Try again to resume it, or delete {run_directory.path} to restart it."
                )
    return run_directory.path
