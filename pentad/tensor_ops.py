"""TensorFlow ops on strings, ragged tensors and batches, for use inside a SavedModel."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

BATCH_OVERHEAD_TOKENS = 150
MAX_TEXT_CHARACTERS = 100_000
EMPTY_TEXT_ERROR = "the text is empty"
TEXT_TOO_LONG_ERROR = f"the text is longer than {MAX_TEXT_CHARACTERS:,} characters"


def to_string_tensor(texts: Sequence[str]) -> tf.Tensor:
    """Returns `texts` as a `(len(texts),)` tensor of UTF-8 strings.

    A lone surrogate, which JSON allows and UTF-8 does not, becomes one "?", so character offsets are preserved.
    """
    return tf.constant(np.array([text.encode(errors="replace") for text in texts], dtype=object), tf.string)


def clear_overlong_texts(texts: tf.Tensor, max_characters: int) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns `texts` with "" for each text longer than `max_characters`, and the boolean mask of those texts."""
    too_long = tf.strings.length(texts, unit="UTF8_CHAR") > max_characters
    return tf.where(too_long, "", texts), too_long


def decode_code_points(texts: tf.Tensor) -> tf.RaggedTensor:
    """Returns the `(rows, None)` code points of `(rows,)` UTF-8 `texts`, with int32 row splits."""
    row_splits, code_points = tf.raw_ops.UnicodeDecode(input=texts, input_encoding="UTF-8", Tsplits=tf.int32)
    return tf.RaggedTensor.from_row_splits(code_points, row_splits, validate=False)


def compute_row_ids(ragged: tf.RaggedTensor) -> tf.Tensor:
    """Returns the `(values,)` row index of each value of `ragged`.

    `RaggedTensor.value_rowids` gives the same result, but allocates `rows * max_row_length` elements.
    """
    row_ends, value_count = ragged.row_splits[1:], tf.shape(ragged.values)[0]
    return tf.cumsum(tf.math.unsorted_segment_sum(tf.ones_like(row_ends), row_ends, value_count + 1))[:-1]


def find_true_indices(mask: tf.Tensor) -> tf.Tensor:
    """Returns the int32 indices at which the 1-D boolean `mask` is true."""
    return tf.cast(tf.where(mask)[:, 0], tf.int32)


def select_segment_minima(
    mask: tf.Tensor, sort_keys: Sequence[tf.Tensor], segment_ids: tf.Tensor, segment_count: Any
) -> tf.Tensor:
    """Selects the lexicographically smallest elements of each segment.

    Args:
        mask: `(elements,)` booleans; only true elements are considered.
        sort_keys: `(elements,)` tensors. Each key breaks the ties of the previous one.
        segment_ids: `(elements,)` segment indices, in any order.
        segment_count: The number of segments.

    Returns:
        `(elements,)` booleans. Elements that tie on every key are all selected.
    """
    for sort_key in sort_keys:
        minima = tf.math.unsorted_segment_min(tf.where(mask, sort_key, sort_key.dtype.max), segment_ids, segment_count)
        mask &= sort_key == tf.gather(minima, segment_ids)
    return mask


def map_slices(
    function: Callable[..., Sequence[tf.Tensor]],
    inputs: Sequence[tf.Tensor],
    slice_size: Any,
    output_dtypes: Sequence[tf.DType],
) -> list[tf.Tensor]:
    """Applies `function` to consecutive slices of `inputs`, to bound memory.

    Args:
        function: Takes one slice of each input. If there are no rows, it is called once on empty slices, so that
            the outputs have the correct shapes.
        inputs: Tensors with the same first dimension.
        slice_size: The number of rows per call.
        output_dtypes: The dtype of each output of `function`.

    Returns:
        Each output of `function`, concatenated along axis 0.
    """

    def run_slice(index: tf.Tensor, arrays: list[tf.TensorArray]) -> tuple[tf.Tensor, list[tf.TensorArray]]:
        outputs = function(*(tensor[index * slice_size : (index + 1) * slice_size] for tensor in inputs))
        return index + 1, [array.write(index, output) for array, output in zip(arrays, outputs, strict=True)]

    row_count = tf.maximum(tf.shape(inputs[0])[0], 1)
    empty_arrays = [tf.TensorArray(dtype, 0, dynamic_size=True, infer_shape=False) for dtype in output_dtypes]
    _, arrays = tf.while_loop(
        lambda index, _: index * slice_size < row_count, run_slice, (0, empty_arrays), parallel_iterations=4
    )
    return [array.concat() for array in arrays]


def map_ranges(
    function: Callable[[tf.Tensor, tf.Tensor], Sequence[tf.Tensor]],
    splits: tf.Tensor,
    output_specs: Sequence[tf.TensorSpec],
) -> list[tf.Tensor]:
    """Calls `function` on the start and the end of each range between consecutive `splits`, to bound memory.

    Returns:
        Each output, concatenated along axis 0. `output_specs` gives its dtype and shape, also if there is no range.
    """

    def run_range(index: tf.Tensor, arrays: list[tf.TensorArray]) -> tuple[tf.Tensor, list[tf.TensorArray]]:
        outputs = function(splits[index], splits[index + 1])
        return index + 1, [array.write(index + 1, output) for array, output in zip(arrays, outputs, strict=True)]

    initial_arrays = [
        tf.TensorArray(spec.dtype, 1, dynamic_size=True, infer_shape=False, element_shape=spec.shape).write(
            0, tf.zeros((0, *spec.shape[1:]), spec.dtype)
        )
        for spec in output_specs
    ]
    _, arrays = tf.while_loop(
        lambda index, _: index + 1 < tf.size(splits), run_range, (0, initial_arrays), parallel_iterations=4
    )
    return [tf.reshape(array.concat(), (-1, *spec.shape[1:])) for array, spec in zip(arrays, output_specs, strict=True)]


def map_by_length(
    function: Callable[[tf.Tensor], Sequence[tf.Tensor]],
    lengths: tf.Tensor,
    output_widths: Sequence[int],
    batch_size: int,
    overhead_rows: int,
    max_batch_tokens: int = 2**30,
) -> list[tf.Tensor]:
    """Applies `function` to batches of rows of similar length, to minimize padding.

    Args:
        function: Maps `(batch,)` row indices to float32 tensors of shape `(batch, width)`.
        lengths: `(rows,)` sequence lengths.
        output_widths: The `width` of each output.
        batch_size: The maximum number of rows in a batch.
        overhead_rows: The fixed cost of a batch, in rows. A batch ends where its padding would exceed this many rows
            plus `BATCH_OVERHEAD_TOKENS`.
        max_batch_tokens: The maximum padded size of a batch with more than one row.

    Returns:
        Each output, of shape `(rows, width)`, in the original row order.
    """
    order = tf.argsort(lengths, direction="DESCENDING")
    negated_lengths = -tf.gather(lengths, order)

    def run_batch(index: tf.Tensor, start: tf.Tensor, arrays: list[tf.TensorArray]) -> tuple[Any, ...]:
        max_length = tf.maximum(-negated_lengths[start], 1)
        max_end = start + tf.clip_by_value(max_batch_tokens // max_length, 1, batch_size)
        padding = tf.cumsum(max_length + negated_lengths[start:max_end])
        end = start + tf.searchsorted(padding, [overhead_rows * max_length + BATCH_OVERHEAD_TOKENS], side="right")[0]
        outputs = function(order[start:end])
        return index + 1, end, [array.write(index, output) for array, output in zip(arrays, outputs, strict=True)]

    empty_arrays = [
        tf.TensorArray(tf.float32, 0, dynamic_size=True, infer_shape=False, element_shape=(None, width))
        for width in output_widths
    ]
    *_, arrays = tf.while_loop(
        lambda _, start, __: start < tf.size(order), run_batch, (0, 0, empty_arrays), parallel_iterations=4
    )
    inverse_order = tf.math.invert_permutation(order)
    return [
        tf.gather(tf.reshape(array.concat(), (-1, width)), inverse_order)
        for array, width in zip(arrays, output_widths, strict=True)
    ]
