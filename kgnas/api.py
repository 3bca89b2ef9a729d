"""The public Python API. TensorFlow is imported only after the arguments are validated."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kgnas.config import SEARCH_ARCHITECTURE, TASK_NAME, resolve_max_rounds
from kgnas.data.loading import load_graph
from kgnas.presets import resolve_config
from kgnas.task import TASK_SPEC
from pentad.atomic_files import PathLike
from pentad.data.loading import DataSources
from pentad.errors import InputError
from pentad.runtime.dask_cluster import DaskCluster
from pentad.tables import Source
from pentad.training.context import plan_training

if TYPE_CHECKING:
    from kgnas.inference.predictor import GraphPredictor

DEFAULT_SEARCH_MINUTES = 30
DEFAULT_SEARCH_ROUNDS = 50


def fit(
    train: Source | None = None,
    dev: Source | None = None,
    test: Source | None = None,
    *,
    other: Source | None = None,
    pairs: Source | None = None,
    data: str | None = None,
    out: PathLike | None = None,
    preset: str = "default",
    config: PathLike | None = None,
    minutes: float | None = None,
    rounds: int | None = None,
    cluster: str | None = None,
    workers: int | None = None,
    resume: bool = False,
    device: str = "auto",
    precision: str = "auto",
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    **settings: Any,
) -> "GraphPredictor":
    """Trains a model, as `pentad kgnas train` does, and returns its predictor.

    Args:
        train: A data set directory, or triples as a path, dicts, tuples or a DataFrame. In alignment it is the first
            graph. With neither `train` nor `data`, the built-in sample is used.
        dev: The validation set: triples, or pairs in alignment. By default it is split from the training set.
        test: The test set: triples, or pairs in alignment.
        other: The triples of the second graph. Pass it with `pairs` to train an alignment model.
        pairs: The seed pairs, each an entity of `train` and its counterpart in `other`.
        data: The name of a public data set, instead of `train`, `dev` and `test`.
        out: The run directory; by default a new one under `runs/`.
        preset: "default" or "paper".
        config: A TOML file of settings that override the preset.
        minutes: The time limit.
        rounds: The maximum number of search rounds; see `search`.
        cluster: The address of a Dask scheduler that evaluates search candidates.
        workers: The number of local Dask workers to start instead.
        resume: Whether to continue the run in `out` from its last checkpoint.
        device: "auto", "cpu" or "gpu".
        precision: "auto", "float32" or "mixed".
        columns: The column name of each field that is not detected automatically.
        encoding: The encoding of the files, or None to detect it.
        **settings: Settings that override `config`, such as `architecture="distmult"` or `refit=True`.
    """
    with plan_training(TASK_NAME, out, minutes, resume) as plan:
        sources = DataSources(dataset_name=data, train=train, dev=dev, test=test, columns=columns, encoding=encoding)
        graph = load_graph(sources, other, pairs)
        graph_config = resolve_config(graph, preset, config, settings)
        is_search = graph_config.architecture == SEARCH_ARCHITECTURE
        if is_search and minutes is None and rounds is None:
            plan.time_budget.total_seconds, rounds = 60 * DEFAULT_SEARCH_MINUTES, DEFAULT_SEARCH_ROUNDS
        max_rounds, dask_cluster = resolve_max_rounds(rounds), DaskCluster(cluster, workers)
        if dask_cluster and not is_search:
            raise InputError("Only a search runs on a Dask cluster. To train on several machines, set TF_CONFIG.")
        context = plan.create_context(device, precision, enable_onednn=True)
        from kgnas.training.pipeline import run_pipeline

        return run_pipeline(graph, graph_config, context, max_rounds, dask_cluster)


def search(*sources: Source | None, **options: Any) -> "GraphPredictor":
    """Searches for a cell architecture and trains the best one, as `pentad kgnas search` does.

    The search stops after `minutes` or `rounds`, whichever comes first; with neither, after 30 minutes or 50 rounds.
    Candidates are evaluated on Dask if `cluster` or `workers` is given.

    Args:
        *sources: The `train`, `dev` and `test` of `fit`.
        **options: The keywords of `fit`, except `architecture`. `strategy` is "warm", "cold" or "random".

    Returns:
        The predictor of the trained model.
    """
    if "architecture" in options:
        raise InputError("A search selects the architecture. To evaluate a given one first, set incumbent to it.")
    return fit(*sources, architecture=SEARCH_ARCHITECTURE, **options)


def load(run: PathLike, *, device: str = "auto") -> "GraphPredictor":
    """Returns the predictor of the run directory or export `run`. `device` is "auto", "cpu" or "gpu"."""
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
        if_better: Test triples or pairs on which the model's `mrr` must exceed that of the live version.
        allow_changes: With `if_better`, whether the signatures may differ from the live version's.
        columns: Column overrides for `if_better`.
        encoding: The encoding of `if_better`, or None to detect it.

    Raises:
        NotBetterError: If the model does not score higher on `if_better`.
    """
    return TASK_SPEC.export_model(
        run, to, if_better=if_better, allow_changes=allow_changes, columns=columns, encoding=encoding
    )
