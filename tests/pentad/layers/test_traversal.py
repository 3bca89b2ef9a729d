"""`find_layers` calls Keras's private `_flatten_layers`, so these tests fail if that method changes."""

import keras
import pytest

from pentad.layers.traversal import find_frozen_weights, find_layers, find_seed_states


class NestedLayer(keras.Layer):
    """Holds sublayers in an attribute and in a list, which the public `Model.layers` does not traverse."""

    def __init__(self):
        super().__init__()
        self.frozen_dense = keras.layers.Dense(2, trainable=False)
        self.sublayers = [keras.layers.Dense(2), keras.layers.Dropout(0.5)]

    def call(self, inputs):
        return self.sublayers[1](self.sublayers[0](self.frozen_dense(inputs)))


@pytest.fixture(scope="module")
def model():
    return keras.Sequential([keras.Input((2,)), NestedLayer(), keras.layers.Dense(2)])


def test_find_layers_returns_nested_layers_once(model):
    nested_layer, output_layer = model.layers
    expected = [nested_layer.frozen_dense, nested_layer.sublayers[0], output_layer]
    assert sorted(find_layers(model, keras.layers.Dense), key=id) == sorted(expected, key=id)


def test_find_frozen_weights_returns_weights_of_nested_frozen_layer(model):
    frozen_dense = model.layers[0].frozen_dense
    assert list(map(id, find_frozen_weights(model))) == [id(frozen_dense.kernel), id(frozen_dense.bias)]


def test_find_seed_states_returns_state_of_nested_dropout(model):
    (seed_state,) = find_seed_states(model)
    assert seed_state is model.layers[0].sublayers[1].seed_generator.state
