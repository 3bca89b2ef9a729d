"""Base classes that define how a task's model is trained and validated."""

import abc
import contextlib
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import keras
import numpy as np
import tensorflow as tf

from pentad.training.gradients import BatchShard, GradientComputer, split_at_every_row
from pentad.training.optimizer import Optimizer


class OptimizerState(Protocol):
    """What the training loop needs from an optimizer."""

    @property
    def variables(self) -> Sequence[Any]:
        """The variables to checkpoint in addition to those of the model."""

    def use_ema_weights(self) -> contextlib.AbstractContextManager[None]:
        """Assigns the weights that validation should use to the model, for the duration of the block."""


class Trainer[Batch, OptimizerType: OptimizerState](abc.ABC):
    """The interface between a task and the training loop. Most tasks subclass `DenseTrainer`.

    Args:
        model: The model to train.
        optimizer: Its optimizer.
        epoch_count: The length of the schedule, in epochs.
    """

    def __init__(self, model: keras.Model, optimizer: OptimizerType, epoch_count: int) -> None:
        self.model, self.optimizer, self.epoch_count = model, optimizer, epoch_count
        self.gradient_computer = GradientComputer(model)

    @abc.abstractmethod
    def build_dataset(self, epoch: int) -> tuple[Iterable[Batch], int]:
        """Returns the batches of the 1-based `epoch` and their count. A resumed run must get the same batches."""

    @abc.abstractmethod
    def train_step(self, batch: Batch, progress: float) -> Any:
        """Trains on `batch` and returns its scalar loss. `progress` is the completed fraction of the schedule."""

    @abc.abstractmethod
    def compute_validation_metrics(self) -> dict[str, float]:
        """Returns metrics on the validation set. The loop keeps the weights of the epoch with the highest `score`."""


class DenseTrainer[Batch](Trainer[Batch, Optimizer]):
    """A trainer whose traced step updates all of `optimizer.weights`.

    A subclass defines `build_dataset`, `compute_loss` and `compute_validation_metrics`.

    Args:
        model: The model to train.
        optimizer: Its optimizer.
        epoch_count: The length of the schedule, in epochs.
        batch_spec: The nested `tf.TensorSpec`s of one batch.
    """

    def __init__(self, model: keras.Model, optimizer: Optimizer, epoch_count: int, batch_spec: Any) -> None:
        super().__init__(model, optimizer, epoch_count)
        self._traced_step = tf.function(self.update_weights, [batch_spec, tf.TensorSpec(())], autograph=False)

    @abc.abstractmethod
    def compute_loss(self, batch: Batch, shard: BatchShard) -> Sequence[tf.Tensor]:
        """Returns the contribution of `shard` to each scalar loss term of `batch`.

        The contributions of all shards must sum to the loss of the whole batch. Only the first term is reported.
        """

    def get_split_indices(self, batch: Batch) -> tf.Tensor:
        """Returns the row indices at which `batch` may be sharded; by default every row of its first tensor."""
        return split_at_every_row(tf.nest.flatten(batch)[0])

    def apply_gradients(self, gradients: Sequence[tf.Tensor], progress: tf.Tensor) -> None:
        """Passes `gradients` and `progress` to the optimizer. A subclass may transform the gradients first."""
        self.optimizer.apply_gradients(gradients, progress)

    def train_step(self, batch: Batch, progress: float) -> tf.Tensor:
        return self._traced_step(batch, np.float32(progress))

    def update_weights(self, batch: Batch, progress: tf.Tensor) -> tf.Tensor:
        """The function that `train_step` traces: applies the gradients of `batch`, and returns its scalar loss."""
        return self.gradient_computer(
            lambda shard: self.compute_loss(batch, shard),
            self.optimizer.weights,
            self.get_split_indices(batch),
            lambda gradients: self.apply_gradients(gradients, progress),
        )
