import collections

import numpy as np
import pytest
from scipy.stats import chisquare

from kgnas.data.knowledge_graph import KnowledgeGraph
from kgnas.data.random_walks import RandomWalker

TRIPLES = np.array([(0, 0, 1), (1, 0, 2), (0, 0, 2), (2, 2, 0), (3, 4, 4), (4, 4, 5)], np.int32)
SEED_PARTNERS = {1: 3, 3: 1}
GRAPH = KnowledgeGraph(
    name="toy",
    examples={"train": np.array([(1, 3)], np.int32)},
    source_names={},
    is_sample=False,
    entities=list("abcdefg"),
    relations=list("rst"),
    first_graph_size=3,
    alignment_triples=TRIPLES,
)


def build_shared_edges():
    """Returns all edges, with a copy for each substitution of an entity by its seed partner."""
    triples = TRIPLES.tolist()
    edges = triples + [(tail, relation + 1, head) for head, relation, tail in triples]
    return {
        (new_head, relation, new_tail)
        for head, relation, tail in edges
        for new_head in (head, SEED_PARTNERS.get(head, head))
        for new_tail in (tail, SEED_PARTNERS.get(tail, tail))
    }


def compute_path_probabilities(edges, depth_bias, cross_bias):
    """Returns the probability of each three-step path, given its first edge."""
    probabilities = dict.fromkeys(edges, 1.0)
    for step in (2, 3):
        extended_probabilities = {}
        for path, probability in probabilities.items():
            weights = {}
            for relation, tail in (edge[1:] for edge in edges if edge[0] == path[-1]):
                weights[relation, tail] = cross_bias if tail in SEED_PARTNERS else 1 - cross_bias
                if step > 2:
                    weights[relation, tail] *= 1 - depth_bias if (path[0], relation, tail) in edges else depth_bias
            for extension, weight in weights.items():
                extended_probabilities[*path, *extension] = probability * weight / sum(weights.values())
        probabilities = extended_probabilities
    return probabilities


def test_unmerged_seed_pair_shares_its_edges():
    walker = RandomWalker(GRAPH, merge_pairs=False, depth_bias=0.5, cross_bias=0.5)
    assert set(map(tuple, walker.edges.tolist())) == build_shared_edges()


def test_merged_seed_pair_becomes_one_entity():
    walker = RandomWalker(GRAPH, merge_pairs=True, depth_bias=0.5, cross_bias=0.5)
    assert set(map(tuple, walker.edges.tolist())) == {edge for edge in build_shared_edges() if 3 not in edge[::2]}


@pytest.mark.parametrize(("depth_bias", "cross_bias"), [(0.9, 0.9), (0.3, 0.6), (0.5, 0.2)])
def test_paths_follow_paper_distribution(depth_bias, cross_bias):
    edges, paths_per_edge = build_shared_edges(), 20_000
    probabilities = compute_path_probabilities(edges, depth_bias, cross_bias)

    paths = RandomWalker(GRAPH, False, depth_bias, cross_bias).sample_paths(3, paths_per_edge, np.random.default_rng(0))
    interleaved_ids = np.insert(paths.entities, [1, 2, 3], paths.relations, axis=1)
    counts = collections.Counter(zip(*interleaved_ids.T.tolist(), strict=True))
    assert counts.keys() <= probabilities.keys()
    assert collections.Counter(path[:3] for path in counts.elements()) == dict.fromkeys(edges, paths_per_edge)
    expected_counts = [paths_per_edge * probability for probability in probabilities.values()]
    assert chisquare([counts[path] for path in probabilities], expected_counts).pvalue > 0.001


def test_sample_neighbours_follows_edges_and_repeats_isolated_entity():
    walker = RandomWalker(GRAPH, merge_pairs=False, depth_bias=0.5, cross_bias=0.5)
    visited_ids = walker.sample_neighbours(np.array([5, 6], np.int32), 1, np.random.default_rng(0))
    assert visited_ids.tolist() == [[5, 4], [6, 6]]
