"""A Markdown table and plot that compare models over several seeds."""

import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path

from pentad.atomic_files import write_text
from pentad.console import log

# For each model, one mapping per seed from a metric name to a value between 0 and 1.
type ComparisonResults = Mapping[str, Sequence[Mapping[str, float]]]


def write_comparison(
    directory: Path,
    caption: str,
    results: ComparisonResults,
    plotted_metric: str,
    is_sample: bool,
    appendix: str = "",
    extra_plots: Mapping[str, str] | None = None,
) -> str:
    """Writes `comparison.md` and its plots.

    Args:
        directory: The output directory.
        caption: The text above the table.
        results: The metrics of each model and seed.
        plotted_metric: The metric that `comparison.svg` shows.
        is_sample: Whether the models were trained on the built-in sample, which adds a warning to the caption.
        appendix: Markdown that follows the table.
        extra_plots: More SVG documents, by file stem.

    Returns:
        The Markdown text without the plots.
    """
    from pentad.reporting.plots import plot_bars

    if is_sample:
        caption += " The data is the built-in sample, so these scores do not measure quality."
    means, deviations = zip(*(_compute_mean_and_std(runs, plotted_metric) for runs in results.values()), strict=True)
    plots = {"comparison": plot_bars(list(results), means, deviations, f"{plotted_metric} (%)"), **(extra_plots or {})}
    for name, svg in plots.items():
        write_text(directory / f"{name}.svg", svg)
    text = f"{caption}\n\n{format_results_table(results)}" + (f"\n{appendix}" if appendix else "")
    write_text(directory / "comparison.md", text + "".join(f"\n![{plotted_metric}]({name}.svg)\n" for name in plots))
    log.info(f"Wrote {directory / 'comparison.md'}.")
    return text


def format_markdown_table(rows: Sequence[Mapping[str, object]]) -> str:
    """Returns `rows` as a Markdown table whose columns are the keys of the first row."""
    lines: list[Sequence[object]] = [
        list(rows[0]),
        ["---"] * len(rows[0]),
        *([row.get(column, "") for column in rows[0]] for row in rows),
    ]
    return "".join(f"| {' | '.join(map(str, cells))} |\n" for cells in lines)


def format_results_table(results: ComparisonResults) -> str:
    """Returns a Markdown table of each metric's mean in percent, with the standard deviation for several seeds."""

    def format_cell(runs: Sequence[Mapping[str, float]], metric_name: str) -> str:
        mean, deviation = _compute_mean_and_std(runs, metric_name)
        return f"{mean:.1f} ± {deviation:.1f}" if len(runs) > 1 else f"{mean:.1f}"

    return format_markdown_table(
        [{"model": model, **{name: format_cell(runs, name) for name in runs[0]}} for model, runs in results.items()]
    )


def _compute_mean_and_std(runs: Sequence[Mapping[str, float]], metric_name: str) -> tuple[float, float]:
    percentages = [100 * metrics[metric_name] for metrics in runs]
    return statistics.mean(percentages), statistics.stdev(percentages) if len(percentages) > 1 else 0.0
