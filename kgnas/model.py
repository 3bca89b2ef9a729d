"""The Keras model: an entity table and a relation table around the path encoder."""

from collections.abc import Sequence
from typing import NamedTuple

import keras
import numpy as np
from keras import ops

from kgnas.config import GraphConfig
from kgnas.data.knowledge_graph import KnowledgeGraph
from kgnas.modeling.layers import PathEncoder


class ModelComponents(NamedTuple):
    """The parts of a model that training and inference use directly.

    They gather table rows themselves, because through an `Embedding` layer TensorFlow copies the whole table at each
    step.

    Attributes:
        entity_table: The `(entities, tables * dimension)` entity embeddings.
        relation_table: The `(2 * relations, dimension)` embeddings of the relations and their inverses.
        encoder: The path encoder.
    """

    entity_table: keras.Variable
    relation_table: keras.Variable
    encoder: PathEncoder


def build_model(config: GraphConfig, graph: KnowledgeGraph, architecture: Sequence[int] | None) -> keras.Model:
    """Builds an untrained model. The names of its layers, inputs and output are stored in `model.keras`.

    Args:
        config: The settings.
        graph: The graph, which determines the table sizes.
        architecture: The cell's eleven choices, or None for the supernet.

    Returns:
        A model from the int32 ids `subjects` and `relations`, both `(batch, steps)`, and `candidates`,
        `(batch, candidates)`, to `logits` of shape `(batch, steps, candidates)`. The supernet also takes the `(11,)`
        `choices`.
    """
    pass_count = 1 if graph.is_alignment else config.tables
    entity_embedding = _build_embedding("entities", len(graph.entities), config.tables, config)
    relation_embedding = _build_embedding("relation_vectors", 2 * len(graph.relations), 1, config)
    encoder = PathEncoder(
        config.dimension, architecture, pass_count, config.normalization, config.dropout, name="encoder"
    )

    inputs = {name: keras.Input((None,), dtype="int32", name=name) for name in ("subjects", "relations", "candidates")}
    if architecture is None:
        inputs["choices"] = keras.Input((), dtype="int32", name="choices")
    relations = relation_embedding(encoder.expand_relation_ids(inputs["relations"]))
    queries = encoder(entity_embedding(inputs["subjects"]), relations, inputs.get("choices"))
    objects = encoder.select_object_embeddings(entity_embedding(inputs["candidates"]))
    if config.identity_start:
        # A dense transform then starts as the identity, so cells with and without it can share the supernet's tables.
        identity_weights = [np.eye(config.dimension), np.zeros(config.dimension)]
        for transform in encoder.cell.transforms.values():
            transform.set_weights(identity_weights[: len(transform.weights)])
    return keras.Model(inputs, {"logits": ops.einsum("bsd,bcd->bsc", queries, objects)}, name="kgnas")


def get_components(model: keras.Model) -> ModelComponents:
    """Returns the tables and the encoder of `model`, a result of `build_model`."""
    return ModelComponents(
        entity_table=model.get_layer("entities").embeddings,
        relation_table=model.get_layer("relation_vectors").embeddings,
        encoder=model.get_layer("encoder"),
    )


def _build_embedding(name: str, row_count: int, table_count: int, config: GraphConfig) -> keras.layers.Embedding:
    """The initial values are uniform, with standard deviation `config.initial_scale`; 0 selects the Glorot limit."""
    limit = 3**0.5 * config.initial_scale or (6 / (row_count + config.dimension)) ** 0.5
    initializer = keras.initializers.RandomUniform(-limit, limit)
    return keras.layers.Embedding(
        row_count, table_count * config.dimension, embeddings_initializer=initializer, name=name
    )
