"""Loads the texts and gold words of `train` and `compare`."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from newword.data.posts import SAMPLE_GOLD_PATH, SAMPLE_PATH, WordSource, read_gold_words, read_words, stream_posts
from pentad.console import log
from pentad.data.loading import get_source_basename
from pentad.errors import InputError
from pentad.runtime.time_budget import TimeBudget
from pentad.tables import Row, Source

# The fraction of the time budget for reading. Counting and training take about twice as long as reading.
READING_TIME_FRACTION = 0.25


class SplitSources(NamedTuple):
    """The user's inputs for one split. Each is None if it was not passed."""

    text: Source | None = None
    gold: WordSource | None = None
    neutral: WordSource | None = None


@dataclasses.dataclass(frozen=True)
class Split:
    """A text with its labels.

    Attributes:
        name: The base name of the text's source.
        rows: The posts, which can be iterated only once.
        gold_words: The new words of the text.
        neutral_words: Words that count as neither correct nor incorrect.
        is_sample: Whether this is the built-in sample.
    """

    name: str
    rows: Iterator[Row]
    gold_words: list[str]
    neutral_words: list[str]
    is_sample: bool

    def iter_rows_within_budget(self, time_budget: TimeBudget) -> Iterator[Row]:
        """Yields `rows` until `READING_TIME_FRACTION` of the remaining `time_budget` has elapsed."""
        reading_budget = time_budget.allocate_fraction(READING_TIME_FRACTION)
        for row in self.rows:
            yield row
            if reading_budget.remaining_seconds < 0:
                log.warning(f"Time limit reached: the text after {row.location} is skipped.")
                return


def load_splits(
    train: SplitSources, test: SplitSources, columns: Mapping[str, str] | None, encoding: str | None
) -> dict[str, Split]:
    """Returns the "train" split and, if it has sources, the "test" split.

    Args:
        train: The training inputs. The built-in sample is used if both `train` and `test` are empty.
        test: The test inputs.
        columns: The column name to read for each field.
        encoding: The encoding of the texts, or None to detect it.

    Raises:
        InputError: If a split lacks its text or its gold words.
    """
    if is_sample := all(source is None for source in (*train, *test)):
        log.warning("No data was passed, so the built-in sample is used. Pass your own with --train TEXT --gold WORDS.")
        train = SplitSources(SAMPLE_PATH, SAMPLE_GOLD_PATH)
    if train.text is None or train.gold is None:
        raise InputError("Pass a text and its new words: --train TEXT --gold WORDS. `discover` requires no training.")
    if any(source is not None for source in test) and (test.text is None or test.gold is None):
        raise InputError("A test set requires a text and its new words: --test TEXT --test-gold WORDS.")
    return {
        split_name: Split(
            get_source_basename(text),
            stream_posts([text], columns, encoding),
            read_gold_words(gold),
            read_words(neutral),
            is_sample,
        )
        for split_name, (text, gold, neutral) in {"train": train, "test": test}.items()
        if text is not None and gold is not None
    }
