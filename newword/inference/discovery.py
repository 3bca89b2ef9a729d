"""Scores, filters and ranks the candidates of a corpus, and builds the table of new words."""

import dataclasses
import datetime
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from newword.config import NewWordConfig
from newword.counting.candidates import Candidates
from newword.data.time_period import UNDATED_DAY, TimePeriod
from newword.features.corpus_statistics import CorpusStatistics
from newword.inference.concordance import build_concordance
from newword.modeling.methods import DiscoveryMethod
from newword.modeling.ranker import Ranker
from newword.preprocessing.shards import Corpus
from pentad.console import log
from pentad.errors import InputError

MAX_TREND_WORDS = 12
_NUMERIC_COLUMNS = ("score", "count", "mutual_information", "left_entropy", "right_entropy", "overlap")
_GROWTH_COLUMNS = ("earlier_count", "growth")


@dataclasses.dataclass(frozen=True)
class DiscoveryResult:
    """The new words of a corpus.

    Attributes:
        rows: One output row per word, in descending order of score.
        daily_counts: For the first `MAX_TREND_WORDS` words, the number of occurrences per day. Empty without dates.
        corpus: The corpus.
    """

    rows: list[dict[str, Any]]
    daily_counts: dict[str, dict[int, int]]
    corpus: Corpus

    @property
    def summary(self) -> str:
        return f"Posts read: {self.corpus.row_count:,}. New words: {len(self.rows):,}."


def discover_words(
    statistics: CorpusStatistics,
    method: DiscoveryMethod,
    config: NewWordConfig,
    period: TimePeriod,
    known_words: Sequence[str],
    top_count: int | None,
) -> DiscoveryResult:
    """Selects the new words of a corpus, and logs the reason if there are none.

    Args:
        statistics: The analyzed corpus.
        method: Scores the candidates.
        config: The settings.
        period: If it has a start, only words whose frequency has grown since then are selected.
        known_words: Words to exclude.
        top_count: The number of words to select regardless of the method's threshold, or None to apply it.
    """
    corpus = statistics.corpus
    symbol_counts = _split_symbol_count(corpus, period.since) if period.since else None
    candidates = method.prepare_candidates(statistics, config)
    scores = method.compute_scores(candidates)
    if top_count:
        threshold = -math.inf
    elif symbol_counts:
        threshold = method.compute_period_threshold(symbol_counts[1] / corpus.symbol_count)
    else:
        threshold = method.score_threshold
    is_accepted = scores > threshold
    is_known = statistics.match_words(candidates, known_words)
    selected = candidates.assign_columns({"score": scores}).select_rows(is_accepted & ~is_known)
    if symbol_counts:
        selected = _filter_by_growth(selected, corpus, period, config, *symbol_counts)
    selected = selected.select_rows(np.isin(np.arange(len(selected)), _rank_rows(selected)[:top_count]))
    if not len(selected):
        log.warning(f"No new words: {_explain_empty_result(statistics, method, bool(is_accepted.any()), period)}")
    return _build_result(selected, corpus, period)


def _build_result(selected: Candidates, corpus: Corpus, period: TimePeriod) -> DiscoveryResult:
    order, has_dates = _rank_rows(selected), bool(corpus.symbol_counts_by_day)
    concordance = build_concordance(selected, corpus, period, order[: MAX_TREND_WORDS if has_dates else 0])
    columns: dict[str, list[Any]] = {"word": concordance.words}
    for name in (*_NUMERIC_COLUMNS, *(_GROWTH_COLUMNS if period.since else ())):
        column = selected.columns[name]
        columns[name] = (column.astype(float).round(4) if column.dtype.kind == "f" else column).tolist()
    if has_dates:
        first_days = concordance.first_days.tolist()
        columns["first_date"] = [None if day == UNDATED_DAY else _format_day(day) for day in first_days]
    columns["example"] = concordance.examples
    row_values = list(zip(*columns.values(), strict=True))
    rows = [dict(zip(columns, row_values[row], strict=True)) for row in order.tolist()]
    return DiscoveryResult(
        rows, {concordance.words[row]: counts for row, counts in concordance.daily_counts.items()}, corpus
    )


def _rank_rows(candidates: Candidates) -> np.ndarray:
    """Returns the row indices in descending order of score, then of count."""
    return np.lexsort((-candidates.columns["count"], -candidates.columns["score"]))


def _format_day(day: int) -> str:
    return datetime.date.fromordinal(day).isoformat()


def _split_symbol_count(corpus: Corpus, since: int) -> tuple[int, int]:
    """Returns the numbers of symbols before the day `since` and from it on. Raises `InputError` if either is 0."""
    earlier_symbol_count = sum(count for day, count in corpus.symbol_counts_by_day.items() if day < since)
    if not 0 < earlier_symbol_count < corpus.symbol_count:
        if days := sorted(corpus.symbol_counts_by_day):
            reason = f"the posts are from {_format_day(days[0])} to {_format_day(days[-1])}"
        else:
            reason = "no posts remain"
        raise InputError(
            f"--since {_format_day(since)}: {reason}. Choose a date with posts before it and posts on or after it."
        )
    return earlier_symbol_count, corpus.symbol_count - earlier_symbol_count


def _filter_by_growth(
    candidates: Candidates,
    corpus: Corpus,
    period: TimePeriod,
    config: NewWordConfig,
    earlier_symbol_count: int,
    period_symbol_count: int,
) -> Candidates:
    """Returns the `candidates` that are frequent in `period` and were absent or much rarer before it."""
    counts = candidates.count_masked_occurrences(corpus, lambda shard: shard.read_symbol_days() >= (period.since or 0))
    earlier_counts = candidates.columns["count"] - counts
    scaled_counts = counts * (earlier_symbol_count / period_symbol_count)
    # An earlier count of 0 is replaced by 0.5, so that the growth is finite.
    growth = scaled_counts / np.maximum(earlier_counts, 0.5)
    candidates = candidates.assign_columns({"count": counts, "earlier_count": earlier_counts, "growth": growth})
    # A few occurrences in a short period can be noise, so one standard deviation is subtracted.
    lower_bounds = scaled_counts * (1 - np.maximum(counts, 1) ** -0.5)
    return candidates.select_rows(
        (counts >= config.minimum_count) & (lower_bounds >= config.minimum_growth * earlier_counts)
    )


def _explain_empty_result(
    statistics: CorpusStatistics, method: DiscoveryMethod, has_accepted_candidates: bool, period: TimePeriod
) -> str:
    corpus, candidate_count = statistics.corpus, len(statistics.candidates)
    if not corpus.symbol_count:
        return "the input contains no text."
    if not candidate_count:
        return (
            f"in these {corpus.symbol_count:,} characters, no n-gram outside the dictionary occurs {corpus.min_count} "
            "times (duplicate posts count once). Pass more text."
        )
    if has_accepted_candidates:
        return "all accepted candidates are known words" + (", or are not new in this period." if period.since else ".")
    if isinstance(method, Ranker):
        return (
            f"none of the {candidate_count:,} candidates occurs in enough distinct contexts. "
            "Pass more text, or list the highest-scoring candidates with --top."
        )
    return (
        f"none of the {candidate_count:,} candidates passes every filter. Mutual information is low in a short text: "
        "pass more text, or lower minimum_mutual_information with --set."
    )
