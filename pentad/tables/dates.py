"""Parses the calendar date from the date and timestamp formats that occur in tables."""

import datetime
import functools
import re
import unicodedata
from collections.abc import Collection

from pentad.errors import InputError

# A cell's date if the month precedes the day, and if the day precedes the month. In most formats both are equal.
DateCandidates = tuple[datetime.date | None, datetime.date | None]

BEIJING_TIMEZONE = datetime.timezone(datetime.timedelta(hours=8))
MAX_DATE_LENGTH = 40
_NUMBER_END = r"(?![\d:])"
_YEAR_FIRST_PATTERN = re.compile(
    rf"(\d{{4}}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?){_NUMBER_END}|((?:19|20)\d\d)(\d\d)(\d\d)(?:$|[ T]|\d{{6}}$)"
)
_YEAR_LAST_PATTERN = re.compile(rf"(\d\d?)[-/.](\d\d?)[-/.](\d{{4}}){_NUMBER_END}")
_MISSING_YEAR_PATTERN = re.compile(
    rf"\d\d?[-/.]\d\d?[-/.]\d\d{_NUMBER_END}|(\d\d年)?\d\d?月\d\d?[日号]|\d\d-\d\d \d\d:\d\d"
)
_MONTH_NAME_PATTERN = re.compile(
    r"(?=.*\b\d{4}\b)(?=.*\b\d\d?(st|nd|rd|th)?\b).*\b(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)", re.IGNORECASE
)
_TIME_COLUMN_PATTERN = re.compile("date|time|day|created|日期|时间", re.IGNORECASE)
_SPREADSHEET_EPOCH = datetime.date(1899, 12, 30)


def parse_date(cell: str, column_name: str) -> DateCandidates | None:
    """Parses the date as it is written, ignoring any time and time zone.

    Args:
        cell: The text to parse.
        column_name: The name of its column. A bare number is parsed only if this name suggests a date or time.

    Returns:
        The month-first and day-first interpretations, or None if `cell` is not a date.
    """
    text = unicodedata.normalize("NFKC", cell).strip(" '")
    if len(text) > MAX_DATE_LENGTH:
        return None
    if match := _YEAR_FIRST_PATTERN.match(text):
        date = _make_date(*filter(None, match.groups()))
    elif match := _YEAR_LAST_PATTERN.match(text):
        candidates = _make_date(match[3], match[1], match[2]), _make_date(match[3], match[2], match[1])
        return candidates if any(candidates) else None
    elif _MONTH_NAME_PATTERN.match(text):
        date = _parse_date_with_month_name(text)
    else:
        date = _parse_numeric_date(text) if _TIME_COLUMN_PATTERN.search(column_name) else None
    return (date, date) if date else None


def is_missing_year(cell: str) -> bool:
    """Returns whether `cell` starts with a date that has no four-digit year."""
    return bool(_MISSING_YEAR_PATTERN.match(cell.strip()))


def resolve_day_month_order(column_candidates: Collection[DateCandidates], column_name: str) -> int:
    """Returns the index into `DateCandidates` that is valid for all of `column_candidates`.

    Raises:
        InputError: Naming `column_name`, if neither order is valid, or if both are and they give different dates.
    """
    valid_orders = [order for order in range(2) if all(candidates[order] for candidates in column_candidates)]
    if len(valid_orders) == 1 or (
        valid_orders and all(month_first == day_first for month_first, day_first in column_candidates)
    ):
        return valid_orders[0]
    ambiguous_candidates = next(candidates for candidates in column_candidates if candidates[0] != candidates[1])
    interpretations = " or ".join(str(date) for date in ambiguous_candidates if date)
    raise InputError(
        f"Column {column_name!r} does not show whether its days or its months come first ({interpretations}). "
        "Write the dates as year-month-day."
    )


@functools.lru_cache(maxsize=4096)
def _make_date(year: str, month: str, day: str) -> datetime.date | None:
    try:
        return datetime.date(int(year), int(month), int(day))
    except ValueError:
        return None


def _parse_date_with_month_name(text: str) -> datetime.date | None:
    from dateutil import parser

    try:
        return parser.parse(text, ignoretz=True).date()
    except ValueError, OverflowError:
        return None


def _parse_numeric_date(text: str) -> datetime.date | None:
    """Parses a spreadsheet serial date, or a Unix timestamp in seconds or milliseconds as Beijing time."""
    if match := re.fullmatch(r"([345]\d{4})(\.\d+)?", text):
        return _SPREADSHEET_EPOCH + datetime.timedelta(days=int(match[1]))
    if match := re.fullmatch(r"(\d{10})(\d{3}|\.\d+)?", text):
        return datetime.datetime.fromtimestamp(int(match[1]), BEIJING_TIMEZONE).date()
    return None
