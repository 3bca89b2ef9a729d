import keras
import pytest
import tensorflow as tf

from pentad.training.optimizer import Optimizer


def test_use_ema_weights_swaps_averages_in_and_out():
    weight = keras.Variable(0.0)
    optimizer = Optimizer([weight], learning_rate=1.0, learning_rate_decay=0, weight_decay=0, ema_steps=10)
    for _ in range(2):
        optimizer.apply_gradients([tf.constant(-1.0)], 0.5)
    with optimizer.use_ema_weights():
        assert float(weight) == pytest.approx(1.8, abs=1e-3)
    assert float(weight) == pytest.approx(2, abs=1e-3)
