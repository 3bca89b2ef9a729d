"""Compares new-word discovery with other tools: F on news, recall of listed slang, and the effect on jieba.

python -m benchmarks.newword_quality --sxu DIR --slang DIR

The first directory contains {tune,test}.{txt.gz,gold.tsv,neutral.tsv} and test.segmented.txt.gz; the second,
posts.txt.gz and known.tsv. Scoring uses plain strings, and shares no code with `pentad newword evaluate`.
"""

import argparse
import functools
import itertools
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import newword
from benchmarks.baselines.newword_tools import BASELINES
from newword.data.posts import read_words
from pentad.reporting.comparison_table import format_markdown_table
from pentad.tables.decoding import read_text
from pentad.text.chinese_resources import create_jieba_tokenizer

SLANG_TOP_K = 3000
_SCORED_WORD_PATTERN = re.compile("(?!第?[〇零一二两三四五六七八九十百千万亿]+[年月日]?$)[\u3400-\u9fff]{2,6}")
_THRESHOLD_GRID = [
    {"min_count": 3, "min_cohesion": cohesion, "min_entropy": entropy}
    for cohesion, entropy in itertools.product((80, 500, 2000), (0.5, 1, 1.5, 3))
]
# The settings among which each baseline is tuned on the tuning split.
PARAMETER_GRIDS: dict[str, list[dict[str, Any]]] = {
    "jiagu": _THRESHOLD_GRID,
    "jionlp": _THRESHOLD_GRID,
    "smoothnlp": [{"min_count": 3, "top_k": top_k} for top_k in (1000, 3000, 6000, 10_000)],
    "jieba_hmm": [{}],
}

type WordFinder = Callable[[Path], list[str]]


class GoldSplit:
    """The text and gold words of the split `name` in `directory`. The text is unpacked into `temporary_directory`."""

    def __init__(self, directory: Path, name: str, temporary_directory: Path) -> None:
        self.path = _unpack_chinese_lines(directory / f"{name}.txt.gz", temporary_directory)
        self.gold_words = set(read_words(directory / f"{name}.gold.tsv"))
        self.neutral_words = set(read_words(directory / f"{name}.neutral.tsv"))
        self.count_occurrences = functools.cache(read_text(self.path).count)
        self.dictionary = create_jieba_tokenizer().FREQ

    def compute_metrics(self, words: Iterable[str]) -> dict[str, float]:
        """Returns the precision, recall and F of `words`, in percent."""
        new_words = {word for word in words if _SCORED_WORD_PATTERN.fullmatch(word) and not self.dictionary.get(word)}
        predicted = {word for word in new_words - self.neutral_words if self.count_occurrences(word) >= 3}
        correct_count, gold_count = len(predicted & self.gold_words), len(self.gold_words)
        return {
            "precision": 100 * correct_count / max(len(predicted), 1),
            "recall": 100 * correct_count / gold_count,
            "F": 200 * correct_count / (len(predicted) + gold_count),
        }


def _unpack_chinese_lines(path: Path, output_directory: Path) -> Path:
    """jionlp fails on a line that is valid JSON, such as a number, so lines without Chinese are removed for all."""
    lines = [line for line in read_text(path).split("\n") if re.search("[\u3400-\u9fff]", line)]
    (output_path := output_directory / path.stem).write_text("\n".join(lines), "utf-8")
    return output_path


def compute_segmentation_f(gold_sentences: list[list[str]], added_words: list[str]) -> float:
    """Returns jieba's segmentation F in percent on `gold_sentences`, with `added_words` in its dictionary."""
    tokenizer = create_jieba_tokenizer()
    for word in added_words:
        tokenizer.add_word(word)

    def compute_spans(tokens: Iterable[str]) -> set[tuple[int, int]]:
        return set(itertools.pairwise(itertools.accumulate(map(len, tokens), initial=0)))

    pairs = [(compute_spans(tokens), compute_spans(tokenizer.cut("".join(tokens)))) for tokens in gold_sentences]
    correct_count = sum(len(gold & predicted) for gold, predicted in pairs)
    return 200 * correct_count / sum(len(gold) + len(predicted) for gold, predicted in pairs)


def iter_systems(tuning_split: GoldSplit, output_directory: Path) -> Iterator[tuple[str, WordFinder, WordFinder]]:
    """Yields each system's name, the finder of its default list, and the finder of its top `SLANG_TOP_K` words."""

    def wrap_predictor(name: str, predictor: Any) -> tuple[str, WordFinder, WordFinder]:
        def find_words(path: Path, top: int | None = None) -> list[str]:
            return [row["word"] for row in predictor.predict(path, top=top)]

        return name, find_words, functools.partial(find_words, top=SLANG_TOP_K)

    def fit_preset(preset: str) -> Any:
        data = tuning_split.path, tuning_split.gold_words, tuning_split.neutral_words
        return newword.fit(*data, out=output_directory / preset, preset=preset, source="text")

    yield wrap_predictor("default, no labels", newword.load())
    yield wrap_predictor("default, with gold words", fit_preset("default"))
    yield wrap_predictor("paper", newword.load(preset="paper", source="text"))
    yield wrap_predictor("paper, tuned", fit_preset("paper"))
    for name, baseline in BASELINES.items():
        best_settings = max(
            PARAMETER_GRIDS[name],
            key=lambda settings: tuning_split.compute_metrics(baseline(tuning_split.path, **settings))["F"],
        )
        find_words = functools.partial(baseline, **best_settings)
        yield f"{name} {best_settings or ''}", find_words, find_words


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sxu", type=Path, required=True)
    parser.add_argument("--slang", type=Path, required=True)
    args = parser.parse_args()
    sentences = [line.split() for line in read_text(args.sxu / "test.segmented.txt.gz").splitlines()]
    slang = set(read_words(args.slang / "known.tsv"))
    with tempfile.TemporaryDirectory() as directory_name:
        temporary_directory = Path(directory_name)
        tuning_split, test_split = (GoldSplit(args.sxu, name, temporary_directory) for name in ("tune", "test"))
        posts_path = _unpack_chinese_lines(args.slang / "posts.txt.gz", temporary_directory)
        table = []
        for name, find_words, find_top_words in iter_systems(tuning_split, temporary_directory):
            words = find_words(test_split.path)
            top_words = [word for word in find_top_words(posts_path) if not test_split.dictionary.get(word)]
            percentages = test_split.compute_metrics(words) | {
                f"slang in the top {SLANG_TOP_K}": 100 * len(slang.intersection(top_words[:SLANG_TOP_K])) / len(slang),
                "slang in its own list": 100 * len(slang.intersection(find_words(posts_path))) / len(slang),
            }
            cells = {column: f"{percentage:.1f}" for column, percentage in percentages.items()}
            table.append({"system": name, **cells, "jieba's F": f"{compute_segmentation_f(sentences, words):.2f}"})
    print(format_markdown_table(table))
    print(f"jieba's segmentation F with no words added: {compute_segmentation_f(sentences, []):.2f}")


if __name__ == "__main__":
    main()
