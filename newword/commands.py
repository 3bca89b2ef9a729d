"""The handlers of the `pentad newword` commands."""

import argparse
import sys

from newword import api
from newword.config import NewWordConfig
from newword.data.loading import SplitSources, load_splits
from newword.data.posts import read_words
from newword.inference.predictor import NewWordPredictor
from newword.inference.writers import check_output_paths
from pentad.cli.handlers import (
    check_text_input,
    get_reader_options,
    get_setting_overrides,
    print_metrics,
    print_split_scores,
)
from pentad.console import log
from pentad.tables import check_output_path, write_table

# On a terminal, thousands of rows would scroll the highest-scoring ones off the screen.
MAX_TERMINAL_ROWS = 50


class NewWordCommands:
    """Each `run_*` method runs one command with its parsed `args`."""

    def run_discover(self, args: argparse.Namespace) -> None:
        """Writes the table of new words, for both `discover` and `predict`."""
        check_text_input(args.text, bool(args.paths))
        sources = [args.text] if args.text else args.paths or ["-"]
        check_output_path(args.out, None)
        check_output_paths(
            {"--out": args.out, "--dictionary": args.dictionary, "--report": args.report},
            [*sources, *args.known, args.config],
        )
        rows = _load_predictor(args).predict(
            *sources,
            top=args.top,
            known=(word for path in args.known for word in read_words(path)),
            since=args.since,
            until=args.until,
            dictionary=args.dictionary,
            report=args.report,
            cluster=args.cluster,
            workers=args.workers,
            **get_reader_options(args),
        )
        output_rows = rows[:MAX_TERMINAL_ROWS] if sys.stdout.isatty() and not (args.out or args.top) else rows
        write_table(output_rows, args.out)
        if len(output_rows) < len(rows):
            log.info(f"Showing the first {len(output_rows)} of {len(rows):,}. For more, pass --top N or --out FILE.")

    def run_train(self, args: argparse.Namespace) -> None:
        """Trains and prints the metrics of each split. Training is never distributed, so `TF_CONFIG` is ignored."""
        predictor = api.fit(
            args.train,
            args.gold,
            args.neutral,
            test=args.test,
            test_gold=args.test_gold,
            test_neutral=args.test_neutral,
            out=args.out,
            preset=args.preset,
            config=args.config,
            minutes=args.minutes,
            resume=args.resume,
            **get_reader_options(args),
            **get_setting_overrides(args, NewWordConfig),
        )
        print_split_scores(predictor.card)

    def run_evaluate(self, args: argparse.Namespace) -> None:
        """Prints the precision, recall and F1 of the discovered words."""
        predictor = _load_predictor(args)
        metrics = predictor.evaluate(args.path, gold=args.gold, neutral=args.neutral, **get_reader_options(args))
        print_metrics(metrics, args.json)

    def run_compare(self, args: argparse.Namespace) -> None:
        """Writes and prints the comparison tables."""
        from newword.training.ablation import compare_methods

        splits = load_splits(
            SplitSources(args.train, args.gold, args.neutral),
            SplitSources(args.test, args.test_gold, args.test_neutral),
            **get_reader_options(args),
        )
        settings = get_setting_overrides(args, NewWordConfig)
        print(compare_methods(splits, args.out, args.seeds, args.config, settings), end="")


def _load_predictor(args: argparse.Namespace) -> NewWordPredictor:
    return api.load(args.run, preset=args.preset, config=args.config, **get_setting_overrides(args, NewWordConfig))
