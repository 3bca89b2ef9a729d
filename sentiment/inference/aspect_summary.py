"""Counts the posts that judge each opinion target, for `--aspects --summary`."""

import collections
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pentad.tables import merge_results
from pentad.text.normalization import normalize_and_simplify_text
from sentiment.data.examples import Post
from sentiment.data.polarity import NEUTRAL, get_polarity
from sentiment.inference.aggregation import Grouping, sort_groups

MAX_PLOTTED_TARGETS = 15
MAX_PLOTTED_LABELS = 6


class AspectSummary:
    """The number of posts that give each target each label. Targets that differ in case, width or script are merged.

    Args:
        grouping: How posts are assigned to groups.
        labels: The model's labels.
        predictions: Each post with its prediction, which has `aspects`.
    """

    def __init__(
        self, grouping: Grouping, labels: Sequence[str], predictions: Iterable[tuple[Post, Mapping[str, Any]]]
    ) -> None:
        self._grouping, self._labels = grouping, [label for label in labels if get_polarity(label) != NEUTRAL]
        self._total_counts = collections.Counter[tuple[str, str]]()
        self._examples: dict[tuple[Any, ...], Mapping[str, Any]] = {}
        counts_by_key = collections.defaultdict[Any, collections.Counter[tuple[str, str]]](collections.Counter)
        for post, prediction in predictions:
            aspect_by_opinion = {
                ("".join(normalize_and_simplify_text(aspect["target"]).split()), aspect["label"]): aspect
                for aspect in prediction["aspects"]
            }
            self._total_counts.update(aspect_by_opinion.keys())
            for key in grouping.get_group_keys(post):
                counts_by_key[key].update(aspect_by_opinion.keys())
            for opinion, aspect in aspect_by_opinion.items():
                if aspect["probability"] > self._examples.get(opinion, {}).get("probability", 0):
                    self._examples[opinion] = aspect
        counts_by_day, counts_by_value = sort_groups(counts_by_key, str(grouping.column))
        self._counts_by_group = counts_by_day | counts_by_value

    def build_rows(self) -> list[dict[str, Any]]:
        """Returns per group and target, most frequent first, its `opinions` count and the count of each label.

        Without groups, a row also has the most confidently classified clause of each label.
        """
        rows = []
        for group, counts in self._counts_by_group.items():
            target_counts = collections.Counter(target for target, _ in counts.elements())
            for target, opinion_count in target_counts.most_common():
                label_counts = {label: counts[target, label] for label in self._labels}
                results = merge_results(label_counts, {}, ("target", "opinions"))
                results = {"target": target, "opinions": opinion_count, **results}
                if self._grouping.column is None:
                    for label in self._labels:
                        results[f"{label} example"] = self._examples.get((target, label), {}).get("clause")
                rows.append(self._grouping.build_row(group, results))
        return rows

    def render_plot(self) -> str:
        """Returns an SVG document with one panel per label, of the targets that have it most often in all groups."""
        from pentad.reporting.plots import plot_count_panels

        counts_by_label: dict[str, dict[str, int]] = {}
        for (target, label), count in self._total_counts.most_common():
            if len(target_counts := counts_by_label.setdefault(label, {})) < MAX_PLOTTED_TARGETS:
                target_counts[target] = count
        plotted_labels = sorted(list(counts_by_label)[:MAX_PLOTTED_LABELS], key=self._labels.index)
        return plot_count_panels({label: counts_by_label[label] for label in plotted_labels})
