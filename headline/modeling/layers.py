"""The custom layers of the headline model. Their class, weight and `build` parameter names are stored."""

from typing import Any

import keras
from keras import ops

from headline.preprocessing.token_ids import PADDING_ID, UNKNOWN_ID
from pentad.layers.attention import MASKED_SCORE
from pentad.layers.dropout import apply_token_dropout

Tensor = Any
Shape = tuple[Any, ...]


@keras.saving.register_keras_serializable(package="pentad")
class BahdanauAttention(keras.layers.Layer):
    """Additive attention, the paper's equations 5 to 8: scores `v · f(W s + U h)`, and the softmax-weighted sum of `h`.

    Args:
        activation: The name of `f`.

    Call arguments:
        queries: `(batch, steps, query_dim)` decoder states `s`.
        keys: `(batch, time, units)`, equal to `U h`. The encoder computes them once for all decoding steps.
        states: `(batch, time, dim)` encoder states `h`.
        padding_mask: `(batch, time)`, false at padding, which gets zero weight.
        relations: `(batch, steps, time, features)` features of each pair of a step and a position, or None. Their
            projection is added to the argument of `f`.

    Returns:
        The `(batch, steps, dim)` context vectors, and the `(batch, steps, time)` scores before the softmax.
    """

    def __init__(self, activation: str = "relu", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.activation = activation

    def build(self, queries_shape: Shape, keys_shape: Shape, relations_shape: Shape | None = None) -> None:
        units = keys_shape[-1]
        self.kernel = self.add_weight(shape=(queries_shape[-1], units), initializer="glorot_uniform", name="kernel")
        self.vector = self.add_weight(shape=(units, 1), initializer="glorot_uniform", name="vector")
        if relations_shape:
            self.relation = self.add_weight(
                shape=(relations_shape[-1], units), initializer="he_normal", name="relation"
            )

    def call(
        self, queries: Tensor, keys: Tensor, states: Tensor, padding_mask: Tensor, relations: Tensor = None
    ) -> tuple[Tensor, Tensor]:
        pairwise_sums = ops.matmul(queries, self.kernel)[:, :, None] + keys[:, None]
        preactivations = ops.reshape(pairwise_sums, (-1, keys.shape[-1]))
        if relations is not None:
            preactivations += ops.matmul(ops.reshape(relations, (-1, relations.shape[-1])), self.relation)
        scores = ops.matmul(keras.activations.get(self.activation)(preactivations), self.vector)
        scores = ops.where(padding_mask[:, None], ops.reshape(scores, ops.shape(pairwise_sums)[:-1]), MASKED_SCORE)
        return ops.matmul(ops.softmax(scores), states), scores

    def compute_output_shape(self, queries_shape: Shape, states_shape: Shape) -> tuple[Shape, Shape]:
        return (*queries_shape[:2], states_shape[-1]), (*queries_shape[:2], states_shape[1])

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "activation": self.activation}


@keras.saving.register_keras_serializable(package="pentad")
class CopyScores(keras.layers.Layer):
    """Computes the logit of copying each headline form of each source position.

    Call arguments:
        scores: `(batch, steps, time)` attention scores.
        encoder_form_scores: `(batch, time, forms)`.
        decoder_form_scores: `(batch, steps, forms)`.

    Returns:
        Their broadcast sum, flattened to `(batch, steps, time * forms)`.
    """

    def call(self, scores: Tensor, encoder_form_scores: Tensor, decoder_form_scores: Tensor) -> Tensor:
        logits = scores[..., None] + encoder_form_scores[:, None] + decoder_form_scores[:, :, None]
        return ops.reshape(logits, (*ops.shape(scores)[:2], -1))

    def compute_output_shape(self, scores_shape: Shape) -> Shape:
        return (*scores_shape[:2], None)


@keras.saving.register_keras_serializable(package="pentad")
class TokenDropout(keras.layers.Layer):
    """In training, replaces random tokens with `UNKNOWN_ID`, to simulate the unseen names in future articles.

    Args:
        rate: The probability of replacing a token that is not padding.

    Call arguments:
        ids: `(batch, time)` token ids.

    Returns:
        `(batch, time)` token ids.
    """

    def __init__(self, rate: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rate, self.seed_generator = rate, keras.random.SeedGenerator()

    def call(self, ids: Tensor, training: bool = False) -> Tensor:
        if not (training and self.rate):
            return ids
        return apply_token_dropout(ids, self.rate, PADDING_ID + 1, UNKNOWN_ID, self.seed_generator)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "rate": self.rate}
