"""Plots as SVG strings. Text stays text, so the viewer renders Chinese, for which matplotlib has no font."""

import datetime
import io
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# For each label, its fraction of each group of rows, or None if that is undefined.
type FractionsByLabel = Mapping[str, Sequence[float | None]]


def plot_lines(
    lines: Mapping[str, tuple[Sequence[float], Sequence[float]]], x_label: str, y_label: str, unit_axes: bool = False
) -> str:
    """Returns a line plot.

    Args:
        lines: The x values and y values of each line, by its name in the legend.
        x_label: The label of the x axis.
        y_label: The label of the y axis.
        unit_axes: Whether both axes range from 0 to 1. Otherwise the x ticks are integers.
    """
    axes = Figure(figsize=(4.6, 3.2), layout="constrained").subplots()
    for name, (x_values, y_values) in lines.items():
        axes.plot(x_values, y_values, label=name, marker="." if len(x_values) < 30 else "")
    axes.set(xlabel=x_label, ylabel=y_label)
    if unit_axes:
        axes.set(xlim=(0, 1), ylim=(0, 1.02))
    else:
        axes.locator_params(axis="x", integer=True)
    axes.legend(frameon=False)
    return _render_svg(axes)


def plot_bars(names: Sequence[str], values: Sequence[float], errors: Sequence[float], x_label: str) -> str:
    """Returns a horizontal bar for each of `names`, with the length in `values` and the error bar in `errors`."""
    axes = Figure(figsize=(6.5, 1 + 0.4 * len(names)), layout="constrained").subplots()
    axes.bar_label(axes.barh(names, values, xerr=errors), fmt="%.1f", padding=4)
    axes.invert_yaxis()
    axes.set_xlabel(x_label)
    return _render_svg(axes)


def plot_heat_map(values: np.ndarray, row_labels: Sequence[str], column_labels: Sequence[str]) -> str:
    """Returns a heat map of `values`, a `(len(row_labels), len(column_labels))` matrix in the range 0 to 1."""
    figure_size = (1.6 + 0.17 * len(column_labels), 1.5 + 0.2 * len(row_labels))
    axes = Figure(figsize=figure_size, layout="constrained").subplots()
    # Only the visible cells are drawn. A raster image would be smaller, but the report's CSP blocks images.
    row_indices, column_indices = np.nonzero(values > 0.01)
    colors = matplotlib.colormaps["Oranges"](values[row_indices, column_indices])
    axes.bar(column_indices, 1, 1, row_indices - 0.5, color=colors)
    axes.set_xticks(range(len(column_labels)), map(_escape_label, column_labels), rotation=90)
    axes.set_yticks(range(len(row_labels)), map(_escape_label, row_labels))
    axes.set(xlim=(-0.5, len(column_labels) - 0.5), ylim=(len(row_labels) - 0.5, -0.5))
    return _render_svg(axes)


def plot_fraction_lines(days: Sequence[Any], fractions_by_label: FractionsByLabel) -> str:
    """Returns a time series over the sorted dates `days` for each label in `fractions_by_label`."""
    axes = Figure(figsize=(8, 3.6), layout="constrained").subplots()
    lines = [
        axes.plot(days, np.array(fractions, float), marker="." if len(days) < 90 else "")[0]
        for fractions in fractions_by_label.values()
    ]
    _set_date_axis(axes, days)
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    axes.set_ylim(0, 1.02)
    _add_legend(axes, lines, fractions_by_label)
    return _render_svg(axes)


def plot_fraction_bars(group_names: Sequence[str], fractions_by_label: FractionsByLabel) -> str:
    """Returns a stacked horizontal bar for each of `group_names`, with a segment per label in `fractions_by_label`."""
    figure_size = (8, 1 + 0.32 * max(len(group_names), len(fractions_by_label)))
    axes = Figure(figsize=figure_size, layout="constrained").subplots()
    fractions = np.nan_to_num(np.array(list(fractions_by_label.values()), float))
    bars = [
        axes.barh(range(len(group_names)), widths, left=right_edges - widths)
        for widths, right_edges in zip(fractions, fractions.cumsum(axis=0), strict=True)
    ]
    axes.set_yticks(range(len(group_names)), map(_escape_label, group_names))
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(ticker.PercentFormatter(1))
    _add_legend(axes, bars, fractions_by_label)
    return _render_svg(axes)


def plot_trend(title: str, days: Sequence[Any], values: np.ndarray, marked_day: datetime.date | None) -> str:
    """Returns a small time series of `values` over the sorted dates `days`, with a vertical line at `marked_day`."""
    axes = Figure(figsize=(3.3, 1.9)).subplots(gridspec_kw={"left": 0.14, "right": 0.96, "bottom": 0.22, "top": 0.85})
    axes.plot(days, values, marker="." if len(days) < 30 else "")
    if marked_day:
        axes.axvline(dates.date2num(marked_day), color="grey", linestyle=":")
    _set_date_axis(axes, days, max_ticks=6)
    axes.set(title=_escape_label(title), ylim=(0, 1.1 * values.max()))
    return _render_svg(axes)


def plot_count_bars(counts: Mapping[str, int]) -> str:
    """Returns a labelled horizontal bar for each entry of `counts`."""
    axes = Figure(figsize=(6.5, 1 + 0.25 * len(counts)), layout="constrained").subplots()
    _draw_count_bars(axes, counts, "C0")
    return _render_svg(axes)


def plot_count_panels(counts_by_title: Mapping[str, Mapping[str, int]]) -> str:
    """Returns the bars of `plot_count_bars` for each entry of `counts_by_title`, side by side on one scale."""
    bar_count = max(map(len, counts_by_title.values()))
    figure = Figure(figsize=(4.5 * len(counts_by_title), 1.2 + 0.28 * bar_count), layout="constrained")
    panels = figure.subplots(ncols=len(counts_by_title), sharex=True, squeeze=False)[0]
    for index, (axes, (title, counts)) in enumerate(zip(panels, counts_by_title.items(), strict=True)):
        _draw_count_bars(axes, counts, f"C{index}")
        axes.set(title=_escape_label(title), ylim=(bar_count - 0.4, -0.6))
        axes.xaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True))
    return _render_svg(panels[0])


def _draw_count_bars(axes: Axes, counts: Mapping[str, int], color: str) -> None:
    axes.bar_label(axes.barh(range(len(counts)), list(counts.values()), color=color), padding=4)
    axes.set_yticks(range(len(counts)), map(_escape_label, counts))
    axes.invert_yaxis()


def _set_date_axis(axes: Axes, days: Sequence[Any], max_ticks: int | None = None) -> None:
    locator = dates.AutoDateLocator(minticks=2, maxticks=max_ticks)
    axes.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
    margin = datetime.timedelta(days=1)
    axes.set_xlim(days[0] - margin, days[-1] + margin)


def _add_legend(axes: Axes, handles: Sequence[Any], labels: Iterable[str]) -> None:
    axes.legend(handles, list(map(_escape_label, labels)), frameon=False, loc="upper left", bbox_to_anchor=(1, 1))


def _escape_label(text: str) -> str:
    """Keeps `text` from being parsed as mathtext, and replaces the non-printable characters that XML forbids."""
    return "".join(character if character.isprintable() else " " for character in text).replace("$", r"\$")


def _render_svg(axes: Axes) -> str:
    for panel in axes.figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
    buffer = io.StringIO()
    # matplotlib would warn about each Chinese character that is missing from its font.
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings(action="ignore"):
        axes.figure.savefig(buffer, format="svg", metadata={"Date": None})  # type: ignore[union-attr]
    document = buffer.getvalue()
    return document[document.index("<svg") :]
