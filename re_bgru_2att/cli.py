"""The arguments of `pentad relation`. The handlers are in `commands`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pentad.cli.arguments import add_distillation_arguments, add_output_file_argument, add_reader_arguments
from pentad.cli.command_group import TaskCommandGroup
from pentad.plugins import TaskPlugin

if TYPE_CHECKING:
    from re_bgru_2att.commands import RelationCommands


def add_commands(subparsers: Any) -> None:
    """Adds the task's commands to the argparse action `subparsers`."""
    group = TaskCommandGroup(subparsers, _load_handlers)

    _add_train_arguments(
        group.add_train_command(
            extra_presets=("people", "people-fast"),
            action="append",
            help="pair rows or labelled documents; may be repeated (default: the built-in sample)",
        )
    )

    parser = group.add_evaluate_command(
        input_description="labelled rows, labelled documents, or BIO or BMES tags for the name tagger"
    )
    _add_bags_argument(parser)

    parser = group.add_model_command(
        "predict", "Predict the relation in each row.", lambda handlers: handlers.run_predict
    )
    _add_predict_arguments(parser)

    parser = group.add_model_command(
        "extract", "Extract people and their relations from raw text.", lambda handlers: handlers.run_extract
    )
    _add_extract_arguments(parser)

    parser = group.add_command(
        "label", "Build training rows from sentences that mention known pairs.", lambda handlers: handlers.run_label
    )
    _add_label_arguments(parser)

    parser = group.add_command(
        "words",
        "Write the built-in lexicon of relation words, to edit for `label --words`.",
        lambda handlers: handlers.run_words,
    )
    add_output_file_argument(parser)

    parser = group.add_export_command()
    parser.add_argument("--cudnn", action="store_true", help="use cuDNN: faster, but needs a GPU to export and to run")

    group.add_compare_command("Rerun the paper's ablation study, with the default model and an SVM baseline.")


def _load_handlers() -> "RelationCommands":
    from re_bgru_2att.commands import RelationCommands

    return RelationCommands()


def _add_train_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--names",
        metavar="PATH",
        help="sentences with BIO or BMES tags for the name tagger: a file, a directory or a public data set",
    )
    add_distillation_arguments(parser)
    parser.add_argument(
        "--unlabelled", metavar="PATH", help="rows without a relation, or raw text, for --teacher to pseudo-label"
    )


def _add_bags_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--bags", action="store_true", help="predict one relation per pair, from all of its sentences")


def _add_predict_arguments(parser: argparse.ArgumentParser) -> None:
    _add_bags_argument(parser)
    parser.add_argument(
        "path", metavar="PATH", nargs="?", help="rows with head, tail and text, or - for standard input"
    )
    parser.add_argument("--text", action="append", help="a sentence, instead of a file; requires --head and --tail")
    parser.add_argument("--head", help="the head entity's name in --text")
    parser.add_argument("--tail", help="the tail entity's name in --text")
    add_output_file_argument(parser)


def _add_extract_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", metavar="PATH", nargs="?", help="a text file, a directory of them, a table, or - for standard input"
    )
    parser.add_argument("--text", action="append", help="a text, instead of a file")
    parser.add_argument("--people", metavar="FILE", help="known people, one per line, each followed by any aliases")
    parser.add_argument("--only-listed", action="store_true", help="report only relations between people in --people")
    parser.add_argument(
        "--min-probability", type=float, metavar="P", help="drop less probable triples (default: chosen in training)"
    )
    parser.add_argument(
        "--out",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a .jsonl, .csv, .xlsx, .graphml or .html file, or a .neo4j directory; may be repeated",
    )


def _add_label_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pairs", metavar="PAIRS", help="known pairs: head, tail and a relation word")
    parser.add_argument("pages", metavar="PAGES", nargs="?", help="crawled pages or other text (default: from --mongo)")
    parser.add_argument(
        "--words", metavar="FILE", help="a custom lexicon of words and relations; see `pentad relation words`"
    )
    parser.add_argument(
        "--negatives", type=float, default=0.5, metavar="N", help="no-relation rows per related row (default: 0.5)"
    )
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="the random seed (default: 1)")
    parser.add_argument("--mongo", metavar="URL", help="store the rows in MongoDB, replacing any earlier ones")
    add_output_file_argument(parser)
    add_reader_arguments(parser)


PLUGIN = TaskPlugin("extract relations between people from Chinese text", add_commands, signature_commands=("extract",))
