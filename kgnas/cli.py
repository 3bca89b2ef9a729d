"""The commands and arguments of `pentad kgnas`. Their handlers are in `kgnas.commands`."""

import argparse
from typing import TYPE_CHECKING, Any

from kgnas.constants import DEFAULT_ANSWER_COUNT, STRATEGIES
from pentad.cli.arguments import (
    add_cluster_arguments,
    add_output_file_argument,
    add_preset_argument,
    add_training_arguments,
)
from pentad.cli.command_group import TaskCommandGroup
from pentad.plugins import TaskPlugin

if TYPE_CHECKING:
    from kgnas.commands import GraphCommands

_TRAIN_OPTIONS: dict[str, Any] = {
    "nargs": "+",
    "action": "extend",
    "help": "a directory, a file of triples, or FIRST SECOND PAIRS to align two graphs (default: the built-in sample)",
}


def add_commands(subparsers: Any) -> None:
    """Adds the task's commands to the argparse action `subparsers`."""
    group = TaskCommandGroup(subparsers, _load_handlers)

    parser = group.add_train_command(
        "Train a model for link prediction or entity alignment, and write its run directory.", **_TRAIN_OPTIONS
    )
    _add_refit_argument(parser)
    parser.add_argument(
        "--architecture", metavar="CELL", help="transe, distmult, complex, a published cell's name, or eleven integers"
    )

    parser = group.add_command(
        "search",
        "Search for the best cell architecture, by default for 30 minutes or 50 rounds, and train it.",
        lambda handlers: handlers.run_search,
    )
    add_training_arguments(parser, **_TRAIN_OPTIONS)
    add_preset_argument(parser)
    _add_refit_argument(parser)
    parser.add_argument("--strategy", choices=STRATEGIES, help="how the controllers are updated (default: warm)")
    _add_rounds_argument(parser)
    add_cluster_arguments(parser, "evaluate candidates")

    group.add_evaluate_command(
        "Evaluate a model on triples or aligned pairs: MRR, Hits@1 and Hits@10.", "triples or aligned pairs"
    )

    parser = group.add_model_command(
        "predict",
        "Answer (head, relation, ?) and (?, relation, tail) queries, or match an entity in the other graph.",
        lambda handlers: handlers.run_predict,
    )
    _add_predict_arguments(parser)

    group.add_export_command()

    parser = group.add_compare_command(
        "Compare warm, cold and random search at equal budgets with the hand-designed cells.", **_TRAIN_OPTIONS
    )
    _add_rounds_argument(parser)


def _load_handlers() -> "GraphCommands":
    from kgnas.commands import GraphCommands

    return GraphCommands()


def _add_predict_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", nargs="?", help="a table of queries, or - for standard input")
    add_output_file_argument(parser)
    for field in ("head", "relation", "tail"):
        parser.add_argument(f"--{field}", metavar="NAME", help=f"the {field} of one query, instead of a file")
    parser.add_argument("--entity", "--text", metavar="NAME", help="an entity to align, instead of a file")
    parser.add_argument("--graph", choices=("1", "2"), help="the graph of --entity, if both contain that name")
    parser.add_argument(
        "--top",
        type=int,
        default=DEFAULT_ANSWER_COUNT,
        metavar="N",
        help=f"the number of answers per query (default: {DEFAULT_ANSWER_COUNT})",
    )
    parser.add_argument("--known", action="store_true", help="include answers that are triples of the run's data")


def _add_refit_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--refit", action="store_true", help="after evaluation, retrain on all triples or pairs")


def _add_rounds_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rounds", type=int, metavar="N", help="stop a search after N rounds of two candidates")


PLUGIN = TaskPlugin("predict links in a knowledge graph, or align two graphs", add_commands)
