"""The command handlers of `pentad sentiment`."""

import argparse
import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pentad.atomic_files import iter_numbered_paths, write_text
from pentad.cli.handlers import get_reader_options, is_json_output, open_input, print_classification_tables
from pentad.cli.task_commands import TextTaskCommands
from pentad.console import log
from pentad.errors import InputError
from pentad.tables import merge_results, write_table
from pentad.training.ablation import AblationOptions
from sentiment.api import fit
from sentiment.config import check_sample_count, resolve_config
from sentiment.data.aspects import read_aspect_posts
from sentiment.data.examples import Post, stream_posts
from sentiment.inference.aggregation import SINGLE_GROUP, LabelSummary, detect_grouping
from sentiment.inference.aspect_summary import AspectSummary
from sentiment.inference.options import PredictionOptions
from sentiment.task import TASK_SPEC
from sentiment.training.ablation import compare_models

if TYPE_CHECKING:
    from sentiment.inference.predictor import SentimentPredictor


class SentimentCommands(TextTaskCommands[Post, "SentimentPredictor"]):
    """The shared commands, with `predict` and `sample`."""

    spec = TASK_SPEC

    def run_predict(self, args: argparse.Namespace) -> None:
        """Writes each input row with its prediction or, with `--summary`, the label or opinion counts of each group."""
        options = PredictionOptions(
            explain=args.explain,
            probabilities=args.probabilities,
            aspects=args.aspects,
            min_probability=args.min_probability,
        )
        if args.summary is not None and args.probabilities:
            raise InputError("--probabilities applies to rows, and --summary replaces the rows. Remove one.")
        posts = open_input(args, args.text, stream_posts)
        if args.summary is not None:
            self._write_summary(args, posts, options)
            return
        predictor = self.load_predictor(args)
        rows = predictor.stream_post_results(posts, options)
        if options.optional_fields and not is_json_output(args.out):
            rows = (_flatten_results(row, options, predictor.labels) for row in rows)
        write_table(rows, args.out)

    def run_sample(self, args: argparse.Namespace) -> None:
        """Writes `--count` unlabelled rows to label."""
        check_sample_count(args.count)
        posts = open_input(args, None, functools.partial(stream_posts, with_labels=True))
        write_table(self.load_predictor(args).sample_posts(posts, args.count), args.out)

    def fit_model(self, args: argparse.Namespace) -> "SentimentPredictor":
        options = self.get_fit_options(args, encoder=args.encoder)
        return fit(
            unlabelled=args.unlabelled, teacher=args.teacher, init_from=args.init_from, aspects=args.aspects, **options
        )

    def compute_metrics(self, args: argparse.Namespace) -> Mapping[str, Any]:
        if not args.aspects:
            return super().compute_metrics(args)
        posts = read_aspect_posts(args.path, **get_reader_options(args))
        return self.load_predictor(args).evaluate_aspect_posts(posts, dict(args.map_label))

    def evaluate_examples(self, args: argparse.Namespace, examples: list[Post]) -> Mapping[str, Any]:
        return self.load_predictor(args).evaluate_posts(examples, dict(args.map_label))

    def print_metric_tables(self, metrics: Mapping[str, Any]) -> None:
        if "classes" in metrics:
            print_classification_tables(metrics, ("accuracy", "calibration_error"))
        else:
            super().print_metric_tables(metrics)

    def compare_models(self, args: argparse.Namespace, options: AblationOptions) -> str:
        max_unlabelled_rows = resolve_config("default", options.config_path, options.settings).unlabelled_rows
        splits = self.spec.load_splits(self.get_data_sources(args), args.unlabelled, max_unlabelled_rows)
        return compare_models(splits, options)

    def _write_summary(self, args: argparse.Namespace, posts: Iterator[Post], options: PredictionOptions) -> None:
        grouping, posts = detect_grouping(posts, args.summary) if args.summary else (SINGLE_GROUP, posts)
        predictor = self.load_predictor(args)
        summary_class = AspectSummary if options.aspects else LabelSummary
        summary = summary_class(grouping, predictor.labels, predictor.iter_predictions(posts, options))
        rows = summary.build_rows()
        write_table(rows, args.out)
        if rows:
            # The user did not specify this path, so it must not overwrite an existing file.
            preferred_path = (args.out or Path("summary")).with_suffix(".svg")
            plot_path = next(path for path in iter_numbered_paths(preferred_path) if not path.exists())
            write_text(plot_path, summary.render_plot())
            log.info(f"Wrote the plot to {plot_path}.")


def _flatten_results(row: dict[str, Any], options: PredictionOptions, labels: Sequence[str]) -> dict[str, Any]:
    """Returns `row` with the nested result fields of `options` as plain cells: one column per label's probability."""
    if options.explain:
        row["spans"] = " | ".join(span["text"] for span in row["spans"])
    if options.aspects:
        row["aspects"] = " | ".join(f"{aspect['target']}: {aspect['label']}" for aspect in row["aspects"])
    if not options.probabilities:
        return row
    probabilities = row.pop("probabilities") or {}
    cells = {f"probability_{label}": probabilities.get(label) for label in labels}
    return merge_results(row, cells, cells)
