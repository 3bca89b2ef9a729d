"""A knowledge graph as arrays of ids, with its training, validation and test sets."""

import dataclasses
import functools
import hashlib
from typing import Any

import numpy as np

from pentad.artifacts.integrity import compute_fingerprint
from pentad.data.dataset_splits import DatasetSplits
from pentad.data.overlap import log_overlap


@dataclasses.dataclass(frozen=True)
class KnowledgeGraph(DatasetSplits[Any]):
    """One graph for link prediction, or two graphs for entity alignment.

    An edge is a triple or its inverse. Triples refer to relation k by the id 2k, and its inverse has the id 2k + 1.

    Attributes:
        examples: The int32 ids of each split: `(rows, 3)` triples of head, relation and tail for link prediction, or
            `(rows, 2)` pairs of entities for alignment.
        entities: The entity names by id. In alignment the first graph's come first, and a name may occur in both.
        relations: The relation names.
        first_graph_size: The number of entities in the first graph.
        alignment_triples: The `(triples, 3)` triples of both graphs in alignment; None for link prediction.
    """

    examples: dict[str, Any]
    entities: list[str]
    relations: list[str]
    first_graph_size: int
    alignment_triples: np.ndarray | None = None

    @property
    def is_alignment(self) -> bool:
        return self.alignment_triples is not None

    @functools.cached_property
    def edges(self) -> np.ndarray:
        """The sorted, unique `(edges, 3)` edges that training may use."""
        triples = self.examples["train"] if self.alignment_triples is None else self.alignment_triples
        return self.deduplicate_edges(add_inverse_triples(triples))

    @functools.cached_property
    def known_edge_keys(self) -> np.ndarray:
        """In link prediction, the sorted, unique keys of the edges of all splits."""
        edges = add_inverse_triples(np.concatenate(list(self.examples.values())))
        return np.unique(self.compute_edge_keys(*edges.T))

    @functools.cached_property
    def seed_partners(self) -> np.ndarray:
        """The `(entities,)` id of each entity's counterpart in a training pair, or -1."""
        partners = np.full(len(self.entities), -1, np.int32)
        if self.is_alignment:
            partners[self.examples["train"]] = self.examples["train"][:, ::-1]
        return partners

    def compute_graph_signs(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns 1 (first graph) or -1 (second graph) for each entity id, and for each relation id.

        An entity of a training pair belongs to both graphs, and gets 0.
        """
        entity_signs = np.where(np.arange(len(self.entities)) < self.first_graph_size, 1, -1).astype(np.int32)
        relation_signs = np.zeros(2 * len(self.relations), np.int32)
        relation_signs[self.edges[:, 1]] = entity_signs[self.edges[:, 0]]
        return entity_signs * (self.seed_partners < 0), relation_signs

    def compute_edge_keys(self, heads: np.ndarray, relations: np.ndarray, tails: np.ndarray) -> np.ndarray:
        """Returns one int64 key per edge. Keys sort by `heads`, then by `relations`, then by `tails`."""
        return (heads.astype(np.int64) * 2 * len(self.relations) + relations) * len(self.entities) + tails

    def deduplicate_edges(self, edges: np.ndarray) -> np.ndarray:
        """Returns the unique rows of the `(edges, 3)` array `edges`, sorted by key."""
        return edges[np.unique(self.compute_edge_keys(*edges.T), return_index=True)[1]]

    def merge_splits(self) -> "KnowledgeGraph":
        """Returns a copy with all rows in the training set. Of pairs that share an entity, the first is kept."""
        rows = np.concatenate(list(self.examples.values()))
        if self.is_alignment:
            for column in range(2):
                rows = rows[np.sort(np.unique(rows[:, column], return_index=True)[1])]
        return dataclasses.replace(self, examples={"train": rows})

    def decode_split(self, split: str) -> list[tuple[str, ...]]:
        """Returns the triples or pairs of `split` as tuples of names."""
        entities, rows = self.entities, self.examples[split].tolist()
        if self.is_alignment:
            return [(entities[first], entities[second]) for first, second in rows]
        return [(entities[head], self.relations[relation // 2], entities[tail]) for head, relation, tail in rows]

    def describe_data(self, **file_paths: str | None) -> dict[str, dict[str, Any]]:
        """Returns the `data` section of `config.json`: a hash of each array of ids, and one of the vocabulary."""
        arrays = self.examples | ({} if self.alignment_triples is None else {"graphs": self.alignment_triples})
        description = {
            key: {
                "name": self.source_names[key],
                "rows": len(rows),
                "sha256": hashlib.sha256(rows.tobytes()).hexdigest(),
            }
            for key, rows in arrays.items()
        }
        return description | {"vocabulary": {"name": self.name, "sha256": compute_fingerprint(self.get_vocabulary())}}

    def get_vocabulary(self) -> dict[str, Any]:
        """Returns the content of `vocabulary.json`."""
        return {"entities": self.entities, "relations": self.relations, "first_graph": self.first_graph_size}

    def measure_overlaps(self) -> dict[str, dict[str, float]]:
        """Logs and returns the overlap of each held-out split with the training set.

        Returns:
            For each split, the fraction of its `rows` that are training rows. Link prediction adds the fractions whose
            two entities are `linked` by any training edge, and that have an entity that is `unseen` in training.
        """
        training_rows, overlaps = self.examples["train"], {}
        for split, rows in self.examples.items():
            if split == "train":
                continue
            overlap, detail = {"rows": _compute_overlap_fraction(rows, training_rows)}, ""
            if not self.is_alignment:
                overlap["linked"] = _compute_overlap_fraction(rows[:, ::2], self.edges[:, ::2])
                overlap["unseen"] = float(np.mean(~np.isin(rows[:, ::2], training_rows[:, ::2]).all(axis=1)))
                detail = (
                    f"; {overlap['linked']:.0%} connect two entities that are linked there, "
                    f"and {overlap['unseen']:.0%} have an unseen entity"
                )
            log_overlap(split, overlap, detail)
            overlaps[split] = overlap
        return overlaps


def add_inverse_triples(triples: np.ndarray) -> np.ndarray:
    """Returns the `(rows, 3)` `triples` followed by their inverses, as a `(2 * rows, 3)` array."""
    return np.concatenate([triples, triples[:, ::-1] + np.array([0, 1, 0], np.int32)])


def _compute_overlap_fraction(rows: np.ndarray, reference_rows: np.ndarray) -> float:
    """Returns the fraction of `rows` that occur in `reference_rows`."""
    shape = np.maximum(rows.max(axis=0), reference_rows.max(axis=0)) + 1
    return float(np.mean(np.isin(np.ravel_multi_index(rows.T, shape), np.ravel_multi_index(reference_rows.T, shape))))
