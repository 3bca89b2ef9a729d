"""Trains a task's default model with several seeds, each in its own process, for the quality benchmarks."""

import argparse
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from benchmarks.harness.timing import PENTAD_COMMAND, run_process
from pentad.atomic_files import read_json


def train_seeds(
    task: str,
    description: str | None,
    select_metrics: Callable[[Mapping[str, Any]], dict[str, float]],
    *extra_data_options: str,
) -> tuple[argparse.Namespace, list[dict[str, float]]]:
    """Parses the command line, and trains one run per seed.

    Args:
        task: The task name.
        description: The benchmark's help text.
        select_metrics: Selects what to report from a run's test metrics.
        *extra_data_options: Options of `train` to forward, besides `data`, `train`, `dev` and `test`.

    Returns:
        The parsed arguments, and the selected metrics of each seed.
    """
    parser = argparse.ArgumentParser(description=description)
    data_options = ("data", "train", "dev", "test", *extra_data_options)
    for name in data_options:
        parser.add_argument(f"--{name}")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, help="keep the runs in this directory")
    args = parser.parse_args()
    data_flags = [f"--{name}={value}" for name, value in vars(args).items() if name in data_options and value]

    results = []
    with tempfile.TemporaryDirectory() as temporary_directory:
        for seed in range(1, args.seeds + 1):
            run_path = (args.out or Path(temporary_directory)) / f"seed-{seed}"
            process = run_process(*PENTAD_COMMAND, task, "train", *data_flags, "--seed", seed, "--out", run_path)
            results.append(select_metrics(read_json(run_path / "metrics.json")["test"]))
            print(f"seed {seed}: {process.seconds:.0f} s, {process.peak_gigabytes:.2f} GB, {results[-1]}", flush=True)
    return args, results
