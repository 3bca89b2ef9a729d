"""The training pipeline: an optional search, training, evaluation, an optional refit, export and the report."""

import gc
import math
from collections.abc import Sequence
from typing import NamedTuple

import keras
import numpy as np

from kgnas.alignment.matching import match_entities
from kgnas.config import SEARCH_ARCHITECTURE, TASK_NAME, GraphConfig
from kgnas.data.knowledge_graph import KnowledgeGraph
from kgnas.inference.export_module import AlignmentExportModule, GraphExportModule, LinkExportModule
from kgnas.inference.predictor import GraphPredictor
from kgnas.model import build_model, get_components
from kgnas.modeling.search_space import Architecture, format_architecture, format_formula, parse_architecture
from kgnas.training.embedding_writer import write_entity_embeddings
from kgnas.training.nas.search_loop import run_search
from kgnas.training.nas.search_state import SEARCH_STATE_FILE, SearchState
from kgnas.training.report import build_report_sections, build_search_section, plot_search
from kgnas.training.trainer import GraphTrainer
from pentad.artifacts.history import History
from pentad.atomic_files import write_json, write_text
from pentad.console import log
from pentad.data.dataset_splits import log_split_sizes
from pentad.errors import DivergedError
from pentad.reporting.html_report import Section
from pentad.runtime.dask_cluster import DaskCluster
from pentad.runtime.time_budget import TimeBudget
from pentad.training.context import TrainingContext
from pentad.training.distribution import run_on_chief
from pentad.training.training_run import TrainingRun

# A fraction of the run's total time budget.
SEARCH_TIME_FRACTION = 0.65
# Fractions of the time that remains when a stage starts.
PRE_REFIT_TIME_FRACTION = 0.45
ALIGNMENT_TRAINING_TIME_FRACTION = 0.8
MATCHING_TIME_FRACTION = 0.6


class TrainedCell(NamedTuple):
    """A cell `architecture`, with its trained `model` and the `history` of that training."""

    architecture: Architecture
    model: keras.Model
    history: History


def run_pipeline(
    graph: KnowledgeGraph,
    config: GraphConfig,
    context: TrainingContext,
    max_rounds: float = math.inf,
    cluster: DaskCluster | None = None,
) -> GraphPredictor:
    """Trains a model, writes its run directory, and returns its predictor.

    Args:
        graph: The data.
        config: The settings. `SEARCH_ARCHITECTURE` as the `architecture` runs a search first.
        context: The run directory, time budget and devices.
        max_rounds: The maximum number of search rounds.
        cluster: The Dask cluster that evaluates search candidates, or None.
    """
    log.info(f"Graph: {len(graph.entities):,} entities, {len(graph.relations):,} relations")
    log_split_sizes(graph.examples)
    overlaps = graph.measure_overlaps()

    with TrainingRun(context, config, graph.describe_data()) as run:
        search_state = None
        if config.architecture == SEARCH_ARCHITECTURE:
            search_state = SearchState.from_json(
                run_on_chief(lambda: _run_search_stage(run, config, graph, max_rounds, cluster).to_json())
            )
        finalists = search_state.select_finalists() if search_state else [parse_architecture(str(config.architecture))]
        training_budget = run.time_budget.allocate_fraction(PRE_REFIT_TIME_FRACTION if config.refit else 1)
        architecture, model, history = _train_finalists(run, config, graph, finalists, training_budget)
        metadata = graph.build_metadata(
            TASK_NAME,
            [],
            kind="alignment" if graph.is_alignment else "links",
            architecture=format_architecture(architecture),
            formula=format_formula(architecture),
        )
        export_module = _build_export_module(config, graph, model, training_budget)
        predictor = GraphPredictor(export_module, metadata, run.device)
        run.evaluate_splits(
            predictor.evaluate_examples, {split: graph.decode_split(split) for split in overlaps}, overlaps
        )
        metadata["scores"] = run.select_metrics([key for key in run.metrics["dev"] if key not in ("count", "overlap")])
        for split_metrics in run.metrics.values():
            split_metrics["refitted"] = config.refit

        if config.refit:
            log.info("Refitting on all splits. No held-out data remains to evaluate the refitted model.")
            del model, export_module, predictor
            merged_graph, refit_config = graph.merge_splits(), config.model_copy(update={"epochs": history.best_epoch})
            checkpoint_name = f"refit-{len(history.epochs)}"
            model = _train_cell(
                run, refit_config, merged_graph, architecture, run.time_budget, "refit", checkpoint_name
            ).model
            export_module = _build_export_module(config, merged_graph, model, run.time_budget)
            metadata["data"]["rows"] = len(merged_graph.examples["train"])
            predictor = GraphPredictor(export_module, metadata, run.device)

        run.save_model(model, export_module, metadata)
        write_json(run.directory.vocabulary_path, graph.get_vocabulary())
        write_entity_embeddings(
            run.directory.path / "vectors.bin", run.summary_writer, graph, _get_entity_embeddings(config, model)
        )
        search_section = _report_search(run, search_state, config.measure) if search_state else None
        sections = build_report_sections(predictor, history, run.metrics, graph.decode_split("dev"), search_section)
        run.finish_run("Alignment" if graph.is_alignment else "Link prediction", metadata, sections)
    return predictor


def _run_search_stage(
    run: TrainingRun, config: GraphConfig, graph: KnowledgeGraph, max_rounds: float, cluster: DaskCluster | None
) -> SearchState:
    """Runs or resumes the search. It is not resumed after the training of its best candidate has started."""
    state_path, checkpoint_path = run.directory.path / SEARCH_STATE_FILE, run.directory.checkpoint_path
    state = SearchState.load(state_path)
    if not (state.trials and checkpoint_path.exists()):
        # With a checkpoint directory, the run stays resumable after an `InputError`.
        checkpoint_path.parent.mkdir(exist_ok=True)
        search_seconds = SEARCH_TIME_FRACTION * run.time_budget.total_seconds
        time_budget = TimeBudget.from_seconds(search_seconds - state.elapsed_seconds - run.time_budget.elapsed_seconds)
        state = run_search(
            config, graph, state_path, max_rounds, time_budget, run.summary_writer, cluster or DaskCluster()
        )
    log.info(f"The search scored {len(state.trials)} candidates in {state.elapsed_seconds:.0f} s.")
    return state


def _train_finalists(
    run: TrainingRun,
    config: GraphConfig,
    graph: KnowledgeGraph,
    finalists: Sequence[Architecture],
    time_budget: TimeBudget,
) -> TrainedCell:
    """Trains each of `finalists` in an equal part of `time_budget`, and returns the best on the validation set."""
    trained_cells: list[TrainedCell] = []
    for index, architecture in enumerate(finalists):
        log.info(f"Cell {format_architecture(architecture)}: {format_formula(architecture)}")
        cell_budget = time_budget.allocate_fraction(1 / (len(finalists) - index))
        stage = "incumbent" if index else None
        try:
            trained_cells.append(_train_cell(run, config, graph, architecture, cell_budget, stage))
        except DivergedError:
            if not trained_cells and architecture == finalists[-1]:
                raise
            log.warning(f"Cell {format_architecture(architecture)} diverged, and is discarded.")
    best_cell = max(trained_cells, key=lambda cell: cell.history.best_score)
    if len(trained_cells) > 1:
        log.info(f"Selected {format_architecture(best_cell.architecture)}: {format_formula(best_cell.architecture)}")
    return best_cell


def _train_cell(
    run: TrainingRun,
    config: GraphConfig,
    graph: KnowledgeGraph,
    architecture: Architecture,
    time_budget: TimeBudget,
    stage: str | None,
    checkpoint_name: str | None = None,
) -> TrainedCell:
    """Trains a model with a fixed cell. `stage` and `checkpoint_name` are those of `TrainingRun.train_model`."""
    gc.collect()  # Reference cycles through an earlier stage's traced functions still hold its tables.
    keras.utils.set_random_seed(config.seed)
    trainer = GraphTrainer(config, graph, build_model(config, graph, architecture))
    history = run.train_model(
        trainer,
        patience=config.patience,
        finalization_epochs=_estimate_evaluation_epochs(config, graph, trainer),
        time_budget=time_budget.allocate_fraction(ALIGNMENT_TRAINING_TIME_FRACTION if graph.is_alignment else 1),
        stage=stage,
        checkpoint_name=checkpoint_name,
    )
    if graph.is_alignment:
        entity_table = trainer.components.entity_table
        entity_table.assign(entity_table.numpy()[trainer.walker.canonical_ids])
    # After a sparse update, TensorFlow copies a variable on every dense read. A new variable is not copied.
    model = build_model(config, graph, architecture)
    model.set_weights(trainer.model.get_weights())
    return TrainedCell(architecture, model, history)


def _estimate_evaluation_epochs(config: GraphConfig, graph: KnowledgeGraph, trainer: GraphTrainer) -> float:
    """Returns the cost of evaluating all held-out splits, in training epochs.

    A query is scored against all entities. A training step scores only its negatives, at three times the cost each.
    """
    query_count = 2 * sum(len(rows) for split, rows in graph.examples.items() if split != "train")
    epoch_cost = 3 * len(trainer.walker.edges) * config.paths_per_edge * config.path_length
    return query_count / epoch_cost * (len(graph.entities) / config.negatives if trainer.uses_sampled_softmax else 1)


def _get_entity_embeddings(config: GraphConfig, model: keras.Model) -> np.ndarray:
    """Returns the `(entities, dimension)` embeddings; with two tables, the subject embeddings."""
    return get_components(model).entity_table.numpy()[:, : config.dimension]


def _build_export_module(
    config: GraphConfig, graph: KnowledgeGraph, model: keras.Model, time_budget: TimeBudget
) -> GraphExportModule:
    if not graph.is_alignment:
        return LinkExportModule(graph, model)
    embeddings = _get_entity_embeddings(config, model)
    matching_budget = time_budget.allocate_fraction(MATCHING_TIME_FRACTION)
    matching = match_entities(graph, embeddings, config.matching_rounds, config.seed, matching_budget)
    return AlignmentExportModule(graph, embeddings, matching)


def _report_search(run: TrainingRun, search_state: SearchState, metric_name: str) -> Section:
    """Writes the search plots under `search/`, and returns the report section that contains them."""
    plots = plot_search(search_state, metric_name)
    for stem, svg in plots.items():
        write_text(run.directory.path / "search" / f"{stem}.svg", svg)
    return build_search_section(search_state, plots)
