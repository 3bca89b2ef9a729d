"""AdamW or RMSprop with a learning rate schedule and an exponential moving average (EMA) of the weights."""

import contextlib
from collections.abc import Iterator, Sequence

import keras
import tensorflow as tf

OPTIMIZER_CLASSES = {"adam": keras.optimizers.Adam, "rmsprop": keras.optimizers.RMSprop}
WARMUP_FRACTION = 0.05
EMA_WARMUP_STEPS = 4.0


class Optimizer:
    """Applies dense gradients.

    Args:
        weights: The variables to update.
        learning_rate: The peak learning rate.
        learning_rate_decay: The fraction of the learning rate that is removed linearly by the end of training. A value
            above 0 also enables a linear warm-up over `WARMUP_FRACTION` of the training.
        weight_decay: The decoupled weight decay.
        ema_steps: The approximate window of the EMA, in steps; 1 or less disables it.
        scaled_update: One of `weights` and a factor by which each of its updates is multiplied, or None.
        algorithm: A key of `OPTIMIZER_CLASSES`.
    """

    def __init__(
        self,
        weights: Sequence[keras.Variable],
        learning_rate: float,
        learning_rate_decay: float,
        weight_decay: float,
        ema_steps: float,
        scaled_update: tuple[keras.Variable, float] | None = None,
        algorithm: str = "adam",
    ) -> None:
        self.weights, self._scaled_update = list(weights), scaled_update
        self._learning_rate, self._learning_rate_decay, self._ema_steps = learning_rate, learning_rate_decay, ema_steps
        self._keras_optimizer = OPTIMIZER_CLASSES[algorithm](learning_rate, weight_decay=weight_decay or None)
        self._keras_optimizer.build(self.weights)
        self._ema_weights = [tf.Variable(weight, trainable=False) for weight in weights if ema_steps > 1]

    @property
    def variables(self) -> list[tf.Variable]:
        """The optimizer state. Checkpoints store it by position, so the order is part of the stored format."""
        return [*self._keras_optimizer.variables, *self._ema_weights]

    def apply_gradients(self, gradients: Sequence[tf.Tensor], progress: tf.Tensor) -> None:
        """Updates `weights` with one gradient each. `progress` is the completed fraction of training, from 0 to 1."""
        if self._learning_rate_decay:
            self._keras_optimizer.learning_rate = (
                self._learning_rate
                * tf.minimum(progress / WARMUP_FRACTION, 1.0)
                * (1 - self._learning_rate_decay * progress)
            )
        previous_value = tf.identity(self._scaled_update[0]) if self._scaled_update else None
        self._keras_optimizer.apply(gradients, self.weights)
        if self._scaled_update:
            weight, factor = self._scaled_update
            weight.assign(previous_value + factor * (weight - previous_value))
        # The window starts short, so that the initial weights do not dominate the EMA of a run that stops early.
        step_count = tf.cast(self._keras_optimizer.iterations, tf.float32)
        ema_rate = tf.maximum(1 / max(self._ema_steps, 1), EMA_WARMUP_STEPS / (step_count - 1 + EMA_WARMUP_STEPS))
        for ema_weight, weight in zip(self._ema_weights, self.weights, strict=False):
            ema_weight.assign_add(ema_rate * (weight - ema_weight))

    @contextlib.contextmanager
    def use_ema_weights(self) -> Iterator[None]:
        """Replaces the weights with their moving averages for the duration of the block."""
        self._swap_ema_weights()
        try:
            yield
        finally:
            self._swap_ema_weights()

    def _swap_ema_weights(self) -> None:
        for ema_weight, weight in zip(self._ema_weights, self.weights, strict=False):
            value = weight.numpy()
            weight.assign(ema_weight)
            ema_weight.assign(value)
