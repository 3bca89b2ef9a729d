"""Builds the `tf.data` pipeline of one epoch."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

PREFETCH_BATCHES = 4


def make_index_dataset(batch_indices: Sequence[np.ndarray]) -> tf.data.Dataset:
    """Returns a dataset whose elements are the 1-D row index arrays in `batch_indices`, which may differ in length."""
    ragged = tf.RaggedTensor.from_row_lengths(np.concatenate(batch_indices), list(map(len, batch_indices)))
    get_batch = tf.autograph.experimental.do_not_convert(lambda batch_index: ragged[batch_index])
    return tf.data.Dataset.range(len(batch_indices)).map(get_batch)


def map_and_prefetch(dataset: tf.data.Dataset, build_batch: Callable[..., Any]) -> tf.data.Dataset:
    """Returns `dataset` mapped by `build_batch`, which runs `PREFETCH_BATCHES` ahead of the consumer."""
    options = tf.data.Options()
    # Destroying an iterator joins the autotuning thread, whose sleep can last as long as the epoch did.
    options.autotune.enabled = False
    batches = dataset.map(tf.autograph.experimental.do_not_convert(build_batch))
    return batches.prefetch(PREFETCH_BATCHES).with_options(options)
