"""Attention pooling over the time steps of a sequence, and over the sentences of a bag."""

from typing import Any

import keras
from keras import ops

Tensor = Any
Shape = tuple[int | None, ...]

# Negative enough to get zero weight in a softmax, and still finite in float16.
MASKED_SCORE = -1e4


class _Attention(keras.layers.Layer):
    """The base class of layers that score vectors `h` against a learned query.

    Args:
        form: "direct" scores `query · tanh(h)` and averages `h`. "projected" computes `u = tanh(W h + b)`, scores
            `query · u` and averages `u`. "none" averages `h` with uniform weights.
    """

    def __init__(self, form: str = "direct", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if form not in ("none", "direct", "projected"):
            raise ValueError(f"Unknown attention form {form!r}. Choose none, direct or projected.")
        self.form = form

    def _add_weights(self, input_dim: int | None) -> None:
        if self.form != "none":
            self.query = self.add_weight(shape=(input_dim, 1), initializer="glorot_uniform", name="query")
        if self.form == "projected":
            self.kernel = self.add_weight(shape=(input_dim, input_dim), initializer="glorot_uniform", name="kernel")
            self.bias = self.add_weight(shape=(input_dim,), initializer="zeros", name="bias")

    def compute_values_and_scores(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the `(..., dim)` vectors to average and their `(...)` pre-softmax scores for `(..., dim)` inputs."""
        if self.form == "none":
            return inputs, ops.zeros_like(inputs[..., 0])
        if self.form == "direct":
            return inputs, ops.squeeze(ops.matmul(ops.tanh(inputs), self.query), -1)
        projected = ops.tanh(ops.matmul(inputs, self.kernel) + self.bias)
        return projected, ops.squeeze(ops.matmul(projected, self.query), -1)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "form": self.form}


@keras.saving.register_keras_serializable(package="pentad")
class WordAttention(_Attention):
    """Pools a sequence with attention over its unmasked time steps. `form` is described in `_Attention`.

    Call arguments:
        states: `(batch, time, dim)`.
        padding_mask: `(batch, time)`, false at padding.

    Returns:
        The `(batch, dim)` pooled vectors, after a tanh unless `form` is "projected", and the `(batch, time)` weights.
    """

    def build(self, states_shape: Shape) -> None:
        self._add_weights(states_shape[-1])

    def call(self, states: Tensor, padding_mask: Tensor) -> tuple[Tensor, Tensor]:
        values, scores = self.compute_values_and_scores(states)
        weights = ops.softmax(ops.where(padding_mask, scores, MASKED_SCORE), axis=-1)
        pooled = ops.sum(values * weights[..., None], axis=1)
        return (pooled if self.form == "projected" else ops.tanh(pooled)), weights


@keras.saving.register_keras_serializable(package="pentad")
class SentenceAttention(_Attention):
    """Pools sentence vectors with attention within bags of any size, unpadded. `form` is described in `_Attention`.

    Call arguments:
        sentences: `(sentences, dim)`.
        bag: `(sentences,)`, each sentence's bag id, from 0 to below the number of sentences, in any order.

    Returns:
        For each sentence, so that both outputs keep the batch axis: the pooled vector of its bag, `(sentences, dim)`,
        and its weight in that bag, `(sentences,)`.
    """

    def build(self, sentences_shape: Shape) -> None:
        self._add_weights(sentences_shape[-1])

    def compute_output_shape(self, sentences_shape: Shape) -> tuple[Shape, Shape]:
        return sentences_shape, sentences_shape[:1]

    def call(self, sentences: Tensor, bag: Tensor) -> tuple[Tensor, Tensor]:
        def reduce_within_bags(segment_op: Any, inputs: Tensor) -> Tensor:
            return ops.take(segment_op(inputs, bag, num_segments=ops.shape(sentences)[0]), bag, axis=0)

        values, scores = self.compute_values_and_scores(sentences)
        exponentials = ops.exp(scores - reduce_within_bags(ops.segment_max, ops.stop_gradient(scores)))
        weights = exponentials / reduce_within_bags(ops.segment_sum, exponentials)
        return reduce_within_bags(ops.segment_sum, values * weights[:, None]), weights
