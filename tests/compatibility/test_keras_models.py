"""Stored `.keras` files load and give their recorded outputs. Never regenerate these fixtures.

Keras keys weights by class name and by sublayer attribute name, so renaming either breaks stored files.
"""

import functools
import importlib
import json
from pathlib import Path

import keras
import numpy as np
import pytest

import re_bgru_2att.model
import sentiment.model
from tests.support.paths import FIXTURES_DIRECTORY

REPOSITORY_ROOT = Path(__file__).parents[2]
PACKAGE_NAMES = ("pentad", "re_bgru_2att", "sentiment", "headline", "kgnas", "newword")
# Maps the path of each stored model to its `inputs` and its flattened `outputs`.
RECORDINGS = json.loads((FIXTURES_DIRECTORY / "keras-outputs-format-1.json").read_bytes())


@pytest.fixture(scope="module", autouse=True)
def register_custom_layers():
    """Imports every project module that registers a class with Keras."""
    for package_name in PACKAGE_NAMES:
        for path in (REPOSITORY_ROOT / package_name).rglob("*.py"):
            if b"register_keras_serializable" in path.read_bytes():
                importlib.import_module(".".join(path.relative_to(REPOSITORY_ROOT).with_suffix("").parts))


@functools.cache
def load_stored_model(relative_path):
    """Uses the task's documented `load_model` where it has one."""
    path = FIXTURES_DIRECTORY / relative_path
    task_loaders = {"relation": re_bgru_2att.model.load_model, "sentiment": sentiment.model.load_model}
    task_name = relative_path.partition("-")[0]
    if path.name == "model.keras" and task_name in task_loaders:
        return task_loaders[task_name](path)
    return keras.saving.load_model(path)


def compute_outputs(model, inputs):
    """Returns a mapping from each output's path in the model's output structure to its flattened values."""
    tensors = {name: keras.ops.convert_to_tensor(values, model.input[name].dtype) for name, values in inputs.items()}
    return {
        "/".join(path) or "output": np.ravel(tensor) for path, tensor in keras.tree.flatten_with_path(model(tensors))
    }


@pytest.mark.parametrize("relative_path", RECORDINGS)
def test_stored_model_gives_recorded_outputs(relative_path):
    recording = RECORDINGS[relative_path]
    outputs = compute_outputs(load_stored_model(relative_path), recording["inputs"])

    assert outputs.keys() == recording["outputs"].keys()
    for name, expected in recording["outputs"].items():
        np.testing.assert_allclose(outputs[name], expected, rtol=1e-4, atol=2e-5, err_msg=name)


def test_every_registered_class_occurs_in_a_stored_model():
    registered_classes = {
        registered
        for registered in keras.saving.get_custom_objects().values()
        if registered.__module__.partition(".")[0] in PACKAGE_NAMES
    }
    # Keras has no public traversal that includes the sublayers of a custom layer.
    stored_classes = {type(layer) for path in RECORDINGS for layer in load_stored_model(path)._flatten_layers()}

    assert registered_classes
    assert registered_classes - stored_classes == set()
