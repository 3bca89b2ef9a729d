"""Measures the default model by training set size: test scores, training time, peak memory and hallucinated numbers.

python -m benchmarks.headline_quality --train train.jsonl --dev dev.jsonl --test test.jsonl [--syllables words.tsv]
"""

import argparse
import random
import re
import sys
import tempfile
from pathlib import Path

import headline
from benchmarks.harness.timing import PENTAD_COMMAND, run_process
from headline.data.examples import Article, read_labelled
from headline.metrics import ROUGE_METRICS
from pentad.atomic_files import read_json
from pentad.reporting.comparison_table import format_markdown_table
from pentad.tables import TableSchema, read_table, write_table

REVIEW_SAMPLE_SIZE = 50
_NUMBER_PATTERN = re.compile(r"\d+(?:[.,]\d+)*")


def train_model(articles: list[Article], run_path: Path, dev_path: str, test_path: str) -> dict[str, object]:
    """Trains on `articles` into `run_path`, and returns table cells with the test scores, time and memory."""
    train_path = run_path.with_suffix(".jsonl")
    write_table((article.row.fields for article in articles), train_path)
    data_flags = ("--train", train_path, "--dev", dev_path, "--test", test_path)
    process = run_process(*PENTAD_COMMAND, "headline", "train", *data_flags, "--out", run_path)
    metrics = read_json(run_path / "metrics.json")["test"]
    return {
        "articles": len(articles),
        **{name: f"{100 * metrics[name]:.1f}" for name in (*ROUGE_METRICS, "review_rate")},
        "minutes": f"{process.seconds / 60:.1f}",
        "GB": f"{process.peak_gigabytes:.2f}",
    }


def count_hallucinated_numbers(run_path: Path, test_path: str) -> int:
    """Returns how many test headlines have a number that their article lacks, and writes a sample for review."""
    rows = headline.load(run_path).predict(test_path)
    write_table(random.Random(2).sample(rows, min(REVIEW_SAMPLE_SIZE, len(rows))), run_path.with_suffix(".judge.jsonl"))
    find_numbers = _NUMBER_PATTERN.findall
    return sum(not set(find_numbers(row["headline"])) <= set(find_numbers(row["text"])) for row in rows)


def compute_syllable_accuracy(path: str) -> float:
    """Returns the word accuracy on a table of `word` and `syllables`, in which "." marks boundaries and hyphens."""
    rows = read_table(path, TableSchema(aliases={"word": [], "syllables": []}, required_fields=("word", "syllables")))
    correct_count = 0
    for row in rows:
        syllables = (syllable.rstrip("-_") for syllable in headline.split_syllables(row.fields["word"]))
        correct_count += ".".join(syllables) == row.fields["syllables"]
    return correct_count / len(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for split in ("train", "dev", "test"):
        parser.add_argument(f"--{split}", required=True)
    parser.add_argument("--sizes", type=int, nargs="*", default=[1000, 4000, sys.maxsize])
    parser.add_argument("--syllables", help="a table of words with their dictionary syllabification")
    parser.add_argument("--out", type=Path, help="keep the runs in this directory")
    args = parser.parse_args()
    if args.syllables:
        print(f"Words segmented as in the dictionary: {compute_syllable_accuracy(args.syllables):.1%}")
    articles = read_labelled(args.train)
    random.Random(0).shuffle(articles)
    with tempfile.TemporaryDirectory() as temporary_directory:
        run_paths = {size: Path(args.out or temporary_directory, str(min(size, len(articles)))) for size in args.sizes}
        # Training runs before TensorFlow is imported, because a child's peak memory includes that of its parent.
        table = [train_model(articles[:size], run_path, args.dev, args.test) for size, run_path in run_paths.items()]
        for cells, run_path in zip(table, run_paths.values(), strict=True):
            cells["hallucinated numbers"] = count_hallucinated_numbers(run_path, args.test)
    if table:
        print(format_markdown_table(table))


if __name__ == "__main__":
    main()
