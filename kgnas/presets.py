"""The default and paper presets for link prediction and for alignment, and their resolution for a graph."""

import math
from collections.abc import Mapping
from typing import Any

from kgnas.config import SEARCH_ARCHITECTURE, GraphConfig
from kgnas.data.knowledge_graph import KnowledgeGraph
from kgnas.modeling.search_space import format_architecture, parse_architecture
from pentad.atomic_files import PathLike
from pentad.config import load_config
from pentad.errors import InputError

MAX_TABLE_PARAMETERS = 2**29

# The default preset is scaled to the size of the graph, within these limits.
TARGET_TABLE_PARAMETERS = 2**25
MIN_DIMENSION = 64
MIN_TRAINING_STEPS = 2000
MAX_EPOCHS = 60
MIN_BATCHES_PER_EPOCH = 16
MIN_BATCH_SIZE = 32
# Above this number of edges per entity, the penalty decreases.
FULL_PENALTY_DEGREE = 4

_DEFAULT_ALIGNMENT_SETTINGS = {
    "architecture": "path-gate",
    "incumbent": "path-gate",
    "dimension": 128,
    "normalization": "length",
    "initial_scale": 0.01,
    "path_length": 7,
    "cross_bias": 0.9,
    "regularizer": "penalty",
    "penalty": 1,
    "penalty_kind": "l2",
    "optimizer": "rmsprop",
    "epochs": 14,
    "near_negatives": 1,
    "batch_size": 128,
    "learning_rate": 0.01,
    "learning_rate_decay": 0.95,
    "matching_rounds": 6,
    "supernet_epochs": 0.25,
    "trial_epochs": 1,
}
_PAPER_SETTINGS = {
    "seed": 1234,
    "dimension": 256,
    "tables": 2,
    "initial_scale": 0,
    "identity_start": False,
    "paths_per_edge": 2,
    "redraw_paths": False,
    "negatives": 1024,
    "near_negatives": 0,
    "penalty": 0,
    "optimizer": "adam",
    "cell_learning_rate": None,
    "learning_rate_decay": 0,
    "measure": "hits1",
    "merge_pairs": False,
    "own_graph_negatives": False,
    "incumbent": None,
    "search_negatives": 1024,
    "micro_cost": "loss",
    "plain_trial": False,
}
_PAPER_LINK_SETTINGS = _PAPER_SETTINGS | {
    "architecture": "wn18rr",
    "path_length": 3,
    "depth_bias": 0.7,
    "dropout": 0.35,
    "regularizer": "short_rows",
    "epochs": 50,
    "patience": 12,
    "batch_size": 2048,
    "learning_rate": 0.003093,
    "epoch_decay": 0.9876,
    "search_batch_size": 512,
    "search_learning_rate": 0.0036225,
    "search_dropout": 0,
    "supernet_epochs": 6,
    "trial_epochs": 19,
    "trial_checks": 10,
}
_PAPER_ALIGNMENT_SETTINGS = _PAPER_SETTINGS | {
    "architecture": "dbp-wd",
    "normalization": "batch",
    "regularizer": "penalty",
    "path_length": 7,
    "depth_bias": 0.9,
    "cross_bias": 0.9,
    "dropout": 0.26,
    "weight_decay": 0.001598,
    "gradient_norm": 5,
    "epochs": 40,
    "patience": 6,
    "learning_rate": 0.000068,
    "epoch_decay": 0.99715,
    "search_dimension": 256,
    "search_batch_size": 1024,
    "search_learning_rate": 0.0003,
    "search_dropout": 0.3,
    "supernet_warm_up": 0,
    "trial_epochs": 9,
    "trial_checks": 9,
}


def resolve_config(
    graph: KnowledgeGraph, preset: str, config_path: PathLike | None, settings: Mapping[str, Any]
) -> GraphConfig:
    """Returns the validated settings, with `architecture` as eleven integers in a string or `SEARCH_ARCHITECTURE`.

    Args:
        graph: The training data. It selects the link prediction or alignment presets, and scales the default one.
        preset: "default" or "paper".
        config_path: A TOML file whose settings override the preset, or None.
        settings: Settings that override both.

    Raises:
        InputError: If a setting is invalid, or does not suit `graph`.
    """
    default_config = GraphConfig.model_validate(_DEFAULT_ALIGNMENT_SETTINGS if graph.is_alignment else {})
    presets: dict[str, dict[str, Any]] = {
        "default": dict(default_config) | _scale_settings(default_config, graph),
        "paper": _PAPER_ALIGNMENT_SETTINGS if graph.is_alignment else _PAPER_LINK_SETTINGS,
    }
    config = load_config(GraphConfig, presets, preset, config_path, settings)
    incumbent = None if str(config.incumbent).lower() in ("", "none") else config.incumbent
    if incumbent:
        parse_architecture(incumbent)
    if config.normalization == "batch" and not graph.is_alignment:
        raise InputError(
            "normalization=batch is only for alignment: a link's score would depend on the other rows in its batch. "
            "Use normalization=length."
        )
    if len(graph.entities) * config.tables * config.dimension > MAX_TABLE_PARAMETERS:
        raise InputError(
            f"{len(graph.entities):,} entities at dimension {config.dimension} exceed the limit of "
            f"{MAX_TABLE_PARAMETERS:,} parameters. Set a lower dimension."
        )
    architecture = config.architecture
    if not isinstance(architecture, str):
        architecture = format_architecture(architecture)
    if architecture != SEARCH_ARCHITECTURE:
        architecture = format_architecture(parse_architecture(architecture))
    return config.model_copy(update={"architecture": architecture, "incumbent": incumbent})


def _scale_settings(config: GraphConfig, graph: KnowledgeGraph) -> dict[str, Any]:
    """A large graph gets a lower dimension, a small one more training steps, and a dense one a lower penalty."""
    entity_count, edge_count = len(graph.entities), len(graph.edges)
    dimension = max(min(config.dimension, TARGET_TABLE_PARAMETERS // entity_count // 32 * 32), MIN_DIMENSION)
    batch_size = min(config.batch_size, max(edge_count // MIN_BATCHES_PER_EPOCH, MIN_BATCH_SIZE))
    epochs = min(max(config.epochs, math.ceil(MIN_TRAINING_STEPS * batch_size / edge_count)), MAX_EPOCHS)
    settings: dict[str, Any] = {"dimension": dimension, "batch_size": batch_size, "epochs": epochs}
    if not graph.is_alignment:
        settings["penalty"] = round(config.penalty * min(FULL_PENALTY_DEGREE * entity_count / edge_count, 1) ** 0.5, 4)
    return settings
