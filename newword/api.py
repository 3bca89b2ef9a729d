"""The Python API of new word discovery."""

from collections.abc import Mapping
from typing import Any

from newword.config import TASK_NAME, resolve_config
from newword.data.loading import SplitSources, load_splits
from newword.data.posts import WordSource
from newword.data.time_period import DateLike
from newword.inference.predictor import NewWordPredictor
from newword.modeling.methods import create_untrained_method
from pentad.artifacts.run_locking import select_writable_directory
from pentad.atomic_files import PathLike
from pentad.errors import InputError
from pentad.runtime.time_budget import TimeBudget
from pentad.tables import Source


def discover(
    *sources: Source,
    model: PathLike | None = None,
    top: int | None = None,
    known: WordSource | None = None,
    since: DateLike | None = None,
    until: DateLike | None = None,
    dictionary: PathLike | None = None,
    report: PathLike | None = None,
    cluster: str | None = None,
    workers: int | None = None,
    preset: str = "default",
    config: PathLike | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    **settings: Any,
) -> Any:
    """Returns the new words of `sources`, as `pentad newword discover` lists them.

    `model`, `preset`, `config` and `settings` are the arguments of `load`, where `model` is named `run`. The other
    arguments and the result are those of `NewWordPredictor.predict`.
    """
    return load(model, preset=preset, config=config, **settings).predict(
        *sources,
        top=top,
        known=known,
        since=since,
        until=until,
        dictionary=dictionary,
        report=report,
        cluster=cluster,
        workers=workers,
        columns=columns,
        encoding=encoding,
    )


def load(
    run: PathLike | None = None, *, preset: str = "default", config: PathLike | None = None, **settings: Any
) -> NewWordPredictor:
    """Returns a trained or an untrained predictor.

    Args:
        run: A run directory, or None for the untrained method of `preset`.
        preset: "default" or "paper". It cannot be combined with `run`.
        config: A TOML file of settings that override those of the run or preset.
        **settings: Settings that override `config`.
    """
    if run is None:
        resolved_config = resolve_config(preset, config, settings)
        return NewWordPredictor(resolved_config, create_untrained_method(resolved_config))
    if preset != "default":
        raise InputError("A model has its own settings. Pass either --preset or a model, not both.")
    return NewWordPredictor.from_run(run, config, settings)


def fit(
    train: Source | None = None,
    gold: WordSource | None = None,
    neutral: WordSource | None = None,
    *,
    test: Source | None = None,
    test_gold: WordSource | None = None,
    test_neutral: WordSource | None = None,
    out: PathLike | None = None,
    preset: str = "default",
    config: PathLike | None = None,
    minutes: float | None = None,
    resume: bool = False,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    **settings: Any,
) -> NewWordPredictor:
    """Trains on gold words and writes a run directory, as `pentad newword train` does.

    Args:
        train: The training text. If no text or word list is passed, the built-in sample is used.
        gold: All new words of `train` except the `neutral` ones. Every other candidate is a negative example.
        neutral: Words that count as neither correct nor incorrect.
        test: A text that is used only for reporting.
        test_gold: The gold words of `test`.
        test_neutral: The neutral words of `test`.
        out: The run directory, or None for a new one under `runs/`.
        preset: "default" or "paper".
        config: A TOML file of settings that override the preset.
        minutes: A time limit, which truncates `train`.
        resume: Whether `out` may contain an earlier run with the same data and settings.
        columns: The column name to read for a field, such as `{"text": "body"}`.
        encoding: The encoding of the text files, or None to detect it.
        **settings: Settings that override `config`.

    Returns:
        The trained predictor. Its `card["scores"]` contains the metrics of each split.
    """
    from newword.training.pipeline import run_pipeline

    time_budget = TimeBudget(minutes)
    resolved_config = resolve_config(preset, config, settings)
    run_directory = select_writable_directory(out, TASK_NAME, resume)
    splits = load_splits(
        SplitSources(train, gold, neutral), SplitSources(test, test_gold, test_neutral), columns, encoding
    )
    return run_pipeline(splits, resolved_config, run_directory, time_budget, resume)
