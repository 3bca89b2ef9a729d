"""The HTML report that `discover --report` writes."""

import datetime
from pathlib import Path

import numpy as np

from newword.config import NewWordConfig
from newword.data.time_period import TimePeriod
from newword.inference.discovery import MAX_TREND_WORDS, DiscoveryResult
from pentad.console import log
from pentad.reporting.html_report import Section, write_report
from pentad.reporting.plots import plot_count_bars, plot_trend

REPORT_TITLE = "New words"
MAX_TABLE_ROWS = 500
MAX_TREND_POINTS = 120
# Trends show occurrences per this number of characters.
TREND_RATE_CHARACTERS = 10_000


def write_discovery_report(
    path: Path, corpus_name: str, result: DiscoveryResult, config: NewWordConfig, period: TimePeriod
) -> None:
    """Writes plots and a table of `result`, and the settings in `config`, to `path`.

    `corpus_name` appears in the title. The start of `period` is marked in the trend plots.
    """
    note = result.summary
    if len(result.rows) > MAX_TABLE_ROWS:
        note += f" The table shows the first {MAX_TABLE_ROWS}."
    table = [
        {column: "" if value is None else value for column, value in row.items()}
        for row in result.rows[:MAX_TABLE_ROWS]
    ]
    sections = [_build_plot_section(result, period)] if result.rows else []
    sections.append(Section("Words", note, table=table))
    write_report(path, REPORT_TITLE, {"data": {"name": corpus_name}, "sample": False}, config.model_dump(), sections)
    log.info(f"Wrote {path}.")


def _build_plot_section(result: DiscoveryResult, period: TimePeriod) -> Section:
    symbol_counts_by_day = result.corpus.symbol_counts_by_day
    if len(symbol_counts_by_day) < 2:
        counts = {row["word"]: row["count"] for row in result.rows[: 2 * MAX_TREND_WORDS]}
        return Section("Counts", "Trend plots require posts from at least two days.", [plot_count_bars(counts)])
    days = np.array(list(symbol_counts_by_day))
    bin_days = next((width for width in (1, 7, 28) if np.ptp(days) < width * MAX_TREND_POINTS), 91)
    # Bins are aligned to the first day of the period, so that no bin spans its start.
    anchor_day = period.since or days[0]
    bin_starts, bin_indices = np.unique(anchor_day + (days - anchor_day) // bin_days * bin_days, return_inverse=True)
    bin_symbol_counts = np.bincount(bin_indices, list(symbol_counts_by_day.values()))
    dates = [datetime.date.fromordinal(max(int(start), int(days[0]))) for start in bin_starts]
    start_date = datetime.date.fromordinal(period.since) if period.since else None
    plots = []
    for word, daily_counts in result.daily_counts.items():
        bin_counts = np.bincount(bin_indices, [daily_counts.get(day, 0) for day in symbol_counts_by_day])
        plots.append(plot_trend(word, dates, TREND_RATE_CHARACTERS * bin_counts / bin_symbol_counts, start_date))
    return Section("Trends", f"Occurrences per {TREND_RATE_CHARACTERS:,} characters, in {bin_days}-day bins.", plots)
