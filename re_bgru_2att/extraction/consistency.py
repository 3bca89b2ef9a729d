"""Finds the family relations that contradict more probable ones, in TensorFlow ops."""

import tensorflow as tf

from re_bgru_2att.extraction.sequence_ops import compute_pair_ids, expand_ranges, look_up_indices

# The number of generations by which the head of a relation is older than its tail. 祖孙 and 亲戚 have no fixed number.
GENERATION_GAPS = {"父母": 1, "夫妻": 0, "兄弟姐妹": 0}


def find_contradictions(heads: tf.Tensor, tails: tf.Tensor, gaps: tf.Tensor, probabilities: tf.Tensor) -> tf.Tensor:
    """Returns whether each relation is the least probable side of a triangle whose generations do not add up.

    For example, the father of a person cannot be the sibling of that person's sister.

    Args:
        heads: `(relations,)` person ids.
        tails: The same.
        gaps: `(relations,)` values of `GENERATION_GAPS`.
        probabilities: `(relations,)` probabilities.
    """
    # Each relation is an edge in both directions.
    order = tf.argsort(tf.concat([heads, tails], axis=0), stable=True)
    sources, destinations, edge_gaps, edge_probabilities = (
        tf.gather(tf.concat(directions, axis=0), order)
        for directions in ([heads, tails], [tails, heads], [gaps, -gaps], [probabilities, probabilities])
    )
    first_edges, relations = expand_ranges(*(tf.searchsorted(sources, heads, side=side) for side in ("left", "right")))
    edge_count = tf.size(sources)
    edge_keys = compute_pair_ids(
        tf.concat([sources, tf.gather(destinations, first_edges)], axis=0),
        tf.concat([destinations, tf.gather(tails, relations)], axis=0),
    )
    second_edges = look_up_indices(edge_keys[:edge_count], edge_keys[edge_count:])
    # The padding stands for a missing second edge.
    edge_gaps, edge_probabilities = tf.pad(edge_gaps, [[0, 1]]), tf.pad(edge_probabilities, [[0, 1]])
    path_gaps = tf.gather(edge_gaps, first_edges) + tf.gather(edge_gaps, second_edges)
    path_probabilities = tf.minimum(*(tf.gather(edge_probabilities, edges) for edges in (first_edges, second_edges)))
    contradicts = (path_gaps != tf.gather(gaps, relations)) & (path_probabilities > tf.gather(probabilities, relations))
    return tf.math.unsorted_segment_sum(tf.cast(contradicts, tf.int32), relations, tf.size(heads)) > 0
