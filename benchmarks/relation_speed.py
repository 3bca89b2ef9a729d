"""Compares speed with PyTorch: training, and prediction from raw text through each interface.

python -m benchmarks.relation_speed --data distant55k

Each `time_*` function is a system for `compare_systems`.
"""

import argparse
import itertools
import sys
from pathlib import Path
from typing import Any

import re_bgru_2att
from benchmarks.harness.speed import Rows, compare_systems, time_command, time_function
from benchmarks.harness.timing import PENTAD_COMMAND, measure_best_seconds
from pentad.data.loading import DataSources
from pentad.runtime.time_budget import TimeBudget
from re_bgru_2att.config import PRESETS, RelationConfig
from re_bgru_2att.data.examples import read_labelled_examples
from re_bgru_2att.task import TASK_SPEC

TARGET_TRAINING_ROWS = 6000


def time_torch(use_buckets: bool, train_rows: Rows, test_rows: Rows, directory: Path) -> dict[str, str]:
    """Times the PyTorch baseline, with length bucketing if `use_buckets`."""
    import torch

    from benchmarks.baselines.relation_torch import RelationNetwork

    characters = sorted({character for row in train_rows for character in row["text"]})
    labels = sorted({row["relation"] for row in train_rows})
    network = RelationNetwork(characters, labels)
    epochs = network.iter_training_epochs(train_rows, use_buckets)
    cells = {"train, rows/s": f"{len(train_rows) / measure_best_seconds(lambda: next(epochs), 2):,.0f}"}
    cells |= time_function("Python", lambda rows: network.predict(rows, use_buckets), test_rows)
    if not use_buckets:
        weights_path = directory / "torch.pt"
        torch.save({"characters": characters, "labels": labels, "weights": network.state_dict()}, weights_path)
        cells |= time_command(directory, sys.executable, "-m", "benchmarks.baselines.relation_torch", weights_path)
    return cells


def time_pentad(preset: str, train_rows: Rows, test_rows: Rows, directory: Path) -> dict[str, str]:
    """Times pentad's `preset`."""
    run_path = directory / preset
    re_bgru_2att.fit(train_rows, out=run_path, preset=preset, epochs=1, vector_epochs=0)
    import tensorflow as tf

    from re_bgru_2att.training.setup import build_trainer

    examples, config = read_labelled_examples(train_rows), RelationConfig(**PRESETS[preset])
    trainer = build_trainer(config, examples, examples[:10], TimeBudget(), train_embeddings=False)
    epochs = itertools.count(1)
    epoch_seconds = measure_best_seconds(
        lambda: [float(trainer.train_step(batch, 0.5)) for batch in trainer.build_dataset(next(epochs))[0]], 2
    )
    saved_model = tf.saved_model.load(str(run_path / "saved_model"))

    def call_signature(rows: Rows) -> object:
        inputs = {field: tf.constant([row[field] for row in rows]) for field in ("head", "tail", "text")}
        return saved_model.signatures["serving_default"](**inputs)["predicted"].numpy()

    return {
        "train, rows/s": f"{trainer.rows_per_epoch / epoch_seconds:,.0f}",
        **time_function("Python", re_bgru_2att.load(run_path).predict, test_rows),
        **time_command(directory, *PENTAD_COMMAND, "relation", "predict", run_path),
        **time_function("SavedModel", call_signature, test_rows),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "train", "test"):
        parser.add_argument(f"--{name}")
    args = parser.parse_args()
    examples = TASK_SPEC.load_splits(DataSources(dataset_name=args.data, train=args.train, test=args.test)).examples
    # Whole bags are sampled, so that the bag sizes are those of the real data.
    pairs = sorted({example.pair for example in examples["train"]})
    sampled_pairs = set(pairs[:: max(len(examples["train"]) // TARGET_TRAINING_ROWS, 1)])
    train_rows = [example.row.fields for example in examples["train"] if example.pair in sampled_pairs]
    test_rows = [example.row.fields for example in examples["test"]]
    systems: dict[str, tuple[Any, Any]] = {
        "PyTorch, length 70": (time_torch, False),
        "PyTorch, buckets": (time_torch, True),
        "pentad, paper": (time_pentad, "paper"),
        "pentad, default": (time_pentad, "default"),
    }
    compare_systems(systems, train_rows, test_rows)


if __name__ == "__main__":
    main()
