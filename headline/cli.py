"""The arguments of `pentad headline`. The handlers are in `commands`, which is imported only after parsing."""

import argparse
from typing import TYPE_CHECKING, Any

from pentad.cli.arguments import add_reader_arguments, add_text_io_arguments
from pentad.cli.command_group import TaskCommandGroup
from pentad.plugins import TaskPlugin

if TYPE_CHECKING:
    from headline.commands import HeadlineCommands


def add_commands(subparsers: Any) -> None:
    """Adds the task's commands to the argparse action `subparsers`."""
    group = TaskCommandGroup(subparsers, _load_handlers)

    group.add_train_command()
    group.add_evaluate_command("Evaluate a model and the lead baseline against reference titles.")

    parser = group.add_model_command(
        "predict", "Generate a headline for each article.", lambda handlers: handlers.run_predict
    )
    _add_text_arguments(parser)
    parser.add_argument(
        "--candidates", type=int, default=1, metavar="N", help="distinct headlines per article, up to 10 (default: 1)"
    )
    parser.add_argument("--max-words", type=int, metavar="N", help="the word limit of a headline (default: 20)")

    parser = group.add_command(
        "salient",
        "Extract each article's top sentences with lead-biased TextRank. Needs no model.",
        lambda handlers: handlers.run_salient,
    )
    _add_text_arguments(parser)
    add_reader_arguments(parser)
    parser.add_argument("--sentences", type=int, default=3, metavar="N", help="sentences per article (default: 3)")

    parser = group.add_command(
        "syllables", "Split Malay words into syllables. Needs no model.", lambda handlers: handlers.run_syllables
    )
    _add_text_arguments(parser)
    add_reader_arguments(parser)

    group.add_export_command()
    group.add_compare_command("Reproduce the paper's Tables 2 and 3, and add the default model and the lead baseline.")


def _add_text_arguments(parser: argparse.ArgumentParser) -> None:
    add_text_io_arguments(parser)
    parser.add_argument("--text", action="append", help="a text to process instead of a file; may be repeated")


def _load_handlers() -> "HeadlineCommands":
    from headline.commands import HeadlineCommands

    return HeadlineCommands()


PLUGIN = TaskPlugin("generate headlines for Malay news articles", add_commands)
