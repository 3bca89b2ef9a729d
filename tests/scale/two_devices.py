"""Runs the same training steps of each network on two devices and on one, and prints how the results differ."""

import json
import sys
import tempfile
from unittest import mock

import numpy as np

from pentad.runtime.startup import initialize_tensorflow

initialize_tensorflow()

import tensorflow as tf  # noqa: E402

tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)

import headline  # noqa: E402
import re_bgru_2att  # noqa: E402
import sentiment  # noqa: E402
from pentad.training.distribution import DistributionContext, get_distribution  # noqa: E402
from pentad.training.trainer import DenseTrainer  # noqa: E402

STEP_COUNT = 3
RELATION_SETTINGS = {"units": 8, "character_dim": 8, "vector_epochs": 0, "ngrams": False, "l2": 0.01}
FIT_CALLS = {
    "relation": (re_bgru_2att.fit, {**RELATION_SETTINGS, "name_epochs": 0}),
    "ner": (re_bgru_2att.fit, {**RELATION_SETTINGS, "name_lexicon": False}),
    "sentiment": (sentiment.fit, {"units": 8, "vector_dim": 8}),
    "headline": (headline.fit, {"units": 8, "vector_dim": 8, "attention_units": 8, "members": 1}),
}


class ComparisonFinished(Exception):
    """Aborts `fit`. Its argument is the result of the comparison."""


def flatten_weights(model):
    return np.concatenate([weight.ravel() for weight in model.get_weights()])


def compare_device_counts(trainer, **_):
    """Replaces the training loop."""
    variables = [*trainer.model.variables, *trainer.optimizer.variables]
    initial_values, initial_weights = [variable.numpy() for variable in variables], flatten_weights(trainer.model)
    batches = list(trainer.build_dataset(1)[0].take(STEP_COUNT))

    def run_steps():
        for variable, value in zip(variables, initial_values, strict=True):
            variable.assign(value)
        return [float(trainer.train_step(batch, 0.5)) for batch in batches], flatten_weights(trainer.model)

    two_device_losses, two_device_weights = run_steps()
    # A trainer takes its distribution at construction, so reinitializing the base class retraces it for one device.
    with DistributionContext().enter_scope():
        batch_spec = trainer._traced_step.input_signature[0]
        DenseTrainer.__init__(trainer, trainer.model, trainer.optimizer, trainer.epoch_count, batch_spec)
    one_device_losses, one_device_weights = run_steps()
    difference = np.linalg.norm(one_device_weights - two_device_weights)
    raise ComparisonFinished(
        {
            "replica_count": get_distribution().strategy.num_replicas_in_sync,
            "two_device_losses": two_device_losses,
            "one_device_losses": one_device_losses,
            "relative_weight_difference": float(difference / np.linalg.norm(one_device_weights - initial_weights)),
        }
    )


def main():
    results = {}
    with (
        mock.patch("pentad.training.training_run.train_epochs", compare_device_counts),
        # Tracing the beam search is slow, and irrelevant here.
        mock.patch("headline.inference.export_module.HeadlineExportModule._generate_candidates", lambda *_: {}),
    ):
        for name, (fit, settings) in FIT_CALLS.items():
            with tempfile.TemporaryDirectory() as output_directory:
                try:
                    fit(out=output_directory, **settings)
                except ComparisonFinished as outcome:
                    results[name] = outcome.args[0]
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
