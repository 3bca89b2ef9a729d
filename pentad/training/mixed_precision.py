"""Mixed precision through TensorFlow's graph rewrite. Weights, evaluation and exports remain float32."""

import contextlib
from collections.abc import Callable, Iterator, Sequence

import tensorflow as tf

from pentad.runtime.devices import is_gpu_device

INITIAL_LOSS_SCALE = 2.0**10
MIN_LOSS_SCALE = 2.0**-10
LOSS_SCALE_GROWTH_STEPS = 1000


@contextlib.contextmanager
def mixed_precision_scope(device: str) -> Iterator[None]:
    """Rewrites graphs that run in the block to float16 if `device` is a GPU with tensor cores, or bfloat16 on a CPU."""
    option = "auto_mixed_precision" if is_gpu_device(device) else "auto_mixed_precision_onednn_bfloat16"
    tf.config.optimizer.set_experimental_options({option: True})
    try:
        yield
    finally:
        tf.config.optimizer.set_experimental_options({option: False})


class DynamicLossScale:
    """Prevents gradient underflow in float16. Keras's `LossScaleOptimizer` can wrap only a Keras optimizer.

    Attributes:
        scale: The scalar variable by which the loss is multiplied.
        finite_steps: The number of consecutive steps without overflow since the scale last changed.
    """

    def __init__(self) -> None:
        self.scale = tf.Variable(INITIAL_LOSS_SCALE, trainable=False)
        self.finite_steps = tf.Variable(0.0, trainable=False)

    def flag_divergence(self, loss: tf.Tensor) -> tf.Tensor:
        """Returns `loss`, or NaN below `MIN_LOSS_SCALE`, so that training stops if every step overflows."""
        return tf.where(self.scale < MIN_LOSS_SCALE, float("nan"), loss)

    def apply_if_finite(
        self, scaled_gradients: Sequence[tf.Tensor], apply_gradients: Callable[[list[tf.Tensor]], None]
    ) -> None:
        """Calls `apply_gradients` with the unscaled gradients if all are finite, and halves the scale otherwise.

        The scale doubles after `LOSS_SCALE_GROWTH_STEPS` consecutive finite steps.
        """
        scale = self.scale.read_value()
        gradients = [gradient / scale for gradient in scaled_gradients]
        is_finite = tf.reduce_all([tf.reduce_all(tf.math.is_finite(gradient)) for gradient in gradients])
        tf.cond(is_finite, lambda: apply_gradients(gradients), lambda: None)
        finite_steps = tf.where(is_finite, self.finite_steps + 1, 0)
        self.scale.assign(scale * tf.where(is_finite, tf.where(finite_steps < LOSS_SCALE_GROWTH_STEPS, 1.0, 2.0), 0.5))
        self.finite_steps.assign(finite_steps % LOSS_SCALE_GROWTH_STEPS)
