"""The handlers of the `pentad kgnas` commands."""

import argparse
import dataclasses
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from kgnas.api import fit, search
from kgnas.config import check_answer_count
from kgnas.data.loading import load_graph
from kgnas.task import TASK_SPEC
from pentad.cli.handlers import is_json_output, open_input
from pentad.cli.task_commands import TaskCommands
from pentad.errors import InputError
from pentad.tables import write_table
from pentad.training.ablation import AblationOptions

if TYPE_CHECKING:
    from kgnas.inference.predictor import GraphPredictor


class GraphCommands(TaskCommands["GraphPredictor"]):
    """The shared commands, and `search` and `predict`."""

    spec = TASK_SPEC

    def fit_model(self, args: argparse.Namespace) -> "GraphPredictor":
        return fit(**self.get_fit_options(args, architecture=args.architecture or None))

    def compare_models(self, args: argparse.Namespace, options: AblationOptions) -> str:
        from kgnas.training.ablation import compare_models

        train, other, pairs = _unpack_train_paths(args.train)
        sources = dataclasses.replace(self.get_data_sources(args), train=train)
        return compare_models(load_graph(sources, other, pairs), options, args.rounds)

    def get_fit_options(self, args: argparse.Namespace, **flag_settings: Any) -> dict[str, Any]:
        """Adds `--refit` to the shared keywords, and splits `--train` into `train`, `other` and `pairs`."""
        train, other, pairs = _unpack_train_paths(args.train)
        options = super().get_fit_options(args, refit=args.refit or None, **flag_settings)
        return options | {"train": train, "other": other, "pairs": pairs}

    def run_search(self, args: argparse.Namespace) -> None:
        """Searches for a cell, trains it, and prints its scores, formula and architecture."""
        options = self.get_fit_options(args, strategy=args.strategy)
        predictor = search(rounds=args.rounds, cluster=args.cluster, workers=args.workers, **options)
        self.print_scores(predictor, ("formula", "architecture"))

    def run_predict(self, args: argparse.Namespace) -> None:
        """Writes the answers to the queries in a file, or to the one query in the flags."""
        check_answer_count(args.top)
        query = _get_flag_query(args)
        if query and args.path:
            raise InputError(f"Pass either a file or --{next(iter(query))}, not both.")
        predictor = self.load_predictor(args)
        if query and ("entity" if predictor.is_alignment else "relation") not in query:
            usage = "--entity NAME" if predictor.is_alignment else "--relation NAME with --head NAME or --tail NAME"
            raise InputError(f"{args.run} is a model for {predictor.card['kind']}. Query it with {usage}.")
        queries = open_input(args, [query] if query else None, predictor.read_queries)
        results: Iterable[dict[str, Any]] = predictor.answer_queries(queries, args.top, args.known)
        write_table(results if is_json_output(args.out) else map(_flatten_answers, results), args.out)


def _unpack_train_paths(paths: list[str] | None) -> tuple[str | None, str | None, str | None]:
    """Returns the values of `--train` as the `train`, `other` and `pairs` of `fit`."""
    match paths:
        case None:
            return None, None, None
        case [train]:
            return train, None, None
        case [train, other, pairs]:
            return train, other, pairs
    raise InputError("--train takes a directory, a file of triples, or three files: FIRST SECOND PAIRS.")


def _get_flag_query(args: argparse.Namespace) -> dict[str, str]:
    flags = {
        "head": args.head,
        "relation": args.relation,
        "tail": args.tail,
        "entity": args.entity,
        "graph": args.graph,
    }
    return {field: value for field, value in flags.items() if value is not None}


def _flatten_answers(result: dict[str, Any]) -> dict[str, Any]:
    """Returns `result` with its `answers` as one line each, for formats that have no nested values."""
    lines = []
    for answer in result["answers"]:
        suffix = ", known" if answer["known"] else ""
        lines.append(f"{answer['entity']} ({answer['score']:.3f}{suffix})")
    return result | {"answers": "\n".join(lines)}
