"""The Keras layers that only the sentiment task uses. Their class and weight names are stored in `model.keras`."""

from typing import Any

import keras
from keras import ops

from pentad.layers.attention import MASKED_SCORE

type Tensor = Any


@keras.saving.register_keras_serializable(package="pentad")
class SelfAttention(keras.layers.Layer):
    """Scaled dot-product self-attention, `softmax(Q Kᵀ / √d) V`, which is the paper's equation 1.

    Q, K and V are learned projections that are initialized to the identity, so that the pretrained embeddings take
    effect from the first training step.
    """

    def build(self, embeddings_shape: tuple[Any, ...]) -> None:
        dim = embeddings_shape[-1]
        self.query, self.key, self.value = (
            self.add_weight(shape=(dim, dim), initializer="identity", name=name) for name in ("query", "key", "value")
        )

    def call(self, embeddings: Tensor, padding_mask: Tensor) -> Tensor:
        """Applies attention.

        Args:
            embeddings: `(batch, time, dim)` inputs.
            padding_mask: `(batch, time)` booleans; false for padding, which is not attended to.

        Returns:
            `(batch, time, dim)` outputs.
        """
        query, key, value = (ops.matmul(embeddings, kernel) for kernel in (self.query, self.key, self.value))
        scores = ops.matmul(query, ops.swapaxes(key, 1, 2)) * embeddings.shape[-1] ** -0.5
        return ops.matmul(ops.softmax(ops.where(padding_mask[:, None], scores, MASKED_SCORE)), value)


@keras.saving.register_keras_serializable(package="pentad")
class MaximumPooling(keras.layers.Layer):
    """Masked max pooling over time."""

    def call(self, states: Tensor, padding_mask: Tensor) -> Tensor:
        """Returns the `(batch, dim)` maximum of `(batch, time, dim)` `states` where `padding_mask` is true."""
        return ops.max(states + ops.where(padding_mask, 0.0, MASKED_SCORE)[..., None], axis=1)
