"""Converts examples to tensors, and builds the `tf.data` pipeline that batches bags by length."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from pentad.data.tf_datasets import map_and_prefetch
from pentad.tensor_ops import compute_row_ids, to_string_tensor
from re_bgru_2att.config import RelationConfig
from re_bgru_2att.data.examples import Example
from re_bgru_2att.preprocessing.bags import split_into_chunks
from re_bgru_2att.preprocessing.preprocessor import EncodedExamples, Preprocessor

MAX_BUCKETS = 12
BATCHES_PER_BUCKET = 10

type Batch = tuple[dict[str, tf.Tensor], tf.Tensor]  # The model's inputs, and the targets.


def to_input_tensors(examples: Sequence[Example]) -> list[tf.Tensor]:
    """Returns the `(len(examples),)` tensors `head`, `tail`, `text`, `head_start` and `tail_start` of `examples`."""
    return [
        to_string_tensor([example.head for example in examples]),
        to_string_tensor([example.tail for example in examples]),
        to_string_tensor([example.text for example in examples]),
        tf.constant(np.array([example.head_start for example in examples], np.int32)),
        tf.constant(np.array([example.tail_start for example in examples], np.int32)),
    ]


def encode_in_chunks(preprocessor: Preprocessor, examples: Sequence[Example]) -> list[EncodedExamples]:
    """Applies `preprocessor` to consecutive chunks of `examples`, to bound memory."""
    return [
        preprocessor(*to_input_tensors([examples[index] for index in indices]))
        for indices in split_into_chunks(examples, np.arange(len(examples)))
    ]


def concatenate_chunks(chunks: Sequence[EncodedExamples]) -> EncodedExamples:
    """Returns the rows of all `chunks`, in order."""
    return EncodedExamples(*(tf.concat(list(field), axis=0) for field in zip(*chunks, strict=True)))


def build_bag_dataset(
    encoded: EncodedExamples, bag_ids: np.ndarray, targets: np.ndarray, config: RelationConfig, epoch: int
) -> tuple[tf.data.Dataset, int]:
    """Builds one epoch, which contains every bag once. A large bag is represented by a random sample of its rows.

    Args:
        encoded: The training rows.
        bag_ids: Their `(rows,)` bag indices.
        targets: Their `(rows, ...)` targets.
        config: Provides `seed`, `bags_per_batch` and `sentences_per_bag`.
        epoch: Together with `config.seed`, determines the sampling and the order.

    Returns:
        A dataset of `Batch`es, and the batch count.
    """
    rng = np.random.default_rng([config.seed, epoch])
    shuffled_rows = np.lexsort((rng.random(len(bag_ids)), bag_ids))
    rank_in_bag = np.arange(len(bag_ids)) - np.searchsorted(bag_ids[shuffled_rows], bag_ids[shuffled_rows])
    sampled_rows = shuffled_rows[rank_in_bag < config.sentences_per_bag].astype(np.int32)
    rows_by_bag = tf.RaggedTensor.from_value_rowids(sampled_rows, bag_ids[sampled_rows])
    row_lengths = encoded.tokens.row_lengths().numpy()[sampled_rows]
    bag_max_lengths = np.maximum.reduceat(row_lengths, rows_by_bag.row_starts().numpy())

    # Buckets contain whole batches, so only the last batch of an epoch is incomplete.
    bag_count = len(bag_max_lengths)
    batch_count = -(-bag_count // config.bags_per_batch)
    bucket_count = min(max(batch_count // BATCHES_PER_BUCKET, 1), MAX_BUCKETS)
    length_ranks = np.argsort(np.lexsort((rng.random(bag_count), bag_max_lengths)))
    bucket_ids = length_ranks // config.bags_per_batch * bucket_count // batch_count
    bag_order = np.lexsort((rng.random(bag_count), bucket_ids))

    def build_batch(batch_bag_ids: tf.Tensor) -> Batch:
        rows = tf.gather(rows_by_bag, batch_bag_ids)
        return {**encoded.gather_batch(rows.values), "bag": compute_row_ids(rows)}, tf.gather(targets, rows.values)

    dataset = tf.data.Dataset.from_tensor_slices(bag_order).batch(config.bags_per_batch)
    dataset = dataset.shuffle(batch_count, seed=int(rng.integers(2**31)), reshuffle_each_iteration=False)
    return map_and_prefetch(dataset, build_batch), batch_count
