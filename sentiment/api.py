"""The Python API. TensorFlow is imported only after the arguments have been validated."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pentad.atomic_files import PathLike
from pentad.data.loading import DataSources, combine_paths
from pentad.distillation.config import check_teacher
from pentad.errors import InputError
from pentad.tables import Source
from pentad.training.context import plan_training
from sentiment.config import GENERAL_RECIPE, TASK_NAME, build_encoder_config, resolve_config
from sentiment.data.aspects import ASPECTS_SPLIT
from sentiment.task import TASK_SPEC
from sentiment.training.base_run import BaseRun

if TYPE_CHECKING:
    from sentiment.inference.predictor import SentimentPredictor


def fit(
    train: Source | Sequence[PathLike] | None = None,
    dev: Source | None = None,
    test: Source | None = None,
    *,
    unlabelled: Source | None = None,
    teacher: PathLike | None = None,
    init_from: PathLike | None = None,
    aspects: Source | Sequence[PathLike] | None = None,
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
) -> "SentimentPredictor":
    """Trains a model and writes its run directory, as `pentad sentiment train` does.

    Args:
        train: The training set: a path, a list of paths or of dicts, or a DataFrame. The default is the built-in
            sample.
        dev: The validation set. By default it is split from `train`.
        test: The test set, used only for reporting.
        unlabelled: Additional posts for the embeddings and for a teacher to label; may also be strings.
        teacher: A BERT to distil, as an `hf://` name or a directory.
        init_from: A run directory or a recipe to fine-tune, instead of training a new model.
        aspects: Texts with labelled opinion targets, in the forms of `train`, to train the tagger of `--aspects`.
        data: The name of a public data set, instead of `train`, `dev` and `test`.
        out: The run directory. The default is a new one under `runs/`.
        preset: "default", "paper" or "general". The data set of the last name selects it.
        config: A TOML file of settings that override the preset.
        minutes: The time limit, or None.
        resume: Whether to continue from the last checkpoint in `out`.
        device: "auto", "cpu" or "gpu".
        precision: "auto", "float32" or "mixed".
        columns: The column name of each field that is not detected automatically.
        encoding: The encoding of the input files, or None to detect it.
        **settings: Settings such as `seed=2`, which override `preset` and `config`.

    Returns:
        The trained model.

    Raises:
        InputError: If an argument or an input file is invalid.
    """
    if preset == "default" and data == GENERAL_RECIPE:
        preset = data
    if init_from is not None and teacher is not None:
        raise InputError("--init-from and --teacher each supply the starting model. Remove one.")
    if init_from is not None and train is None and data is None:
        raise InputError("--init-from requires rows to fine-tune on. Add --train FILE.")
    with plan_training(TASK_NAME, out, minutes, resume) as plan:
        run_config = resolve_config(preset, config, settings)
        check_teacher(teacher, run_config, preset)
        if run_config.encoder:
            run_config = build_encoder_config(run_config)
        aspect_source = combine_paths(aspects)
        sources = DataSources(
            dataset_name=data,
            train=combine_paths(train),
            dev=dev,
            test=test,
            extra_splits={} if aspect_source is None else {ASPECTS_SPLIT: aspect_source},
            columns=columns,
            encoding=encoding,
        )
        splits = TASK_SPEC.load_splits(sources, unlabelled, run_config.unlabelled_rows)
        base_run = None if init_from is None else BaseRun.open(TASK_SPEC.resolve_run(init_from))
        if base_run:
            run_config = base_run.derive_config(run_config)
        context = plan.create_context(device, precision, enable_onednn=teacher is not None)
        from sentiment.training.pipeline import run_pipeline

        return run_pipeline(splits, run_config, context, teacher=teacher, base_run=base_run)


def load(run: PathLike, *, device: str = "auto") -> "SentimentPredictor":
    """Returns the model in the run directory or export `run`, on `device`: "auto", "cpu" or "gpu".

    `run` may also be "general", which is downloaded and trained on first use, and then read from the cache.
    """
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
    """Publishes a model as the next numbered version, as `pentad sentiment export` does.

    Args:
        run: A run directory, an export or a recipe.
        to: The directory of numbered versions.
        if_better: Test rows on which the model's `accuracy` must exceed that of the live version, or None.
        allow_changes: With `if_better`, whether the labels and signatures may differ from the live version's.
        columns: Column overrides for `if_better`.
        encoding: The encoding of `if_better`, or None to detect it.

    Returns:
        The directory of the new version.

    Raises:
        NotBetterError: If the model is not more accurate than the live version on `if_better`.
    """
    return TASK_SPEC.export_model(
        run, to, if_better=if_better, allow_changes=allow_changes, columns=columns, encoding=encoding
    )
