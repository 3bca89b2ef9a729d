"""Runs a SavedModel's default signature with TensorFlow alone, and prints its outputs as JSON.

Usage: python standalone_export.py SAVED_MODEL < INPUTS.json
"""

import json
import sys

import tensorflow as tf


def main():
    saved_model = tf.saved_model.load(sys.argv[1])
    signature, inputs = saved_model.signatures["serving_default"], json.load(sys.stdin)
    outputs = signature(**{name: tf.constant(values, tf.string) for name, values in inputs.items()})
    empty_outputs = signature(**{name: tf.constant([], tf.string) for name in inputs})
    assert empty_outputs["error"].shape == [0]
    assert "pentad" not in sys.modules
    json.dump({name: tensor.numpy().tolist() for name, tensor in outputs.items()}, sys.stdout, default=bytes.decode)


if __name__ == "__main__":
    main()
