import keras
import numpy as np
import pytest
import tensorflow as tf

from kgnas.model import build_model, get_components
from kgnas.modeling.search_space import parse_architecture
from kgnas.presets import resolve_config
from kgnas.training.sparse_optimizer import SparseOptimizer, WeightSlice


@pytest.mark.parametrize(
    ("algorithm", "build_keras_optimizer"),
    [
        ("adagrad", lambda: keras.optimizers.Adagrad(0.1, initial_accumulator_value=0)),
        ("rmsprop", lambda: keras.optimizers.RMSprop(0.1, rho=0.99, epsilon=1e-16)),
        ("adam", lambda: keras.optimizers.Adam(0.1, epsilon=1e-8)),
    ],
)
def test_updated_rows_match_keras_and_other_rows_are_unchanged(graph, algorithm, build_keras_optimizer):
    config = resolve_config(graph, "default", None, {"dimension": 4, "optimizer": algorithm, "learning_rate": 0.1})
    optimizer = SparseOptimizer(config, get_components(build_model(config, graph, parse_architecture("complex"))))
    entity_table, rows = optimizer.weights[0], tf.constant([5, 2])
    expected = entity_table.numpy()
    keras_rows, keras_optimizer = keras.Variable(expected[rows]), build_keras_optimizer()
    for gradient in np.random.default_rng(0).normal(size=(3, 2, 4)).astype("float32"):
        optimizer.apply_gradients([WeightSlice(rows, entity_table.sparse_read(rows))], [gradient], 1.0)
        keras_optimizer.apply([tf.constant(gradient)], [keras_rows])
    expected[rows] = keras_rows.numpy()
    np.testing.assert_allclose(entity_table.numpy(), expected, atol=1e-4)
