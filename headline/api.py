"""The Python API. TensorFlow is imported only after the arguments are validated."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from headline.config import TASK_NAME, check_sentence_count, resolve_config
from headline.data.examples import stream_articles
from headline.malay.syllables import join_syllables, split_syllables
from headline.task import TASK_SPEC
from pentad.atomic_files import PathLike
from pentad.data.loading import DataSources
from pentad.runtime.startup import initialize_tensorflow
from pentad.tables import Source, collect_results
from pentad.tables.reader import check_not_raw_text
from pentad.training.context import plan_training

if TYPE_CHECKING:
    from headline.inference.predictor import HeadlinePredictor

__all__ = ["export", "fit", "join_syllables", "load", "salient", "split_syllables"]


def fit(
    train: Source | None = None,
    dev: Source | None = None,
    test: Source | None = None,
    *,
    data: str | None = None,
    out: PathLike | None = None,
    preset: str = "default",
    config: PathLike | None = None,
    minutes: float | None = None,
    resume: bool = False,
    device: str = "auto",
    precision: str = "auto",
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    **settings: Any,
) -> "HeadlinePredictor":
    """Trains a model, as `pentad headline train` does, and returns its predictor.

    Args:
        train: The training set: a path, a list of dicts or a DataFrame, with `text` and `title`. The default is the
            built-in sample.
        dev: The validation set. By default it is split from `train`.
        test: The test set, which is used only for reporting.
        data: The name of a public data set, instead of `train`, `dev` and `test`.
        out: The run directory. The default is a new one under `runs/`.
        preset: "default" or "paper".
        config: A TOML file of settings that override the preset.
        minutes: The time limit, or None.
        resume: Whether to continue from the last checkpoint in `out`.
        device: "auto", "cpu" or "gpu".
        precision: "auto", "float32" or "mixed".
        columns: The column name of each field that is not detected automatically.
        encoding: The encoding of the files, or None to detect it.
        **settings: Settings, such as `seed=2`, that override the preset and `config`.
    """
    with plan_training(TASK_NAME, out, minutes, resume) as plan:
        resolved_config = resolve_config(preset, config, settings)
        sources = DataSources(dataset_name=data, train=train, dev=dev, test=test, columns=columns, encoding=encoding)
        splits = TASK_SPEC.load_splits(sources)
        context = plan.create_context(device, precision, enable_onednn=True)
        from headline.training.pipeline import run_pipeline

        return run_pipeline(splits, resolved_config, context)


def load(run: PathLike, *, device: str = "auto") -> "HeadlinePredictor":
    """Returns the predictor of the run directory or export `run`, on the `device` "auto", "cpu" or "gpu"."""
    return TASK_SPEC.load_predictor(run, device)


def export(
    run: PathLike,
    to: PathLike,
    *,
    if_better: Source | None = None,
    allow_changes: bool = False,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> Path:
    """Publishes a model as the next numbered version, and returns that version's directory.

    Args:
        run: A run directory or an export.
        to: The directory of numbered versions.
        if_better: Test rows on which the model's `rouge1` must exceed that of the live version, or None.
        allow_changes: With `if_better`, whether the signatures may differ from the live version's.
        columns: Column overrides for `if_better`.
        encoding: The encoding of `if_better`, or None to detect it.

    Raises:
        NotBetterError: If the model does not score higher on `if_better`.
    """
    return TASK_SPEC.export_model(
        run, to, if_better=if_better, allow_changes=allow_changes, columns=columns, encoding=encoding
    )


def salient(
    source: Source, sentences: int = 3, *, columns: Mapping[str, str] | None = None, encoding: str | None = None
) -> Any:
    """Extracts the top sentences of each article with lead-biased TextRank. It needs no model.

    Args:
        source: A path, a list of strings or dicts, or a DataFrame.
        sentences: The maximum number of sentences per article.
        columns: The column name of `text`, if it is not detected automatically.
        encoding: The encoding of the file, or None to detect it.

    Returns:
        Each row with `salient`, a list of sentences in document order, and with `error` if the list is empty. The
        result is a DataFrame for a DataFrame, and otherwise a list of dicts.
    """
    check_sentence_count(sentences)
    check_not_raw_text(source)
    initialize_tensorflow()
    from headline.inference.extractive_summary import SUMMARY_FIELDS, summarize_articles

    rows = summarize_articles(stream_articles(source, columns, encoding), sentences)
    return collect_results(source, rows, SUMMARY_FIELDS)
