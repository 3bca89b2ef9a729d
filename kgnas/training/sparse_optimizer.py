"""An optimizer that updates only the table rows that a batch uses. Keras optimizers process a whole table each step."""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from kgnas.config import GraphConfig
from kgnas.model import ModelComponents


class UpdateRule(NamedTuple):
    """The second moment is updated to `decay * second_moment + gradient_weight * gradient**2`.

    A `momentum` above 0 is the decay of a first moment, and enables Adam's bias correction.
    """

    decay: float
    gradient_weight: float
    momentum: float = 0


UPDATE_RULES = {
    "adagrad": UpdateRule(1, 1),
    "rmsprop": UpdateRule(0.99, 0.01),
    "adam": UpdateRule(0.999, 0.001, momentum=0.9),
}
EPSILON = 1e-8
# The entity table and the relation table are the first of an optimizer's weights.
TABLE_COUNT = 2


class WeightSlice(NamedTuple):
    """The current `values` of the unique `rows` of a weight, or of the whole weight if `rows` is None."""

    rows: tf.Tensor | None
    values: tf.Tensor


class SparseOptimizer:
    """Updates the two embedding tables with `config.optimizer`, and the encoder's weights with Adam.

    Args:
        config: The settings, with `regularizer` resolved.
        components: The model's tables and encoder.

    Attributes:
        weights: The entity table, the relation table, and the encoder's trainable weights.
        variables: The optimizer state. Checkpoints store it by position, so the order is part of the stored format.
    """

    def __init__(self, config: GraphConfig, components: ModelComponents) -> None:
        self._config = config
        tables, encoder_weights = (
            [components.entity_table, components.relation_table],
            components.encoder.trainable_weights,
        )
        self.weights = [weight.value for weight in (*tables, *encoder_weights)]
        self._rules = [UPDATE_RULES[config.optimizer]] * len(tables) + [UPDATE_RULES["adam"]] * len(encoder_weights)
        # Each weight has its second moment and, with momentum, then its first moment.
        self._moments = [
            [tf.Variable(tf.zeros(weight.shape)) for _ in range(2 if rule.momentum else 1)]
            for weight, rule in zip(self.weights, self._rules, strict=True)
        ]
        self._step_count = tf.Variable(0.0, dtype=tf.float64)
        self.variables = [self._step_count, *(moment for moments in self._moments for moment in moments)]

    def use_ema_weights(self) -> contextlib.nullcontext[None]:
        """Does nothing: this optimizer keeps no moving average, so validation uses the current weights."""
        return contextlib.nullcontext()

    def reset_state(self) -> None:
        """Sets the step count and all moments to 0."""
        for variable in self.variables:
            variable.assign(tf.zeros(variable.shape, variable.dtype))

    def apply_gradients(
        self, weight_slices: Sequence[WeightSlice], gradients: Sequence[tf.Tensor], learning_rate_scale: tf.Tensor
    ) -> None:
        """Applies one update.

        Args:
            weight_slices: The part to update of each of `weights`, in the same order.
            gradients: The gradient with respect to the `values` of each slice.
            learning_rate_scale: The scalar factor of the configured learning rates.
        """
        config = self._config
        encoder_learning_rate = config.cell_learning_rate or config.learning_rate
        step_count = tf.cast(self._step_count.assign_add(1), tf.float32)
        if config.gradient_norm:
            scale = tf.math.divide_no_nan(config.gradient_norm, tf.linalg.global_norm(gradients))
            gradients = [scale * gradient for gradient in gradients]
        for index, ((rows, values), gradient) in enumerate(zip(weight_slices, gradients, strict=True)):
            rule, moments = self._rules[index], self._moments[index]
            step_size = learning_rate_scale * (config.learning_rate if index < TABLE_COUNT else encoder_learning_rate)
            if config.weight_decay:
                gradient += config.weight_decay * values
            second_moment = _update_moment(moments[0], rows, rule.decay, rule.gradient_weight, tf.square(gradient))
            if rule.momentum:
                gradient = _update_moment(moments[1], rows, rule.momentum, 1 - rule.momentum, gradient)
                step_size *= tf.sqrt(1 - rule.decay**step_count) / (1 - rule.momentum**step_count)
            values -= step_size * gradient * tf.math.rsqrt(second_moment + EPSILON**2)
            if index == 0 and config.regularizer == "short_rows":
                # With two tables, an entity's row holds two embeddings, and each one is clipped separately.
                embeddings = tf.reshape(values, (-1, config.dimension))
                values = tf.reshape(tf.clip_by_norm(embeddings, 1.0, axes=[1]), tf.shape(values))
            _assign_rows(self.weights[index], rows, values)


def _update_moment(
    moment: tf.Variable, rows: tf.Tensor | None, decay: float, value_weight: float, value: tf.Tensor
) -> tf.Tensor:
    """Sets the `rows` of `moment` to `decay * moment + value_weight * value`, and returns them."""
    previous = moment if rows is None else moment.sparse_read(rows)
    updated = previous + value if decay == 1 else decay * previous + value_weight * value
    _assign_rows(moment, rows, updated)
    return updated


def _assign_rows(variable: tf.Variable, rows: tf.Tensor | None, values: tf.Tensor) -> None:
    if rows is None:
        variable.assign(values)
    else:
        variable.scatter_update(tf.IndexedSlices(values, rows))
