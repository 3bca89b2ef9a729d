"""Renders a run's report as one self-contained HTML file. All text from the user's data is escaped."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from pentad.atomic_files import write_text
from pentad.metrics.classification import build_confusion_table, build_metrics_table
from pentad.reporting.plots import plot_lines

if TYPE_CHECKING:
    from pentad.artifacts.history import History

MAX_EXAMPLES = 24
SAMPLE_WARNING = "Trained on the built-in sample. These scores show that training works; they do not measure quality."


@dataclasses.dataclass(frozen=True)
class Section:
    """A section of a report. Empty fields are omitted.

    Attributes:
        title: The heading.
        note: A paragraph below the heading.
        plots: SVG documents, which are not escaped.
        table: The rows of a table whose columns are the keys of the first row.
        shaded: Whether each integer in `table` is coloured by its fraction of the row's total.
        passages: Highlighted texts. Each is a caption and a sequence of (text span, weight from 0 to 1).
    """

    title: str
    note: str = ""
    plots: Sequence[str] = ()
    table: Sequence[Mapping[str, Any]] = ()
    shaded: bool = False
    passages: Sequence[tuple[str, Sequence[tuple[str, float]]]] = ()


def select_examples_per_label[Example](examples: Sequence[Example], labels: Sequence[str]) -> list[Example]:
    """Returns the first `examples` of each of their `labels`, in equal numbers and at most `MAX_EXAMPLES` in total."""
    examples_by_label: dict[str, list[Example]] = {}
    for example, label in zip(examples, labels, strict=True):
        examples_by_label.setdefault(label, []).append(example)
    count_per_label = max(MAX_EXAMPLES // len(examples_by_label), 1)
    return [example for group in examples_by_label.values() for example in group[:count_per_label]][:MAX_EXAMPLES]


def format_scores_note(metrics: Mapping[str, Any]) -> str:
    """Returns the caveat on the validation scores in `metrics`, which maps each split's name to its metrics."""
    note = "The model was selected on the validation set, so the validation scores are slightly optimistic."
    if metrics["dev"].get("refitted"):
        note += " They were measured before the model was refitted with the validation rows included."
    return note


def build_class_sections(metrics: Mapping[str, Any], split_name: str) -> list[Section]:
    """Returns the per-class table and the confusion matrix from the classification `metrics` of `split_name`."""
    return [
        Section(f"By class ({split_name})", table=build_metrics_table(metrics)),
        Section(f"Confusion matrix ({split_name})", table=build_confusion_table(metrics), shaded=True),
    ]


def build_training_section(history: "History", *metric_names: str) -> Section:
    """Returns a section that plots the training loss and the validation metrics `metric_names` of `history`."""

    def build_curves(*names: str) -> dict[str, Any]:
        return {name: (range(1, len(history.epochs) + 1), [epoch[name] for epoch in history.epochs]) for name in names}

    plots = [
        plot_lines(build_curves("loss"), "epoch", "training loss"),
        plot_lines(build_curves(*metric_names), "epoch", "validation score"),
    ]
    return Section("Training", f"The model is from epoch {history.best_epoch}.", plots=plots)


def _build_teacher_sections(metadata: Mapping[str, Any]) -> list[Section]:
    if not (teacher := metadata.get("teacher")):
        return []
    note = (
        f"{teacher['name']} pseudo-labelled {teacher['lessons']:,} texts for this model. "
        "These are the teacher's validation scores."
    )
    return [Section("Teacher", note, table=[teacher["dev"]])]


def write_report(
    path: Path, title: str, metadata: Mapping[str, Any], settings: Mapping[str, Any], sections: Sequence[Section]
) -> None:
    """Writes a run's report.

    Args:
        path: The HTML file.
        title: The task's title, to which the name of the training data is appended.
        metadata: The model's metadata: "data", "sample" and, for a distilled model, "teacher".
        settings: The configuration, which is listed in the last section.
        sections: The task's sections.
    """
    settings_table = [{"setting": name, "value": str(value)} for name, value in settings.items()]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pentad", "reporting"), autoescape=True, trim_blocks=True
    )
    html = environment.get_template("report.html").render(
        title=f"{title}: {metadata['data']['name']}",
        warning=SAMPLE_WARNING if metadata["sample"] else "",
        sections=[*sections, *_build_teacher_sections(metadata), Section("Settings", table=settings_table)],
    )
    write_text(path, html)
