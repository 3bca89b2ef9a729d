"""The handlers of `pentad headline`."""

import argparse
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from headline import api
from headline.config import check_generation_options, check_sentence_count
from headline.data.examples import Article, stream_articles
from headline.malay.syllables import split_syllables
from headline.metrics import LEAD_WORD_COUNT, ROUGE_METRICS
from headline.task import TASK_SPEC
from headline.training.ablation import compare_models
from pentad.cli.handlers import is_json_output, open_input
from pentad.cli.task_commands import TextTaskCommands
from pentad.runtime.startup import initialize_tensorflow
from pentad.tables import merge_results, write_table
from pentad.training.ablation import AblationOptions

if TYPE_CHECKING:
    from headline.inference.predictor import HeadlinePredictor

type Rows = Iterable[dict[str, Any]]

_PRINTED_METRICS = (*ROUGE_METRICS, "oov_rate", "unwritable_rate", "review_rate", "words")


class HeadlineCommands(TextTaskCommands[Article, "HeadlinePredictor"]):
    """Adds `predict`, `salient` and `syllables` to the shared commands."""

    spec = TASK_SPEC

    def fit_model(self, args: argparse.Namespace) -> "HeadlinePredictor":
        return api.fit(**self.get_fit_options(args))

    def compare_models(self, args: argparse.Namespace, options: AblationOptions) -> str:
        return compare_models(self.spec.load_splits(self.get_data_sources(args)), options)

    def evaluate_examples(self, args: argparse.Namespace, examples: list[Article]) -> Mapping[str, Any]:
        return self.load_predictor(args).evaluate_articles(examples)

    def print_metric_tables(self, metrics: Mapping[str, Any]) -> None:
        model_row = {"headlines": "model", **{name: metrics[name] for name in _PRINTED_METRICS}}
        write_table([model_row, {"headlines": f"first {LEAD_WORD_COUNT} words", **metrics["lead"]}])

    def run_predict(self, args: argparse.Namespace) -> None:
        """Writes each input row with its generated headline."""
        check_generation_options(args.candidates, args.max_words)
        articles = open_input(args, args.text, stream_articles)
        rows: Rows = self.load_predictor(args).stream_rows(articles, args.candidates, args.max_words)
        if args.candidates > 1 and not is_json_output(args.out):
            rows = (row | {"candidates": "\n".join(map(_format_candidate, row["candidates"]))} for row in rows)
        write_table(rows, args.out)

    def run_salient(self, args: argparse.Namespace) -> None:
        """Writes each input row with its top sentences."""
        check_sentence_count(args.sentences)
        articles = open_input(args, args.text, stream_articles)
        initialize_tensorflow()
        from headline.inference.extractive_summary import summarize_articles

        _write_list_rows(summarize_articles(articles, args.sentences), "salient", args.out)

    def run_syllables(self, args: argparse.Namespace) -> None:
        """Writes each input row with its syllables."""
        rows = (
            merge_results(article.row.cells, {"syllables": split_syllables(article.text)}, ["syllables"])
            for article in open_input(args, args.text, stream_articles)
        )
        _write_list_rows(rows, "syllables", args.out)


def _format_candidate(candidate: Mapping[str, Any]) -> str:
    return f"{candidate['headline']} [review]" if candidate["review"] else candidate["headline"]


def _write_list_rows(rows: Rows, list_field: str, output_path: Path | None) -> None:
    """Writes `rows`. In formats other than JSON Lines, the list in `list_field` is joined by spaces."""
    if not is_json_output(output_path):
        rows = (row | {list_field: " ".join(row[list_field])} for row in rows)
    write_table(rows, output_path)
