"""Biased random walks, vectorized over all paths."""

from typing import NamedTuple

import numpy as np

from kgnas.data.knowledge_graph import KnowledgeGraph


class Paths(NamedTuple):
    """The `(paths, steps + 1)` entity ids and the `(paths, steps)` relation ids of a set of paths."""

    entities: np.ndarray
    relations: np.ndarray


class RandomWalker:
    """Samples paths over the edges of a graph, in which the two entities of a seed pair are interchangeable.

    Args:
        graph: The graph.
        merge_pairs: Whether a seed pair becomes one entity. Otherwise each of the two gets copies of the other's edges.
        depth_bias: The weight of a step that the path's first entity could not take. Other steps have `1 - depth_bias`.
        cross_bias: The weight of a step to an entity of a seed pair. Other steps have `1 - cross_bias`.

    Attributes:
        canonical_ids: The `(entities,)` id that represents each entity in paths.
        edges: The sorted `(edges, 3)` edges, after seed pairs are merged or have shared their edges.
    """

    def __init__(self, graph: KnowledgeGraph, merge_pairs: bool, depth_bias: float, cross_bias: float) -> None:
        self._graph, self._depth_bias = graph, depth_bias
        entity_ids = np.arange(len(graph.entities), dtype=np.int32)
        partner_ids = np.where(graph.seed_partners < 0, entity_ids, graph.seed_partners)
        self.canonical_ids = np.minimum(entity_ids, partner_ids) if merge_pairs else entity_ids
        self.edges = graph.edges
        if graph.is_alignment:
            id_maps = [self.canonical_ids] if merge_pairs else [entity_ids, partner_ids]
            heads, relations, tails = graph.edges.T
            edge_copies = [
                np.column_stack([head_map[heads], relations, tail_map[tails]])
                for head_map in id_maps
                for tail_map in id_maps
            ]
            self.edges = graph.deduplicate_edges(np.concatenate(edge_copies))
        self._edge_keys = graph.compute_edge_keys(*self.edges.T)
        self._edge_offsets = np.searchsorted(self.edges[:, 0], np.arange(len(entity_ids) + 1))
        edge_weights = np.where(graph.seed_partners[self.edges[:, 2]] < 0, 1 - cross_bias, cross_bias)
        self._cumulative_weights = np.concatenate([[0], np.cumsum(edge_weights)])

    def sample_paths(self, step_count: int, paths_per_edge: int, rng: np.random.Generator) -> Paths:
        """Returns paths of `step_count` steps. Every edge is the first step of `paths_per_edge` of them."""
        edges_by_step = [np.repeat(self.edges, paths_per_edge, axis=0)]
        start_ids = edges_by_step[0][:, 0]
        for step in range(2, step_count + 1):
            current_ids = edges_by_step[-1][:, 2]
            if step > 2 and self._depth_bias != 0.5:
                edges_by_step.append(self._sample_depth_biased_edges(start_ids, current_ids, rng))
            else:
                edges_by_step.append(self._sample_edges(current_ids, rng))
        entities = np.column_stack([start_ids, *(edges[:, 2] for edges in edges_by_step)])
        return Paths(entities, np.column_stack([edges[:, 1] for edges in edges_by_step]))

    def sample_neighbours(self, start_ids: np.ndarray, step_count: int, rng: np.random.Generator) -> np.ndarray:
        """Walks `step_count` steps from each of `start_ids`, with no depth bias. An isolated entity repeats itself.

        Returns:
            The `(*start_ids.shape, step_count + 1)` visited entities, starting with `start_ids`.
        """
        visited_ids = [start_ids]
        for _ in range(step_count):
            current_ids = visited_ids[-1].ravel()
            edges = self._sample_edges(current_ids, rng)
            visited_ids.append(np.where(edges[:, 0] == current_ids, edges[:, 2], current_ids).reshape(start_ids.shape))
        return np.stack(visited_ids, axis=-1)

    def _sample_edges(self, head_ids: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Returns one outgoing edge of each of `head_ids`, weighted by `cross_bias` alone."""
        start, stop = self._edge_offsets[head_ids], self._edge_offsets[head_ids + 1]
        samples = rng.uniform(self._cumulative_weights[start], self._cumulative_weights[stop])
        return self.edges[np.clip(np.searchsorted(self._cumulative_weights, samples, "right") - 1, start, stop - 1)]

    def _sample_depth_biased_edges(
        self, start_ids: np.ndarray, head_ids: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Rejection sampling gives the exact distribution without computing edge weights for each path."""
        edges, pending_indices = np.empty((len(head_ids), 3), np.int32), np.arange(len(head_ids))
        max_weight = max(self._depth_bias, 1 - self._depth_bias)
        while len(pending_indices):
            edges[pending_indices] = proposals = self._sample_edges(head_ids[pending_indices], rng)
            keys = self._graph.compute_edge_keys(start_ids[pending_indices], proposals[:, 1], proposals[:, 2])
            is_start_edge = self._edge_keys.take(np.searchsorted(self._edge_keys, keys), mode="clip") == keys
            weights = np.where(is_start_edge, 1 - self._depth_bias, self._depth_bias)
            pending_indices = pending_indices[rng.random(len(pending_indices)) * max_weight >= weights]
        return edges
