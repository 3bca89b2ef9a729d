import keras
import numpy as np
import pytest
import tensorflow as tf

from pentad import InputError
from pentad.layers.dropout import Dropout, batch_shard_scope
from pentad.runtime.cluster_spec import ClusterSpec
from pentad.training.context import initialize_distribution
from pentad.training.distribution import DistributionContext
from pentad.training.gradients import GradientComputer, _select_shard, split_at_every_row
from pentad.training.mixed_precision import (
    INITIAL_LOSS_SCALE,
    LOSS_SCALE_GROWTH_STEPS,
    MIN_LOSS_SCALE,
    mixed_precision_scope,
)


@pytest.mark.parametrize("split_indices", [[0, 5], [0, 1, 4], [0, 2, 3, 7, 8]])
@pytest.mark.parametrize("replica_count", [2, 3, 8])
def test_shards_are_non_empty_and_count_each_row_once(split_indices, replica_count):
    counted_rows = []
    for replica_id in range(replica_count):
        shard, has_rows = _select_shard(tf.constant(split_indices), tf.constant(replica_id), replica_count)
        rows = list(range(shard.rows.start, shard.rows.stop))
        assert rows[0] in split_indices
        counted_rows += rows if has_rows else []
    assert counted_rows == list(range(split_indices[-1]))


@pytest.mark.parametrize("noise_shape", [None, (None, 1, None)])
def test_shard_dropout_matches_keras_dropout_on_whole_batch(noise_shape):
    batch = tf.ones((5, 3, 7))
    expected = keras.layers.Dropout(0.4, noise_shape, seed=1)(batch, training=True)
    with batch_shard_scope(slice(2, 5)):
        assert np.allclose(Dropout(0.4, noise_shape, seed=1)(batch[2:], training=True), expected[2:])


def test_loss_scale_skips_overflow_grows_and_flags_divergence():
    weight = tf.Variable(1.0)
    with DistributionContext(mixed_precision=True).enter_scope():
        gradient_computer = GradientComputer(keras.Sequential())
    loss_scale = gradient_computer.loss_scale

    @tf.function(autograph=False)
    def train_step(batch):
        def compute_loss(shard):
            return [weight * tf.reduce_sum(shard.slice_batch(batch))]

        def apply_gradients(gradients):
            weight.assign_sub(gradients[0])

        return gradient_computer(compute_loss, [weight], split_at_every_row(batch), apply_gradients)

    assert (float(train_step(tf.constant([0.25]))), float(weight)) == (0.25, 0.75)
    train_step(tf.constant([1e37]))
    assert (float(weight), float(loss_scale.scale)) == (0.75, INITIAL_LOSS_SCALE / 2)
    loss_scale.finite_steps.assign(LOSS_SCALE_GROWTH_STEPS - 1)
    train_step(tf.constant([0.25]))
    assert (float(weight), float(loss_scale.scale)) == (0.5, INITIAL_LOSS_SCALE)
    loss_scale.scale.assign(MIN_LOSS_SCALE / 2)
    assert np.isnan(train_step(tf.constant([0.25])))


@pytest.mark.parametrize(
    ("device", "precision", "expected"),
    [("/GPU:0", "auto", True), ("/CPU:0", "auto", False), ("/GPU:0", "float32", False)],
)
def test_mixed_precision_is_default_only_on_gpu(device, precision, expected):
    assert DistributionContext.from_device(device, precision, ClusterSpec()).mixed_precision == expected


def test_mixed_precision_rewrite_is_limited_to_its_scope():
    with mixed_precision_scope("/GPU:0"):
        assert tf.config.optimizer.get_experimental_options()["auto_mixed_precision"]
    assert not tf.config.optimizer.get_experimental_options()["auto_mixed_precision"]


def test_unknown_precision_is_rejected():
    with pytest.raises(InputError, match="Unknown precision"):
        initialize_distribution("cpu", "float16")
