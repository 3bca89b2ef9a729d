"""Kills a command at random times, and checks that finished runs load and that --resume matches an uninterrupted run.

python -m benchmarks.crashes sentiment train --set epochs=30
python -m benchmarks.crashes kgnas search --rounds 3

The export of the run is then killed equally often.
"""

import argparse
import contextlib
import filecmp
import io
import random
import subprocess
import tempfile
import zipfile
from pathlib import Path

import h5py
import numpy as np

from benchmarks.harness.timing import PENTAD_COMMAND, run_process
from pentad.artifacts.loading import find_saved_model, list_versions
from pentad.artifacts.run_directory import RunDirectory
from pentad.atomic_files import STAGING_PREFIX, read_json
from pentad.runtime.startup import initialize_tensorflow
from pentad.tables import write_table


def run_until_killed(command: list[object], timeout_seconds: float) -> bool:
    """Runs `command`, and returns whether it had to be killed after `timeout_seconds`."""
    with contextlib.suppress(subprocess.TimeoutExpired):
        subprocess.run(list(map(str, command)), capture_output=True, timeout=timeout_seconds, check=True)
        return False
    return True


def read_weights(run_directory: RunDirectory) -> np.ndarray:
    """Returns the weights of all Keras files in `run_directory` as one flat array."""
    arrays: list[np.ndarray] = []
    for path in sorted(run_directory.path.glob("*.keras")):
        with zipfile.ZipFile(path) as archive, h5py.File(io.BytesIO(archive.read("model.weights.h5"))) as file:
            file.visititems(lambda _, item: arrays.append(item[()].ravel()) if isinstance(item, h5py.Dataset) else None)
    return np.concatenate(arrays)


def read_trials(run_directory: RunDirectory) -> list[tuple[str, float]]:
    """Returns the architecture and score of each search trial in `run_directory`; empty without a search."""
    path = run_directory.path / "search.json"
    return [(trial["architecture"], trial["score"]) for trial in read_json(path)["trials"]] if path.exists() else []


def kill_training(
    pentad_args: list[str], reference: RunDirectory, interrupted: RunDirectory, kill_count: int, rng: random.Random
) -> dict[str, object]:
    """Trains `reference` once and `interrupted` with `kill_count` kills, and returns how the two differ.

    Each attempt resumes the previous one. Once `interrupted` has finished, it must load after every later kill.
    """
    duration_seconds = run_process(*PENTAD_COMMAND, *pentad_args, "--out", reference.path).seconds
    device = initialize_tensorflow("cpu")
    from pentad.artifacts.saved_model import load_saved_model

    command: list[object] = [*PENTAD_COMMAND, *pentad_args, "--out", interrupted.path, "--resume"]
    has_finished, trial_count = False, 0
    while kill_count > 0:
        if run_until_killed(command, rng.uniform(0.1, 0.5) * duration_seconds):
            kill_count -= 1
        else:
            duration_seconds *= 0.7  # Resuming a finished run takes less time.
        has_finished = has_finished or interrupted.metrics_path.exists()
        if has_finished:
            load_saved_model(find_saved_model(interrupted.path, pentad_args[0])[0], device)
        if len(read_trials(interrupted)) < trial_count:
            raise SystemExit("A finished search trial was lost.")
        trial_count = len(read_trials(interrupted))
    run_process(*command)
    difference = float(np.abs(read_weights(interrupted) - read_weights(reference)).max())
    return {"largest_difference": difference, "same_candidates": read_trials(interrupted) == read_trials(reference)}


def kill_exports(
    task: str, run_directory: RunDirectory, model_directory: Path, kill_count: int, rng: random.Random
) -> dict[str, object]:
    """Kills `kill_count` exports to `model_directory`, runs one more, and returns counts of what they left.

    Copying takes milliseconds, so each kill follows the appearance of the staging directory after a random delay.
    """

    def list_staging_directories() -> set[Path]:
        return set(model_directory.glob(f"{STAGING_PREFIX}*"))

    command = list(map(str, [*PENTAD_COMMAND, task, "export", run_directory.path, "--to", model_directory]))
    for _ in range(kill_count):
        stale_directories = list_staging_directories()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and list_staging_directories() <= stale_directories:
                pass
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(rng.uniform(0, 0.005))
            process.kill()
    run_process(*command)
    source = run_directory.saved_model_path
    file_names = [str(path.relative_to(source)) for path in source.rglob("*") if path.is_file()]
    versions = list_versions(model_directory).values()
    is_complete = [filecmp.cmpfiles(source, path, file_names, shallow=False)[0] == file_names for path in versions]
    return {
        "versions": len(is_complete),
        "complete_versions": sum(is_complete),
        "staging_directories": len(list_staging_directories()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=10)
    parser.add_argument("pentad_args", nargs=argparse.REMAINDER, help="a pentad training command, without --out")
    args, rng = parser.parse_args(), random.Random(0)
    with tempfile.TemporaryDirectory() as directory:
        reference, interrupted = (RunDirectory(Path(directory, name)) for name in ("reference", "interrupted"))
        results = kill_training(args.pentad_args, reference, interrupted, args.kills, rng)
        results |= kill_exports(args.pentad_args[0], interrupted, Path(directory, "models"), args.kills, rng)
    write_table([{"command": " ".join(args.pentad_args), **results}])


if __name__ == "__main__":
    main()
