"""Aggregates predictions into the fraction of each label per column value, day or topic, for `--summary`."""

import collections
import dataclasses
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from pentad.console import format_truncated_list, log
from pentad.errors import InputError
from pentad.tables import merge_results
from pentad.tables.dates import is_missing_year, parse_date, resolve_day_month_order
from pentad.tables.schema import format_cell, normalize_column_name
from pentad.text.weibo import TOPIC_PATTERN
from sentiment.data.examples import Post

TOPIC_COLUMN_NAMES = ("topic", "话题")
DETECTION_ROW_COUNT = 1000
MAX_PLOTTED_GROUPS = 20
_TOPIC_REGEX = re.compile(TOPIC_PATTERN)

# The key None counts the rows without a predicted label.
type LabelCounts = collections.Counter[str | None]


@dataclasses.dataclass(frozen=True)
class Grouping:
    """How posts are assigned to groups.

    Attributes:
        column: The column whose values are the groups, and the name of the first output column. None puts all
            posts in one group.
        by_topic_tag: Whether the groups are instead the `#topic#` tags in the text.
        by_day: Whether the values of `column` are parsed as dates.
    """

    column: str | None
    by_topic_tag: bool = False
    by_day: bool = False

    def get_group_keys(self, post: Post) -> Iterable[Any]:
        """Returns the groups of `post`: strings, or the candidate dates that `parse_date` returns."""
        if self.column is None:
            return [""]
        if self.by_topic_tag:
            return dict.fromkeys(tag[1:-1].strip() for tag in _TOPIC_REGEX.findall(post.text)) or [""]
        cell = format_cell(post.row.cells.get(self.column)).strip()
        date_candidates = parse_date(cell, str(self.column)) if self.by_day else None
        return [date_candidates or cell]

    def build_row(self, group: Any, results: Mapping[str, Any]) -> dict[str, Any]:
        """Returns the output row with `results` for `group`."""
        return merge_results({} if self.column is None else {self.column: str(group)}, results, results)


SINGLE_GROUP = Grouping(None)


def detect_grouping(posts: Iterator[Post], column_name: str) -> tuple[Grouping, Iterator[Post]]:
    """Determines the grouping from the first `DETECTION_ROW_COUNT` posts, so that it can fail before any is scored.

    Args:
        posts: The input.
        column_name: The value of `--summary`.

    Returns:
        The grouping, and an iterator over all of `posts`.

    Raises:
        InputError: If there is no such column, or most of its values are dates without a full year.
    """
    first_posts = list(itertools.islice(posts, DETECTION_ROW_COUNT))
    posts = itertools.chain(first_posts, posts)
    columns = list(dict.fromkeys(column for post in first_posts for column in post.row.cells))
    normalized_name = normalize_column_name(column_name)
    matching_columns = [column for column in columns if normalize_column_name(str(column)) == normalized_name]
    if not matching_columns:
        if first_posts and normalized_name not in TOPIC_COLUMN_NAMES:
            raise InputError(
                f"{first_posts[0].row.source_name}: there is no column {column_name!r} for --summary. "
                f"Choose one of {format_truncated_list(columns, 20)}; or topic, for the #tags# in the text."
            )
        return Grouping(column_name, by_topic_tag=True), posts
    column = column_name if column_name in matching_columns else matching_columns[0]
    cells = [(post.row, cell) for post in first_posts if (cell := format_cell(post.row.cells.get(column)).strip())]
    cells_without_year = [(row, cell) for row, cell in cells if is_missing_year(cell)]
    if 2 * len(cells_without_year) > len(cells):
        row, cell = cells_without_year[0]
        raise InputError(f"{row.location}: {cell!r} has no full year. Use the format year-month-day.")
    date_count = sum(bool(parse_date(cell, str(column))) for _, cell in cells)
    return Grouping(column, by_day=2 * date_count > len(cells)), posts


def sort_groups[Item](
    counts_by_key: Mapping[Any, collections.Counter[Item]], column: str
) -> tuple[dict[Any, collections.Counter[Item]], dict[Any, collections.Counter[Item]]]:
    """Returns the counts of each day in chronological order, and those of each other group in descending order of size.

    Args:
        counts_by_key: The counts for each key from `Grouping.get_group_keys`.
        column: The name of the grouping column, for messages.
    """
    date_keys = [key for key in counts_by_key if isinstance(key, tuple)]
    candidate_index = resolve_day_month_order(date_keys, column)
    counts_by_day: dict[Any, collections.Counter[Item]] = collections.defaultdict(collections.Counter)
    for key in sorted(date_keys, key=lambda candidates: candidates[candidate_index]):
        counts_by_day[key[candidate_index]] += counts_by_key[key]
    value_items = [(key, counts) for key, counts in counts_by_key.items() if not isinstance(key, tuple)]
    counts_by_value = dict(sorted(value_items, key=lambda item: -item[1].total()))
    if date_keys and (non_date_values := [value for value in counts_by_value if value]):
        log.warning(
            f"Column {column!r} has values that are not dates, which are listed last: "
            f"{format_truncated_list(non_date_values)}."
        )
    return counts_by_day, counts_by_value


class LabelSummary:
    """The label counts of each group: days in chronological order, then other groups in descending order of size.

    Args:
        grouping: How posts are assigned to groups.
        labels: The model's labels.
        predictions: Each post with its prediction.
    """

    def __init__(
        self, grouping: Grouping, labels: Sequence[str], predictions: Iterable[tuple[Post, Mapping[str, Any]]]
    ) -> None:
        self._grouping, self._labels = grouping, labels
        counts_by_key: dict[Any, LabelCounts] = collections.defaultdict(collections.Counter)
        for post, prediction in predictions:
            for key in grouping.get_group_keys(post):
                counts_by_key[key][prediction["predicted"]] += 1
        self._counts_by_day, self._counts_by_value = sort_groups(counts_by_key, str(grouping.column))

    def build_rows(self) -> list[dict[str, Any]]:
        """Returns per group its `rows` count, its `unlabelled` count, and each label's fraction of the other rows."""
        rows = []
        for group, counts in [*self._counts_by_day.items(), *self._counts_by_value.items()]:
            row_counts = {"rows": counts.total(), "unlabelled": counts[None]}
            results = row_counts | {
                f"{label} share" if label in row_counts else label: fraction
                for label, fraction in self._compute_fractions(counts).items()
            }
            rows.append(self._grouping.build_row(group, results))
        return rows

    def render_plot(self) -> str:
        """Returns an SVG document with one line per label over the days, or else with bars for the largest groups."""
        from pentad.reporting.plots import plot_fraction_bars, plot_fraction_lines

        groups = self._counts_by_day or dict(itertools.islice(self._counts_by_value.items(), MAX_PLOTTED_GROUPS))
        group_fractions = [self._compute_fractions(counts) for counts in groups.values()]
        fractions_by_label = {label: [fractions[label] for fractions in group_fractions] for label in self._labels}
        if self._counts_by_day:
            return plot_fraction_lines(list(groups), fractions_by_label)
        bar_names = [f"{group[:20] or '—'} ({counts.total():,})" for group, counts in groups.items()]
        return plot_fraction_bars(bar_names, fractions_by_label)

    def _compute_fractions(self, counts: LabelCounts) -> dict[str, float | None]:
        labelled_count = counts.total() - counts[None]
        return {label: round(counts[label] / labelled_count, 6) if labelled_count else None for label in self._labels}
