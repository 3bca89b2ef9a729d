"""Finds layers and variables in a model."""

import keras


def find_layers[LayerType](model: keras.Model, layer_class: type[LayerType]) -> list[LayerType]:
    """Returns the instances of `layer_class` in `model`, at any depth."""
    # Keras has no public API that traverses the sublayers of a layer.
    return [layer for layer in model._flatten_layers() if isinstance(layer, layer_class)]


def find_frozen_weights(model: keras.Model) -> list[keras.Variable]:
    """Returns the weights of the non-trainable layers in `model`."""
    return [weight for layer in find_layers(model, keras.Layer) if not layer.trainable for weight in layer.weights]


def find_seed_states(model: keras.Model) -> list[keras.Variable]:
    """Returns the variables of `model` that are not weights, which are the states of its seed generators."""
    weight_ids = set(map(id, model.weights))
    return [variable for variable in model.variables if id(variable) not in weight_ids]
