"""The Python API. TensorFlow is imported only after the arguments have been validated."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pentad.artifacts.metadata import read_metadata
from pentad.artifacts.run_directory import open_finished_run
from pentad.atomic_files import PathLike
from pentad.data.entity_pairs import read_entity_pairs
from pentad.data.loading import DataSources, combine_paths, prefetch_first_row
from pentad.errors import InputError
from pentad.runtime.startup import initialize_tensorflow
from pentad.tables import Source
from pentad.tables.reader import check_not_raw_text
from pentad.training.context import plan_training
from re_bgru_2att.config import ACCURATE_RECIPE, FAST_RECIPE, TASK_NAME, make_encoder_config, resolve_config
from re_bgru_2att.data.relation_lexicon import read_relation_words
from re_bgru_2att.extraction.documents import stream_document_chunks
from re_bgru_2att.ner.loading import load_ner_dataset
from re_bgru_2att.task import TASK_SPEC
from re_bgru_2att.training.teachers import check_distillation_inputs, resolve_teachers

if TYPE_CHECKING:
    from re_bgru_2att.inference.predictor import RelationPredictor


def fit(
    train: Source | Sequence[PathLike] | None = None,
    dev: Source | None = None,
    test: Source | None = None,
    *,
    data: str | None = None,
    names: PathLike | None = None,
    teacher: PathLike | None = None,
    unlabelled: Source | None = None,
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
) -> "RelationPredictor":
    """Trains a model, as `pentad relation train` does, and returns it.

    Args:
        train: Pair rows or labelled documents: a path, a list of paths or of dicts, or a DataFrame. The default is the
            built-in sample.
        dev: The validation set. By default it is split from `train`.
        test: The test set, used only for reporting.
        data: The name of a public data set, instead of `train`, `dev` and `test`.
        names: More training data for the name tagger: a BIO or BMES file, a directory of them, or a public data set.
        teacher: A BERT to distil, as a directory or an `hf://` name; or a relation run whose `extract` to distil.
        unlabelled: Rows or raw texts for `teacher` to pseudo-label.
        out: The run directory. The default is a new one under `runs/`.
        preset: "default", "paper", "people" or "people-fast". The data sets of the last two names select theirs.
        config: A TOML file of settings that override `preset`.
        minutes: The time limit, or None.
        resume: Whether to continue from the last checkpoint in `out`.
        device: "auto", "cpu" or "gpu".
        precision: "auto", "float32" or "mixed".
        columns: The column name of each field that is not detected automatically.
        encoding: The encoding of the input files, or None to detect it.
        **settings: Settings, such as `seed=2` or `units=128`, that override `config`.
    """
    train = combine_paths(train)
    if preset == "default" and data in (ACCURATE_RECIPE, FAST_RECIPE):
        preset = data
    with plan_training(TASK_NAME, out, minutes, resume) as plan:
        relation_config = resolve_config(preset, config, settings)
        if teacher is not None and str(teacher) in TASK_SPEC.recipe_revisions:
            teacher = TASK_SPEC.resolve_run(teacher)
        teachers = resolve_teachers(teacher, relation_config, preset)
        if relation_config.encoder:
            relation_config = make_encoder_config(relation_config)
        ner_dataset = None if names is None else load_ner_dataset(names, relation_config, encoding)
        sources = DataSources(dataset_name=data, train=train, dev=dev, test=test, columns=columns, encoding=encoding)
        uses_unlabelled = teachers.has_teacher or unlabelled is not None
        splits = TASK_SPEC.load_splits(sources, unlabelled, relation_config.unlabelled_rows if uses_unlabelled else 0)
        check_distillation_inputs(splits, relation_config, teachers)
        context = plan.create_context(
            device, precision, enable_onednn=teachers.has_teacher or bool(relation_config.document_encoder)
        )
        from re_bgru_2att.training.pipeline import run_pipeline

        return run_pipeline(splits, relation_config, context, ner_dataset, teachers)


def load(run: PathLike, *, device: str = "auto") -> "RelationPredictor":
    """Returns the model in the run directory, export or recipe `run`, on `device`: "auto", "cpu" or "gpu"."""
    return TASK_SPEC.load_predictor(run, device)


def label(
    pairs: Source,
    pages: Source,
    *,
    words: Source | None = None,
    negatives: float = 0.5,
    seed: int = 1,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> list[dict[str, Any]]:
    """Returns training rows by distant supervision: the sentences of `pages` that mention one of the known `pairs`.

    Args:
        pairs: Rows with a head, a tail and a relation word.
        pages: Crawled pages or other texts.
        words: A table of relation words that replaces the built-in lexicon.
        negatives: The maximum number of no-relation rows per related row.
        seed: The random seed of the negative sampling.
        columns: Column overrides. `text` applies to `pages`, and the others to `pairs`.
        encoding: The encoding of the input files, or None to detect it.
    """
    if not 0 <= negatives < math.inf:
        raise InputError(f"--negatives must be 0 or more, not {negatives}.")
    check_not_raw_text(pages)
    pair_columns = dict(columns or {})
    page_columns = {"text": pair_columns.pop("text")} if "text" in pair_columns else {}
    known_pairs = read_entity_pairs(pairs, labelled=True, columns=pair_columns, encoding=encoding)
    lexicon = read_relation_words(words, encoding)
    chunks = prefetch_first_row(stream_document_chunks(pages, page_columns, encoding))
    initialize_tensorflow("cpu")
    from re_bgru_2att.extraction.distant_supervision import DistantSupervisor

    return DistantSupervisor(known_pairs, lexicon, seed).label_chunks(chunks, negatives)


def export(
    run: PathLike,
    to: PathLike,
    *,
    if_better: Source | None = None,
    allow_changes: bool = False,
    cudnn: bool = False,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> Path:
    """Publishes a model as the next numbered version, and returns that version's directory.

    Args:
        run: A run directory or, without `cudnn`, an export.
        to: The directory of numbered versions.
        if_better: Test rows on which `micro_f1` must exceed that of the live version, or None.
        allow_changes: With `if_better`, whether the labels and signatures may differ from the live version's.
        cudnn: Whether to use cuDNN kernels, which are faster but need a GPU both to export and to run.
        columns: Column overrides for `if_better`.
        encoding: The encoding of `if_better`, or None to detect it.

    Raises:
        NotBetterError: If the model does not meet the `if_better` condition.
    """
    return TASK_SPEC.export_model(
        run,
        to,
        if_better=if_better,
        allow_changes=allow_changes,
        columns=columns,
        encoding=encoding,
        write_version=_build_cudnn_writer(run) if cudnn else None,
    )


def _build_cudnn_writer(run: PathLike) -> Callable[[Path], None]:
    run_directory = open_finished_run(TASK_SPEC.resolve_run(run), TASK_NAME)
    try:
        initialize_tensorflow("gpu")
    except InputError:
        raise InputError(
            "--cudnn requires a GPU, and TensorFlow detects none. An export without --cudnn also runs on a GPU."
        ) from None
    from re_bgru_2att.inference.export_module import RelationExportModule

    export_module = RelationExportModule.from_run(run_directory, use_cudnn=True)
    metadata = {**read_metadata(run_directory.saved_model_path), "cudnn": True}
    return functools.partial(export_module.save, metadata=metadata)
