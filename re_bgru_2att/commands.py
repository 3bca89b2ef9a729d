"""The handlers of the `pentad relation` commands."""

import argparse
import contextlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pentad.artifacts.loading import locate_saved_model
from pentad.artifacts.metadata import read_metadata
from pentad.cli.handlers import (
    check_text_input,
    get_reader_options,
    is_json_output,
    open_input,
    print_classification_tables,
    print_metrics,
    print_split_scores,
)
from pentad.cli.task_commands import TextTaskCommands
from pentad.data.loading import prefetch_first_row
from pentad.databases import CORPUS_COLLECTION, open_mongo_database, replace_collection
from pentad.errors import InputError
from pentad.runtime.cluster_spec import ClusterSpec
from pentad.runtime.startup import disable_onednn
from pentad.tables import check_output_path, write_table
from pentad.training.ablation import AblationOptions
from re_bgru_2att import api
from re_bgru_2att.data.examples import Example, stream_examples
from re_bgru_2att.data.relation_lexicon import read_default_lexicon_rows
from re_bgru_2att.extraction.alias_table import AliasTable
from re_bgru_2att.extraction.documents import stream_document_chunks
from re_bgru_2att.extraction.metrics import build_document_table
from re_bgru_2att.extraction.triple_filter import TripleFilter
from re_bgru_2att.extraction.writers import check_output_paths, write_triples
from re_bgru_2att.ner.conll import is_tagged_file
from re_bgru_2att.task import TASK_SPEC
from re_bgru_2att.training.ablation import compare_models

if TYPE_CHECKING:
    from re_bgru_2att.inference.predictor import RelationPredictor


class RelationCommands(TextTaskCommands[Example, "RelationPredictor"]):
    """Each `run_*` method takes the parsed arguments of the command of that name."""

    spec = TASK_SPEC

    def fit_model(self, args: argparse.Namespace) -> "RelationPredictor":
        options = self.get_fit_options(args, encoder=args.encoder)
        return api.fit(names=args.names, teacher=args.teacher, unlabelled=args.unlabelled, **options)

    def compare_models(self, args: argparse.Namespace, options: AblationOptions) -> str:
        return compare_models(self.spec.load_splits(self.get_data_sources(args)), options)

    def evaluate_examples(self, args: argparse.Namespace, examples: list[Example]) -> Mapping[str, Any]:
        return self.load_predictor(args).evaluate_labelled(examples, args.bags)

    def print_metric_tables(self, metrics: Mapping[str, Any]) -> None:
        if "documents" in metrics:
            write_table(build_document_table(metrics))
        else:
            print_classification_tables(metrics, ["accuracy", "average_precision"])

    def print_scores(self, predictor: "RelationPredictor", extra_keys: Iterable[str] = ()) -> None:
        """Prints the scores of `extract` if the run had validation or test documents, else those on pair rows."""
        summary = predictor.card.get("extraction", {})
        scores = {
            split: {key: summary[split][key] for key in ("precision", "recall", "f1")}
            for split in ("dev", "test")
            if split in summary
        }
        if not scores:
            super().print_scores(predictor, extra_keys)
        elif ClusterSpec.from_environment().is_chief:
            print_split_scores({"scores": scores})

    def run_evaluate(self, args: argparse.Namespace) -> None:
        """Evaluates the name tagger if `args.path` is a BIO or BMES file, and otherwise the relation model."""
        if Path(args.path).is_file() and is_tagged_file(args.path, args.encoding):
            print_metrics(self.load_predictor(args).evaluate_names(args.path, encoding=args.encoding), args.json)
        else:
            super().run_evaluate(args)

    def run_export(self, args: argparse.Namespace) -> None:
        print(api.export(args.run, args.to, cudnn=args.cudnn, **self.get_export_options(args)))

    def run_predict(self, args: argparse.Namespace) -> None:
        """Writes the prediction for each row or, with `--bags`, for each pair."""
        rows = None
        if args.text or args.head or args.tail:
            if args.path or not (args.text and args.head and args.tail):
                raise InputError("Pass either a file, or all of --head, --tail and --text.")
            rows = [{"head": args.head, "tail": args.tail, "text": text} for text in args.text]
        examples = open_input(args, rows, stream_examples)
        predictor = self.load_predictor(args)
        if args.bags:
            write_table(predictor.predict_bags(list(examples), nested=is_json_output(args.out)), args.out)
        else:
            write_table(predictor.predict_examples(examples), args.out)

    def run_extract(self, args: argparse.Namespace) -> None:
        """Writes the triples in raw text to each `--out`."""
        check_text_input(args.text, args.path is not None)
        input_path = args.path or "-"
        check_output_paths(args.out, [None if args.text else input_path, args.people])
        alias_table = AliasTable(args.people, args.encoding) if args.people else None
        triple_filter = TripleFilter(alias_table, args.only_listed, args.min_probability)
        chunks = prefetch_first_row(stream_document_chunks(args.text or input_path, dict(args.column), args.encoding))
        if not self.spec.prefers_onednn(
            read_metadata(locate_saved_model(self.spec.resolve_run(args.run), self.spec.name))
        ):
            disable_onednn()
        write_triples(self.load_predictor(args).extract_triples(chunks, triple_filter), args.out)

    def run_label(self, args: argparse.Namespace) -> None:
        """Writes distantly supervised rows to MongoDB, a file or standard output."""
        if not (pages := args.pages or args.mongo):
            raise InputError("Pass the pages: a file, a directory, or --mongo URL.")
        for source in (args.pairs, pages, args.words):
            check_output_path(args.out, source)
        with open_mongo_database(args.mongo) if args.mongo else contextlib.nullcontext() as database:
            rows = api.label(
                args.pairs,
                pages,
                words=args.words,
                negatives=args.negatives,
                seed=args.seed,
                **get_reader_options(args),
            )
            if args.mongo:
                replace_collection(database, CORPUS_COLLECTION, rows)
        if args.out or not args.mongo:
            write_table(rows, args.out)

    def run_words(self, args: argparse.Namespace) -> None:
        """Writes the built-in lexicon of relation words."""
        check_output_path(args.out, None)
        write_table(read_default_lexicon_rows(), args.out)
