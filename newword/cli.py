"""The commands and arguments of `pentad newword`. Their handlers are in `newword.commands`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pentad.cli import arguments
from pentad.cli.command_group import CommandGroup
from pentad.plugins import TaskPlugin

if TYPE_CHECKING:
    from newword.commands import NewWordCommands


def add_commands(subparsers: Any) -> None:
    """Adds `discover`, `train`, `evaluate`, `predict` and `compare` to the argparse action `subparsers`."""
    group = CommandGroup(subparsers, _load_handlers)

    parser = group.add_command(
        "discover", "List the new words of a text. No training is required.", lambda handlers: handlers.run_discover
    )
    parser.add_argument("--model", dest="run", type=Path, metavar="RUN", help="a run directory that `train` wrote")
    arguments.add_preset_argument(parser)
    _add_discovery_arguments(parser)

    parser = group.add_command(
        "train", "Train on the gold words of a text and write a run directory.", lambda handlers: handlers.run_train
    )
    _add_training_arguments(parser)
    arguments.add_preset_argument(parser)
    parser.add_argument(
        "--minutes", type=float, metavar="M", help="the time limit; the training text is truncated to meet it"
    )
    parser.add_argument("--resume", action="store_true", help="finish an interrupted run")

    parser = group.add_command(
        "evaluate", "Evaluate the discovered words against gold words.", lambda handlers: handlers.run_evaluate
    )
    parser.add_argument(
        "run", type=Path, nargs="?", metavar="RUN", help="a run directory (default: the untrained preset)"
    )
    arguments.add_evaluation_arguments(parser, "a text")
    _add_word_list_arguments(parser, "--", "the text", gold_required=True)
    arguments.add_preset_argument(parser)
    _add_common_arguments(parser)

    parser = group.add_command(
        "predict", "Equivalent to `discover --model RUN`.", lambda handlers: handlers.run_discover
    )
    parser.add_argument("run", type=Path, metavar="RUN", help="a run directory that `train` wrote")
    parser.set_defaults(preset="default")
    _add_discovery_arguments(parser)

    parser = group.add_command(
        "compare",
        "Reproduce the paper's per-filter tables, and compare with the default method and jieba's HMM.",
        lambda handlers: handlers.run_compare,
    )
    _add_training_arguments(parser)
    arguments.add_seeds_argument(parser)


def _load_handlers() -> "NewWordCommands":
    from newword.commands import NewWordCommands

    return NewWordCommands()


def _add_common_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_settings_arguments(parser)
    arguments.add_reader_arguments(parser)


def _add_discovery_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="tables, files with one post per line, directories of text files, or - for standard input",
    )
    parser.add_argument("--text", action="append", help="a post, instead of files; may be repeated")
    arguments.add_output_file_argument(parser)
    parser.add_argument(
        "--top", type=int, metavar="N", help="list the N highest-scoring words (default: all above the threshold)"
    )
    parser.add_argument(
        "--known", action="append", default=[], metavar="FILE", help="words to exclude; may be repeated"
    )
    parser.add_argument(
        "--since", metavar="DATE", help="list the words that are new from this date on, relative to earlier posts"
    )
    parser.add_argument("--until", metavar="DATE", help="ignore posts after this date")
    parser.add_argument("--dictionary", type=Path, metavar="FILE", help="also write a jieba user dictionary")
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="also write an HTML report with trend plots")
    arguments.add_cluster_arguments(parser, "count n-grams")
    _add_common_arguments(parser)


def _add_word_list_arguments(
    parser: argparse.ArgumentParser, flag_prefix: str, text_description: str, gold_required: bool = False
) -> None:
    parser.add_argument(
        f"{flag_prefix}gold", required=gold_required, metavar="WORDS", help=f"all new words of {text_description}"
    )
    parser.add_argument(
        f"{flag_prefix}neutral", metavar="WORDS", help="words that count as neither correct nor incorrect"
    )


def _add_training_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--train", metavar="TEXT", help="the training text (default: the built-in sample)")
    _add_word_list_arguments(parser, "--", "the training text")
    parser.add_argument("--test", metavar="TEXT", help="the test text, used only for reporting")
    _add_word_list_arguments(parser, "--test-", "the test text")
    arguments.add_output_directory_argument(parser)
    _add_common_arguments(parser)


PLUGIN = TaskPlugin("discover new words in Chinese text", add_commands)
