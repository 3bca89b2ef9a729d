"""The dates of posts, and the period that `--since` and `--until` select. A day is a `date.toordinal()` value."""

import dataclasses
import datetime
import functools
from typing import Self

import numpy as np

from pentad.console import log
from pentad.errors import InputError
from pentad.tables import Row
from pentad.tables.dates import DateCandidates, parse_date, resolve_day_month_order

# The day of a post without a date. It sorts last, so that deduplication keeps a dated copy of the post.
UNDATED_DAY = datetime.date.max.toordinal() + 1

type DateLike = str | datetime.date


@dataclasses.dataclass(frozen=True)
class TimePeriod:
    """The days from `since` to `until`, both inclusive. None means unbounded."""

    since: int | None = None
    until: int | None = None

    @classmethod
    def from_dates(cls, since: DateLike | None, until: DateLike | None) -> Self:
        """Parses `since` and `until`. Raises `InputError` if one is invalid or ambiguous, or they are reversed."""
        period = cls(_parse_day(since, "--since"), _parse_day(until, "--until"))
        if period.since and period.until and period.until < period.since:
            raise InputError(f"--until {until} is before --since {since}. Swap them.")
        return period

    @property
    def is_bounded(self) -> bool:
        return bool(self.since or self.until)

    def compute_corpus_mask(self, days: np.ndarray) -> np.ndarray:
        """Returns which `days` belong to the corpus: those in or before the period.

        `UNDATED_DAY` belongs to it only if the period is unbounded.
        """
        return days <= (self.until or (UNDATED_DAY - 1 if self.is_bounded else UNDATED_DAY))


def _parse_day(date: DateLike | None, option_name: str) -> int | None:
    if date is None:
        return None
    candidates = set(filter(None, parse_date(str(date), "") or ()))
    if len(candidates) != 1:
        raise InputError(f"{option_name} {date}: write the date as year-month-day, such as 2020-07-01.")
    return candidates.pop().toordinal()


class DateIndex:
    """Assigns an ID to each distinct date while rows are read, and resolves the IDs to days afterwards.

    Resolution is deferred because only a complete file shows whether its dates are day-first or month-first.

    Args:
        strict: Whether an invalid or ambiguous date raises `InputError`. Otherwise it logs a warning.
    """

    def __init__(self, strict: bool) -> None:
        self._strict = strict
        self._date_ids: dict[tuple[str, DateCandidates], int] = {}
        self._has_reported_invalid_date = False
        self._register_cell_cached = functools.lru_cache(maxsize=4096)(self._register_cell)

    def register_date(self, row: Row) -> int:
        """Returns the ID of the date of `row`, or 0 if it has no valid date."""
        cell = row.fields.get("date") or row.fields.get("time")
        if not cell or cell.isspace():
            return 0
        if not (date_id := self._register_cell_cached(row.source_name, cell)) and not self._has_reported_invalid_date:
            self._has_reported_invalid_date = True
            self._report_error(f"{row.location}: {cell[:40]!r} is not a full date. Write it as year-month-day.")
        return date_id

    def resolve_days(self) -> np.ndarray:
        """Returns the day of each date ID, which is `UNDATED_DAY` for 0 and for the dates of an ambiguous file."""
        days = np.full(len(self._date_ids) + 1, UNDATED_DAY, np.int32)
        date_ids_by_source: dict[str, dict[DateCandidates, int]] = {}
        for (source_name, candidates), date_id in self._date_ids.items():
            date_ids_by_source.setdefault(source_name, {})[candidates] = date_id
        for source_name, date_ids in date_ids_by_source.items():
            try:
                order_index = resolve_day_month_order(date_ids, "date")
            except InputError as error:
                self._report_error(f"{source_name}: {error}")
            else:
                days[list(date_ids.values())] = [
                    (candidates[order_index] or datetime.date.min).toordinal() for candidates in date_ids
                ]
        return days

    def _register_cell(self, source_name: str, cell: str) -> int:
        candidates = parse_date(cell.strip(), "date")
        return self._date_ids.setdefault((source_name, candidates), len(self._date_ids) + 1) if candidates else 0

    def _report_error(self, message: str) -> None:
        if self._strict:
            raise InputError(message)
        log.warning(f"{message} Such posts are included, but do not contribute to first_date.")
