"""Looks up words in the corpus: their surface form, an example in context, and their dates."""

import collections
import dataclasses

import numpy as np

from newword.arrays.sorted_arrays import compute_group_offsets, count_unique
from newword.counting.candidates import Candidates, Occurrences
from newword.data.time_period import UNDATED_DAY, TimePeriod
from newword.preprocessing.shards import Corpus, Shard

# The number of first occurrences whose majority selects between surface forms such as YYDS and yyds.
SURFACE_FORM_SAMPLE_SIZE = 3
CONTEXT_CHARACTERS = 20


@dataclasses.dataclass(frozen=True)
class Concordance:
    """The usage of each row of a table of candidates.

    Attributes:
        words: The surface form of each row.
        examples: An occurrence of that form, with up to `CONTEXT_CHARACTERS` on each side.
        first_days: The earliest day of each row, or `UNDATED_DAY`.
        daily_counts: For the requested rows, the number of occurrences per day.
    """

    words: list[str]
    examples: list[str]
    first_days: np.ndarray
    daily_counts: dict[int, collections.Counter[int]]


def build_concordance(
    candidates: Candidates, corpus: Corpus, period: TimePeriod, trend_rows: np.ndarray
) -> Concordance:
    """Looks up `candidates` in `corpus`. Surface forms and examples come from `period`.

    `trend_rows` are the rows that get `daily_counts`.
    """
    first_days = np.full(len(candidates), UNDATED_DAY, np.int32)
    daily_counts: dict[int, collections.Counter[int]] = {row: collections.Counter() for row in trend_rows.tolist()}
    sample_counts = np.zeros(len(candidates), np.int64)
    surface_forms: list[list[str]] = [[] for _ in range(len(candidates))]
    examples: dict[tuple[int, str], str] = {}

    for shard, occurrences, days in candidates.map_shard_occurrences(corpus, _sort_and_date_occurrences):
        np.minimum.at(first_days, occurrences.rows, days)
        for row, counter in daily_counts.items():
            counter.update(days[occurrences.rows == row].tolist())
        rows, starts, ends = (column[days >= (period.since or 0)] for column in occurrences)
        is_sampled = sample_counts[rows] + compute_group_offsets(count_unique(rows)[1]) < SURFACE_FORM_SAMPLE_SIZE
        if not is_sampled.any():
            continue
        np.add.at(sample_counts, rows[is_sampled], 1)
        text, offsets = shard.read_text(), shard.offsets.read()
        sampled_columns = rows[is_sampled], offsets[starts[is_sampled]], offsets[ends[is_sampled]]
        for row, start, end in zip(*(column.tolist() for column in sampled_columns), strict=True):
            if (word := text[start:end]) not in surface_forms[row]:
                examples[row, word] = _extract_context(text, start, end)
            surface_forms[row].append(word)
    words = [max(forms, key=forms.count) for forms in surface_forms]
    return Concordance(words, [examples[row, word] for row, word in enumerate(words)], first_days, daily_counts)


def _sort_and_date_occurrences(shard: Shard, occurrences: Occurrences) -> tuple[Shard, Occurrences, np.ndarray]:
    """Returns `shard`, its `occurrences` sorted by row, and the day of each."""
    order = occurrences.rows.argsort(kind="stable")
    sorted_occurrences = Occurrences(*(column[order] for column in occurrences))
    return shard, sorted_occurrences, shard.read_symbol_days()[sorted_occurrences.starts]


def _extract_context(text: str, start: int, end: int) -> str:
    before, after = text[max(start - CONTEXT_CHARACTERS, 0) : start], text[end : end + CONTEXT_CHARACTERS]
    return (before.rpartition("\n")[2] + text[start:end] + after.partition("\n")[0]).strip()
