"""Writes entity embeddings for TensorBoard's projector and in the word2vec format."""

import re
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors

from kgnas.data.knowledge_graph import KnowledgeGraph
from pentad.atomic_files import atomic_path
from pentad.training.summary_writer import SummaryWriter


def write_entity_embeddings(
    path: Path, summary_writer: SummaryWriter, graph: KnowledgeGraph, embeddings: np.ndarray
) -> None:
    """Writes the `(entities, dimension)` `embeddings` of `graph` to `summary_writer`, and to `path` as word2vec."""
    keys = build_embedding_keys(graph)
    summary_writer.write_embeddings("entities", keys, embeddings)
    keyed_vectors = KeyedVectors(embeddings.shape[1])
    keyed_vectors.add_vectors(keys, embeddings)
    # gensim writes the vectors by descending count, and warns if there are no counts.
    keyed_vectors.expandos["count"] = -np.arange(len(keys))
    with atomic_path(path) as temporary_path:
        keyed_vectors.save_word2vec_format(str(temporary_path.resolve()), binary=True)


def build_embedding_keys(graph: KnowledgeGraph) -> list[str]:
    """Returns a unique key without whitespace for each entity of `graph`, as the word2vec format requires.

    In alignment each key starts with `1:` or `2:`.
    """
    keys = [name.encode(errors="replace").decode() for name in graph.entities]
    if graph.is_alignment:
        keys = [f"{1 if index < graph.first_graph_size else 2}:{key}" for index, key in enumerate(keys)]
    used_keys = set(keys)
    for index, key in enumerate(keys):
        if (escaped_key := re.sub(r"\s", "_", key)) != key:
            while escaped_key in used_keys:
                escaped_key += "_"
            used_keys.add(escaped_key)
            keys[index] = escaped_key
    return keys
