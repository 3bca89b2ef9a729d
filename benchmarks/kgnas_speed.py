"""Compares link prediction with PyKEEN, which gets five times as long to train.

python -m benchmarks.kgnas_speed DIR     # with train.txt, valid.txt and test.txt
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import kgnas
from benchmarks.harness.timing import PENTAD_COMMAND, measure_best_seconds, run_process
from pentad.reporting.comparison_table import format_markdown_table

BASELINE_TIME_FACTOR = 5
# RotatE would take many minutes to rank every test triple.
BASELINE_FLAGS = {"ComplEx": [], "RotatE": ["--sample"]}


def measure_pentad(data_directory: Path, embedding_dim: int, epoch_count: int) -> dict[str, float]:
    """Trains on `data_directory`, and returns the training time, the test MRR and the ranking time."""
    test_path = next(data_directory.glob("test.*"))
    settings = [f"--set=dimension={embedding_dim}", f"--set=epochs={epoch_count}"]
    with tempfile.TemporaryDirectory() as run_path:
        process = run_process(
            *PENTAD_COMMAND, "kgnas", "train", "--train", data_directory, "--out", run_path, *settings
        )
        predictor = kgnas.load(run_path)
        metrics = predictor.evaluate(test_path)
        return {
            "training, s": process.seconds,
            "epochs": epoch_count,
            "MRR": metrics["mrr"],
            "triples ranked": metrics["count"],
            "ranking, s": measure_best_seconds(lambda: predictor.evaluate(test_path)),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--width", type=int, default=128, help="the embedding dimension, in real numbers")
    parser.add_argument("--epochs", type=int, default=4)
    args = parser.parse_args()
    results = {"pentad": measure_pentad(args.directory, args.width, args.epochs)}
    seconds = BASELINE_TIME_FACTOR * results["pentad"]["training, s"]
    for name, flags in BASELINE_FLAGS.items():
        command = [sys.executable, "-m", "benchmarks.baselines.kgnas_pykeen", name, args.directory, args.width, seconds]
        results[f"PyKEEN {name}"] = {"training, s": seconds, **json.loads(run_process(*command, *flags).stdout)}
    table = [{"": name, **{key: f"{value:.4g}" for key, value in values.items()}} for name, values in results.items()]
    print(format_markdown_table(table))


if __name__ == "__main__":
    main()
