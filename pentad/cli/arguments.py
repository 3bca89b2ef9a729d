"""Command-line arguments that several commands share. Each `add_*` function adds them to `parser`."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pentad.runtime.devices import DEVICES, PRECISIONS


def add_reader_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds `--column` and `--encoding`."""
    parser.add_argument(
        "--column",
        type=parse_assignment,
        action="append",
        default=[],
        metavar="FIELD=NAME",
        help="read FIELD from the column NAME; may be repeated",
    )
    parser.add_argument("--encoding", help="the encoding of the input files (default: detected)")


def add_device_argument(parser: argparse.ArgumentParser) -> None:
    """Adds `--device`."""
    parser.add_argument(
        "--device", choices=DEVICES, default="auto", help="the device to run on (default: a GPU if there is one)"
    )


def add_output_directory_argument(parser: argparse.ArgumentParser) -> None:
    """Adds `--out DIR`."""
    parser.add_argument("--out", type=Path, metavar="DIR", help="the output directory (default: a new one under runs/)")


def add_output_file_argument(parser: argparse.ArgumentParser) -> None:
    """Adds `--out FILE`."""
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="a .jsonl, .csv or .xlsx output file (default: standard output)"
    )


def add_settings_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds `--config`, `--set` and `--seed`."""
    parser.add_argument("--config", type=Path, metavar="FILE.toml", help="settings that override the preset")
    parser.add_argument(
        "--set",
        type=parse_assignment,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a setting that overrides --config; may be repeated",
    )
    parser.add_argument("--seed", type=int, metavar="N", help="the random seed (default: 1)")


def add_training_arguments(parser: argparse.ArgumentParser, **train_options: Any) -> None:
    """Adds the data, output, settings and device arguments. `train_options` go to `add_argument("--train")`."""
    parser.add_argument("--data", metavar="NAME", help="a public data set; see `pentad data list`")
    train_options.setdefault("help", "the training set (default: the built-in sample)")
    parser.add_argument("--train", metavar="PATH", **train_options)
    parser.add_argument("--dev", metavar="PATH", help="the validation set (default: split from the training set)")
    parser.add_argument("--test", metavar="PATH", help="the test set, used only for reporting")
    add_output_directory_argument(parser)
    add_settings_arguments(parser)
    parser.add_argument(
        "--minutes", type=float, metavar="M", help="the time limit of each run, which keeps the best model so far"
    )
    parser.add_argument("--resume", action="store_true", help="continue from the last checkpoint")
    add_reader_arguments(parser)
    add_device_argument(parser)
    parser.add_argument(
        "--precision",
        choices=PRECISIONS,
        default="auto",
        help="the training precision (default: mixed on a GPU, otherwise float32)",
    )


def add_evaluation_arguments(parser: argparse.ArgumentParser, input_description: str = "labelled rows") -> None:
    """Adds the input `PATH`, which `input_description` describes, and `--json`."""
    parser.add_argument("path", metavar="PATH", help=f"{input_description}, or - for standard input")
    parser.add_argument("--json", action="store_true", help="print JSON even on a terminal")


def add_text_io_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds an optional input `PATH` of texts, and `--out FILE`."""
    parser.add_argument(
        "path",
        metavar="PATH",
        nargs="?",
        help="a table, one text per line, a directory of text files, or - for standard input",
    )
    add_output_file_argument(parser)


def add_seeds_argument(parser: argparse.ArgumentParser) -> None:
    """Adds `--seeds`."""
    parser.add_argument("--seeds", type=int, default=3, metavar="COUNT", help="runs per model (default: 3)")


def add_preset_argument(parser: argparse.ArgumentParser, extra_presets: Sequence[str] = ()) -> None:
    """Adds `--preset`, with the task's `extra_presets` after those that every task has."""
    parser.add_argument(
        "--preset",
        choices=["default", "paper", *extra_presets],
        default="default",
        help="the recommended settings, or the paper's",
    )


def add_distillation_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds `--teacher` and `--encoder`."""
    parser.add_argument(
        "--teacher", metavar="MODEL", help="a BERT to distil: hf://google-bert/bert-base-chinese, or a directory"
    )
    parser.add_argument(
        "--encoder", action="store_true", default=None, help="use the fine-tuned teacher itself as the model"
    )


def add_cluster_arguments(parser: argparse.ArgumentParser, action_description: str) -> None:
    """Adds `--cluster` and `--workers`. `action_description` is a verb phrase for the work that Dask does."""
    parser.add_argument(
        "--cluster", metavar="ADDRESS", help=f"{action_description} on the Dask scheduler at this address"
    )
    parser.add_argument("--workers", type=int, metavar="N", help=f"{action_description} in N local Dask workers")


def parse_assignment(text: str) -> tuple[str, str]:
    """The argparse type of `NAME=VALUE`: returns both parts of `text`."""
    name, separator, value = text.partition("=")
    if not separator:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name.strip(), value.strip()
