"""The arguments of `pentad sentiment`. The handlers are in `commands`, which is imported only after parsing."""

import argparse
from typing import TYPE_CHECKING, Any

from pentad.cli.arguments import add_distillation_arguments, add_text_io_arguments, parse_assignment
from pentad.cli.command_group import TaskCommandGroup
from pentad.plugins import TaskPlugin

if TYPE_CHECKING:
    from sentiment.commands import SentimentCommands


def add_commands(subparsers: Any) -> None:
    """Adds the task's commands to the argparse action `subparsers`."""
    group = TaskCommandGroup(subparsers, _load_handlers)

    parser = group.add_train_command(
        extra_presets=["general"],
        action="append",
        help="the training set; may be repeated (default: the built-in sample)",
    )
    parser.add_argument("--init-from", metavar="RUN", help="fine-tune this run directory, or the recipe `general`")
    parser.add_argument(
        "--aspects",
        metavar="PATH",
        action="append",
        help="texts with labelled opinion targets, to train the tagger of `predict --aspects`; may be repeated",
    )
    _add_unlabelled_argument(parser)
    add_distillation_arguments(parser)

    parser = group.add_evaluate_command()
    parser.add_argument(
        "--map-label",
        type=parse_assignment,
        action="append",
        default=[],
        metavar="OLD=NEW",
        help="rename a label of the file or of the model, such as 1=positive; may be repeated",
    )
    parser.add_argument("--aspects", action="store_true", help="score the `aspects` column instead of the label")

    parser = group.add_model_command(
        "predict",
        "Classify each post, or aggregate the predicted labels by topic or by day.",
        lambda handlers: handlers.run_predict,
    )
    add_text_io_arguments(parser)
    parser.add_argument("--text", action="append", help="a post to classify instead of a file; may be repeated")
    parser.add_argument(
        "--min-probability",
        type=float,
        default=0,
        metavar="P",
        help="leave `predicted` empty if its probability is below this threshold (default: 0)",
    )
    parser.add_argument("--probabilities", action="store_true", help="add the probability of every label")
    parser.add_argument("--aspects", action="store_true", help="add the target and the label of each opinion")
    output_modes = parser.add_mutually_exclusive_group()
    output_modes.add_argument(
        "--explain", action="store_true", help="add the spans of each text with the highest attribution"
    )
    output_modes.add_argument(
        "--summary",
        nargs="?",
        const="",
        metavar="COLUMN",
        help="output and plot the fraction of each label or, with --aspects, the opinions on each target; "
        "per value or day in COLUMN, where `topic` also matches #tags#",
    )

    parser = group.add_model_command(
        "sample",
        "Select rows to label: the most uncertain ones, or with `general` random ones.",
        lambda handlers: handlers.run_sample,
    )
    add_text_io_arguments(parser)
    parser.add_argument("--count", "-n", type=int, default=200, help="the number of rows to select (default: 200)")

    group.add_export_command()

    parser = group.add_compare_command("Reproduce the paper's Table 2, and add the default model and NB-LR.")
    _add_unlabelled_argument(parser)


def _add_unlabelled_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--unlabelled", metavar="PATH", help="additional posts for training the embeddings and for a teacher to label"
    )


def _load_handlers() -> "SentimentCommands":
    from sentiment.commands import SentimentCommands

    return SentimentCommands()


PLUGIN = TaskPlugin("classify the sentiment of Chinese posts and reviews", add_commands)
