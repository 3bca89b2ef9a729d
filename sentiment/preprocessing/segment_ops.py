"""TensorFlow ops on the contiguous segments of a flat array, including a scan over all segments in parallel."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from pentad.tensor_ops import find_true_indices
from sentiment.preprocessing.hashing import hash_segments

type ScanStep = Callable[[tf.Tensor, tf.Tensor], tuple[tf.Tensor, tf.Tensor]]


def shift_right(values: tf.Tensor, offset: int = 1) -> tf.Tensor:
    """Returns `values[i - offset]` at each index `i` of the 1-D `values`, and zero or false before the start."""
    return tf.pad(values, [[offset, 0]])[:-offset]


def shift_left(values: tf.Tensor, offset: int = 1) -> tf.Tensor:
    """Returns `values[i + offset]` at each index `i` of the 1-D `values`, and zero or false after the end."""
    return tf.pad(values, [[0, offset]])[offset:]


def shift_mask_left(mask: tf.Tensor, fill_value: bool) -> tf.Tensor:
    """Returns `mask[i + 1]` at each index `i` of the 1-D boolean `mask`, and `fill_value` at the last index."""
    return tf.concat([mask, [fill_value]], axis=0)[1:]


class Segments:
    """The maximal runs of true values in a mask.

    Args:
        mask: `(elements,)` booleans; true for an element that is in a segment.
        is_boundary: `(elements,)` booleans; a run is also split before each true element.

    Attributes:
        is_first: `(elements,)` booleans that mark the first element of each segment.
        is_last: `(elements,)` booleans that mark the last element of each segment.
        starts: The `(segments,)` index of each first element.
        lengths: The `(segments,)` element counts.
    """

    def __init__(self, mask: tf.Tensor, is_boundary: tf.Tensor) -> None:
        self.mask = mask
        self.is_first = mask & (is_boundary | ~shift_right(mask))
        self.is_last = mask & shift_mask_left(self.is_first | ~mask, True)
        self.starts = find_true_indices(self.is_first)
        self.lengths = find_true_indices(self.is_last) + 1 - self.starts

    def scan_elements(
        self, run_step: ScanStep, initial_state: Any, output_template: Any, reverse: bool = False
    ) -> tf.Tensor:
        """Runs a recurrence along all segments in parallel, one element of each per step.

        Args:
            run_step: Takes the `(active,)` current element indices and the `(active, ...)` states of the unfinished
                segments, and returns their next states and their outputs.
            initial_state: The state of one segment before its first step.
            output_template: A value with the dtype and shape of one element's output.
            reverse: Whether to scan each segment from its last element to its first.

        Returns:
            The `(elements, ...)` outputs, which are zero outside the segments.
        """
        # In descending order of length, the active segments are always a prefix.
        order = tf.argsort(self.lengths, direction="DESCENDING")
        lengths = tf.gather(self.lengths, order)
        first_indices = tf.gather(self.starts, order) + (lengths - 1 if reverse else 0)
        max_length = tf.maximum(tf.reduce_max(lengths), 1)
        active_counts = tf.searchsorted(-lengths, -tf.range(max_length))
        initial_state, output_template = tf.constant(initial_state), tf.constant(output_template)

        def run_iteration(step: tf.Tensor, states: tf.Tensor, visited: tf.TensorArray, outputs: tf.TensorArray) -> Any:
            indices = first_indices[: active_counts[step]] + (-step if reverse else step)
            states, output = run_step(indices, states[: active_counts[step]])
            return step + 1, states, visited.write(step, indices), outputs.write(step, output)

        empty_arrays = [
            tf.TensorArray(template.dtype, max_length, infer_shape=False, element_shape=(None, *template.shape))
            for template in (tf.constant(0), output_template)
        ]
        *_, visited, outputs = tf.while_loop(
            lambda step, *_: step < max_length,
            run_iteration,
            (0, tf.repeat(initial_state[None], tf.size(order), axis=0), *empty_arrays),
            shape_invariants=(tf.TensorShape(()), tf.TensorShape((None, *initial_state.shape)), None, None),
        )
        return tf.scatter_nd(visited.concat()[:, None], outputs.concat(), [tf.size(self.mask), *output_template.shape])

    def lookup_words(self, table: tf.lookup.StaticHashTable, code_points: tf.Tensor) -> tf.Tensor:
        """Returns, for each of the `(elements,)` `code_points`, the value in `table` of its whole segment's key."""
        segment_ids = tf.cumsum(tf.cast(self.is_first, tf.int32))
        keys = hash_segments(tf.where(self.mask, code_points, 0), segment_ids, tf.pad(self.starts, [[1, 0]]))
        return tf.gather(table.lookup(keys), segment_ids)
