"""Input and output helpers for the command handlers of all tasks."""

import argparse
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pydantic

from pentad.config import check_setting_names
from pentad.data.loading import prefetch_first_row
from pentad.errors import InputError
from pentad.metrics.classification import build_confusion_table, build_metrics_table
from pentad.tables.writer import check_output_path, print_table, write_table


def get_reader_options(args: argparse.Namespace) -> dict[str, Any]:
    """Returns `--column` and `--encoding` as the `columns` and `encoding` keywords of the Python API."""
    return {"columns": dict(args.column), "encoding": args.encoding}


def get_setting_overrides(
    args: argparse.Namespace, config_class: type[pydantic.BaseModel], **flag_settings: Any
) -> dict[str, Any]:
    """Returns the settings from `--set`, overridden by `--seed` and by those `flag_settings` that are not None.

    Raises:
        InputError: If a name is not a field of `config_class`. It could otherwise collide with a keyword of `fit`.
    """
    flag_settings = {"seed": args.seed, **flag_settings}
    settings = dict(args.set) | {name: value for name, value in flag_settings.items() if value is not None}
    check_setting_names(config_class, settings)
    return settings


def check_text_input(texts: list[Any] | None, has_path: bool) -> None:
    """Raises `InputError` if both `texts` and a path are given, or neither is and standard input is a terminal."""
    if texts and has_path:
        raise InputError("Pass either a file or --text, not both.")
    if not texts and not has_path and sys.stdin.isatty():
        raise InputError("Pass a file, or - for standard input.")


def open_input[Example](
    args: argparse.Namespace, texts: list[Any] | None, stream_examples: Callable[..., Iterator[Example]]
) -> Iterator[Example]:
    """Validates a command's input and `--out`, and returns an iterator over the input.

    Args:
        args: The parsed `path`, `out`, `column` and `encoding`.
        texts: Rows from the command line, which replace `args.path` and standard input, or None.
        stream_examples: Takes a source, column overrides and an encoding, and yields examples.
    """
    check_text_input(texts, args.path is not None)
    check_output_path(args.out, None if texts else args.path or "-")
    return prefetch_first_row(stream_examples(texts or args.path or "-", dict(args.column), args.encoding))


def is_json_output(output_path: Path | None) -> bool:
    """Returns whether results for `output_path` are JSON Lines, the only format that supports nested values."""
    return output_path.suffix.lower() == ".jsonl" if output_path else not sys.stdout.isatty()


def print_split_scores(metadata: Mapping[str, Any], extra_keys: Iterable[str] = ()) -> None:
    """Prints one row per split of `metadata["scores"]`, followed by the values of `extra_keys` in `metadata`."""
    extra_columns = {key: metadata[key] for key in extra_keys}
    write_table([{"part": split, **scores, **extra_columns} for split, scores in metadata["scores"].items()])


def print_metrics(
    metrics: Mapping[str, Any],
    force_json: bool,
    print_tables: Callable[[Mapping[str, Any]], None] = lambda metrics: write_table([metrics]),
) -> None:
    """Prints `metrics` as JSON with `force_json` or if standard output is not a terminal, else with `print_tables`."""
    if force_json or not sys.stdout.isatty():
        print(json.dumps(metrics, ensure_ascii=False))
    else:
        print_tables(metrics)


def print_classification_tables(metrics: Mapping[str, Any], summary_metrics: Iterable[str]) -> None:
    """Prints the per-class `metrics`, one line with the `summary_metrics`, and the confusion matrix."""
    print_table(build_metrics_table(metrics))
    print("\n" + ", ".join(f"{name.replace('_', ' ')} {metrics[name]:.3f}" for name in summary_metrics) + "\n")
    print_table(build_confusion_table(metrics, numbered=True), wrap=False)
