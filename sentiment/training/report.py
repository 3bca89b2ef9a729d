"""Builds the sections of a sentiment run's HTML report."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pentad.artifacts.history import History
from pentad.reporting.html_report import (
    Section,
    build_class_sections,
    build_training_section,
    format_scores_note,
    select_examples_per_label,
)
from pentad.reporting.plots import plot_lines
from sentiment.data.examples import Post
from sentiment.inference.attribution import TokenAttributions
from sentiment.inference.options import PredictionOptions
from sentiment.inference.predictor import SentimentPredictor

MAX_DISPLAYED_TOKENS = 300
REPORTED_METRICS = ("count", "accuracy", "macro_precision", "macro_recall", "macro_f1", "calibration_error")


class ExplainedExample(NamedTuple):
    """A validation post for display.

    Attributes:
        record: Its displayed `text`, its `label`, and the model's `predicted` and `probability`.
        highlights: Consecutive substrings of the displayed text, each with a normalized attribution from 0 to 1.
    """

    record: dict[str, Any]
    highlights: list[tuple[str, float]]


def explain_examples(predictor: SentimentPredictor, posts: Sequence[Post]) -> list[ExplainedExample]:
    """Returns a few of `posts` for each label, with the predictions and attributions of `predictor`."""
    selected_posts = select_examples_per_label(posts, [post.label for post in posts])
    attributions_by_index = dict(predictor.iter_attributions(selected_posts))
    examples = []
    for index, (post, prediction) in enumerate(predictor.iter_predictions(selected_posts, PredictionOptions())):
        highlights = _build_highlights(post.text, attributions_by_index[index])
        displayed_text = "".join(substring for substring, _ in highlights)
        examples.append(ExplainedExample({"text": displayed_text, "label": post.label, **prediction}, highlights))
    return examples


def build_report_sections(
    history: History, metrics_by_split: Mapping[str, Any], examples: Sequence[ExplainedExample]
) -> list[Section]:
    """Returns the task's report sections.

    Args:
        history: The per-epoch metrics.
        metrics_by_split: The metrics of `dev` and, if there is a test set, of `test`.
        examples: The posts whose attributions are displayed.
    """
    score_rows = [
        {"split": split, **{name: metrics[name] for name in REPORTED_METRICS}, "overlap": metrics["overlap"]["rows"]}
        for split, metrics in metrics_by_split.items()
    ]
    calibration_curves = {
        split: (metrics["calibration"]["probability"], metrics["calibration"]["accuracy"])
        for split, metrics in metrics_by_split.items()
    }
    calibration_curves["ideal"] = ((0, 1), (0, 1))
    last_split = list(metrics_by_split)[-1]
    return [
        Section(
            "Scores",
            f"{format_scores_note(metrics_by_split)} Overlap is the fraction of rows that occur in the training data.",
            table=score_rows,
        ),
        build_training_section(history, "accuracy", "macro_f1"),
        *build_class_sections(metrics_by_split[last_split], last_split),
        Section(
            "Calibration",
            "The accuracy of the predictions in each probability bin.",
            plots=[plot_lines(calibration_curves, "probability", "accuracy", unit_axes=True)],
        ),
        Section(
            "Token attribution",
            "Validation posts. A darker token has a higher attribution for the predicted label.",
            passages=[
                ("labelled {label}, predicted {predicted} ({probability:.2f})".format(**record), highlights)
                for record, highlights in examples
            ],
        ),
    ]


def _build_highlights(text: str, attributions: TokenAttributions) -> list[tuple[str, float]]:
    """Splits `text` at the token boundaries, and replaces whatever follows the last displayed token with "…"."""
    starts, ends, weights = attributions
    intensities = weights.clip(0) / weights.max(initial=1e-9)
    highlights, previous_end = [], 0
    for start, end, intensity in zip(starts[:MAX_DISPLAYED_TOKENS], ends, intensities.tolist(), strict=False):
        if start > previous_end:
            highlights.append((text[previous_end:start], 0.0))
        highlights.append((text[start:end], intensity))
        previous_end = end
    if text[previous_end:].strip():
        highlights.append(("…", 0.0))
    return highlights
