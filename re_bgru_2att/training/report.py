"""The sections of a relation run's HTML report."""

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
from re_bgru_2att.data.examples import Example
from re_bgru_2att.extraction.metrics import build_document_table
from re_bgru_2att.inference.predictor import RelationPredictor

TABLE_METRICS = ("count", "accuracy", "micro_precision", "micro_recall", "micro_f1", "macro_f1")
_ELLIPSIS_SPAN = ("…", 0.0)


class SamplePrediction(NamedTuple):
    """An example to display.

    Attributes:
        record: Its `head`, `tail`, windowed `text`, `relation`, `predicted` and `probability`.
        attention_spans: The tokens of that text, each with its word attention relative to the maximum.
    """

    record: dict[str, Any]
    attention_spans: list[tuple[str, float]]


def predict_samples(predictor: RelationPredictor, examples: Sequence[Example]) -> list[SamplePrediction]:
    """Returns the predictions of `predictor` for a few of the `examples` of each label."""
    selected = select_examples_per_label(examples, [example.relation for example in examples])
    samples = []
    for example, prediction in zip(selected, predictor.predict_with_attention(selected), strict=True):
        spans = _build_attention_spans(example, prediction.pop("attention"))
        text = "".join(span_text for span_text, _ in spans)
        record = {"head": example.head, "tail": example.tail, "text": text, "relation": example.relation, **prediction}
        samples.append(SamplePrediction(record, spans))
    return samples


def build_report_sections(
    metadata: Mapping[str, Any], history: History, metrics: Mapping[str, Any], samples: Sequence[SamplePrediction]
) -> list[Section]:
    """Returns the sections of the report.

    Args:
        metadata: The model's metadata.
        history: The training history of the relation model.
        metrics: The metrics of `dev` and, if there is one, of `test`.
        samples: Predictions on the validation set.
    """
    metrics_by_level = {
        f"{split}, by {level}": level_metrics
        for split, split_metrics in metrics.items()
        for level, level_metrics in (("row", split_metrics), ("pair", split_metrics["bags"]))
    }
    last_split = list(metrics)[-1]
    exclusion_note = f"Averages exclude {metadata['no_relation']}. " if metadata["no_relation"] else ""
    curves = {
        name: (values["curve"]["recall"], values["curve"]["precision"]) for name, values in metrics_by_level.items()
    }
    caption_format = "{head} – {tail}: labelled {relation}, predicted {predicted} ({probability:.2f})"
    return [
        *_build_extraction_sections(metadata.get("extraction", {})),
        Section(
            "Scores",
            exclusion_note + format_scores_note(metrics),
            table=[
                {"split": name, **{key: values[key] for key in TABLE_METRICS}}
                for name, values in metrics_by_level.items()
            ],
        ),
        build_training_section(history, "micro_f1", "bag_micro_f1"),
        Section("Precision and recall", plots=[plot_lines(curves, "recall", "precision", unit_axes=True)]),
        *build_class_sections(metrics[last_split], f"{last_split}, by row"),
        Section(
            "Attention",
            "Sentences from the validation set. A darker character has a higher word attention weight.",
            passages=[(caption_format.format_map(sample.record), sample.attention_spans) for sample in samples],
        ),
        *_build_tagger_sections(metadata.get("names", {})),
        Section(
            "Overlap with the training set",
            "The fraction of each split's rows whose text, entity pair, or both occur in the training data.",
            table=[{"split": split, **split_metrics["overlap"]} for split, split_metrics in metrics.items()],
        ),
    ]


def _build_attention_spans(example: Example, attention: Mapping[int, float]) -> list[tuple[str, float]]:
    """A masked name is one span, and an ellipsis replaces text outside the window."""
    text, max_weight = example.text, max(attention.values())
    names = sorted(example.pair, key=len, reverse=True)
    spans, end = [], 0
    for start, weight in attention.items():
        if text[end:start].strip():
            spans.append(_ELLIPSIS_SPAN)
        masked_names = (name for name in names if start + 1 not in attention and text.startswith(name, start))
        token = next(masked_names, text[start])
        spans.append((token, weight / max_weight))
        end = start + len(token)
    if text[end:].strip():
        spans.append(_ELLIPSIS_SPAN)
    return spans


def _build_extraction_sections(summary: Mapping[str, Any]) -> list[Section]:
    note = "The triples in {documents:,} whole documents that have a probability of at least {min_probability}."
    return [
        Section(f"Extraction ({split})", note.format_map(summary[split]), table=build_document_table(summary[split]))
        for split in ("dev", "test")
        if split in summary
    ]


def _build_tagger_sections(tagger_metrics: Mapping[str, Mapping[str, float]]) -> list[Section]:
    if not tagger_metrics:
        return []
    note = "Relation rows annotate only some of their names, so precision on them is underestimated."
    table = [{"split": split, **split_metrics} for split, split_metrics in tagger_metrics.items()]
    return [Section("Name tagger", note if "rows" in tagger_metrics else "", table=table)]
