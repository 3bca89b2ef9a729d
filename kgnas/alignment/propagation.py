"""Derives entity similarity features from the aligned pairs and the structure of the two graphs.

A role is a relation together with the entity at its other end, such as (born in, Paris). A label is a random unit
vector that both members of an aligned pair share, so that corresponding neighbourhoods get similar sums of labels.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kgnas.data.knowledge_graph import KnowledgeGraph

ENTITY_LABEL_DIMENSION = 256
RELATION_LABEL_DIMENSION = 128
HOP_COUNT = 3
# A hub entity or a frequent role is less informative, so it is weighted by its count raised to this power.
FREQUENCY_EXPONENT = -0.25
# The weight of each feature group in a similarity.
EMBEDDING_WEIGHT = 0.25
NEIGHBOURHOOD_WEIGHT = 0.2
RELATION_WEIGHT = 0.1
ROLE_WEIGHT = 0.45


class SimilarityFeatures(NamedTuple):
    """The similarity of entities i and j is `embeddings[i] @ embeddings[j] + translated_roles[i] @ roles[j]`.

    Attributes:
        embeddings: The `(entities, width)` dense features.
        translated_roles: The `(entities, roles)` weights of each entity's roles, mapped to the other graph.
        roles: The `(entities, roles)` weights of each entity's roles.
    """

    embeddings: np.ndarray
    translated_roles: sparse.csr_array
    roles: sparse.csr_array

    def build_scorer(self, target_ids: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """Returns a function from `(queries,)` entity ids to their `(queries, len(target_ids))` similarities."""
        target_embeddings, target_roles = self.embeddings[target_ids].T, sparse.csr_array(self.roles[target_ids].T)

        def compute_similarities(query_ids: np.ndarray) -> np.ndarray:
            embedding_similarities = self.embeddings[query_ids] @ target_embeddings
            return embedding_similarities + (self.translated_roles[query_ids] @ target_roles).toarray()

        return compute_similarities


class SeedPropagator:
    """Propagates aligned pairs to the other entities.

    Args:
        graph: The two graphs.
        embeddings: The `(entities, dimension)` trained entity embeddings, with unit norm.
        seed: The random seed of the labels.
    """

    def __init__(self, graph: KnowledgeGraph, embeddings: np.ndarray, seed: int) -> None:
        entity_count, relation_count = len(graph.entities), 2 * len(graph.relations)
        self._edges, self._embeddings = graph.edges, embeddings
        self._entity_count, self._relation_count = entity_count, relation_count
        heads, relations, tails = graph.edges.T
        rng = np.random.default_rng(seed)
        self._entity_labels = normalize_rows(rng.standard_normal((entity_count, ENTITY_LABEL_DIMENSION), np.float32))
        self._relation_labels = normalize_rows(
            rng.standard_normal((relation_count, RELATION_LABEL_DIMENSION), np.float32)
        )

        degrees = np.maximum(np.bincount(heads, minlength=entity_count), 1)
        adjacency = _build_sparse(1, heads, tails, (entity_count, entity_count)).sign()
        self._weighted_adjacency = adjacency @ _build_diagonal(degrees**FREQUENCY_EXPONENT)
        incidence = _build_sparse(1, heads, relations, (entity_count, relation_count)).sign()
        self._weighted_incidence = incidence @ _build_diagonal(np.log(1 + entity_count / (1 + incidence.sum(axis=0))))

        role_keys, role_ids, role_counts = np.unique(
            tails.astype(np.int64) * relation_count + relations, return_inverse=True, return_counts=True
        )
        role_count = len(role_keys)
        role_entity_ids, self._role_relation_ids = np.divmod(role_keys, relation_count)
        self._role_entities = _build_sparse(1, np.arange(role_count), role_entity_ids, (role_count, entity_count))
        role_weights = role_counts[role_ids] ** FREQUENCY_EXPONENT
        normalized_weights = role_weights / np.sqrt(np.bincount(heads, role_weights**2))[heads]
        self._roles = _build_sparse(normalized_weights, heads, role_ids, (entity_count, role_count))

    def compute_features(self, pair_weights: sparse.csr_array) -> SimilarityFeatures:
        """Returns the features for the `(entities, entities)` probabilities `pair_weights`.

        Each pair has its entity of the first graph as the row.
        """
        relation_similarities = self._compute_relation_similarities(pair_weights)
        entity_labels = _assign_pair_labels(pair_weights, self._entity_labels)
        feature_groups = [EMBEDDING_WEIGHT**0.5 * self._embeddings]
        for _ in range(HOP_COUNT):
            entity_labels = normalize_rows(self._weighted_adjacency @ entity_labels)
            feature_groups.append((NEIGHBOURHOOD_WEIGHT / HOP_COUNT) ** 0.5 * entity_labels)
        relation_labels = _assign_pair_labels(relation_similarities, self._relation_labels)
        feature_groups.append(RELATION_WEIGHT**0.5 * normalize_rows(self._weighted_incidence @ relation_labels))

        role_pairs = sparse.coo_array(self._role_entities @ pair_weights @ self._role_entities.T)
        if role_pairs.nnz:
            relation_pairs = self._role_relation_ids[role_pairs.row], self._role_relation_ids[role_pairs.col]
            role_pairs.data *= ROLE_WEIGHT * np.sqrt(relation_similarities[relation_pairs])
        role_pairs.eliminate_zeros()
        translated_roles = self._roles @ sparse.csr_array(role_pairs + role_pairs.T)
        return SimilarityFeatures(np.hstack(feature_groups), translated_roles, self._roles)

    def _compute_relation_similarities(self, pair_weights: sparse.csr_array) -> sparse.csr_array:
        """Returns, from 0 to 1, how often a relation of each graph connects the same two aligned entities."""
        probable_pairs = sparse.coo_array(pair_weights > 0.5)
        partners = np.full(self._entity_count, -1)
        partners[probable_pairs.row] = probable_pairs.col
        heads, relations, tails = self._edges.T
        mapped_indices = np.flatnonzero((partners[heads] >= 0) & (partners[tails] >= 0))
        # A link is an ordered pair of entities. The edges that map to the second graph come first, and then all edges.
        link_heads, link_tails = (np.concatenate([partners[ids[mapped_indices]], ids]) for ids in (heads, tails))
        link_ids = np.unique(link_heads * self._entity_count + link_tails, return_inverse=True)[1]
        mapped_link_ids, edge_link_ids = np.split(link_ids, [len(mapped_indices)])
        shape = len(link_ids), self._relation_count
        mapped_incidence = _build_sparse(1, mapped_link_ids, relations[mapped_indices], shape)
        counts = mapped_incidence.T @ _build_sparse(1, edge_link_ids, relations, shape)
        row_scales, column_scales = (_build_diagonal((1 + counts.sum(axis=axis)) ** -0.5) for axis in (1, 0))
        return sparse.csr_array(row_scales @ counts @ column_scales)


def normalize_rows(matrix: np.ndarray) -> np.ndarray:
    """Returns `matrix` with each non-zero row scaled to unit L2 norm."""
    return matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-12)


def _assign_pair_labels(pair_weights: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    """Gives both members of each pair the label of its row, scaled by the pair's weight."""
    return (_build_diagonal(pair_weights.sum(axis=1)) + pair_weights.T) @ labels


def _build_sparse(
    values: np.ndarray | float, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
) -> sparse.csr_array:
    return sparse.csr_array((np.full(len(rows), values, np.float32), (rows, columns)), shape)


def _build_diagonal(values: np.ndarray) -> sparse.dia_array:
    return sparse.diags_array(values.astype(np.float32))
