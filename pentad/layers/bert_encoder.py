"""A BERT encoder layer that replaces a task's recurrent or convolutional encoder.

The pretrained weights stay frozen. The top blocks are fine-tuned with low-rank adapters (LoRA; Hu et al., 2021), which
avoids computing the gradients of the large kernels. Everything except attention operates on packed tokens, so padding
costs almost nothing.
"""

from typing import Any, NamedTuple

import keras
from keras import layers, ops

from pentad.layers.attention import MASKED_SCORE
from pentad.layers.dropout import Dropout
from pentad.layers.traversal import find_layers

Tensor = Any

ENCODER_MODEL_NAME = "encoder"  # The Keras name of a model that contains a `PretrainedEncoder`.
LORA_RANK = 16
DROPOUT_RATE = 0.1
LAYER_NORM_EPSILON = 1e-12
SPECIAL_TOKENS = ("[CLS]", "[SEP]")
# Scales a classifier's inputs. With BERT's number of features, its updates would overshoot at the LoRA learning rate.
POOLED_SCALE = 0.5


class Packing(NamedTuple):
    """The indices that convert between three layouts of a batch.

    The input layout is `(batch, time)`, flattened. The packed layout concatenates the sequences, each between [CLS]
    and [SEP], without padding. The padded layout is `(sequences, max_length)`, with the special tokens.

    Attributes:
        source_indices: `(packed,)`, 0 for [CLS], 1 for [SEP], and otherwise the token's input index plus 2.
        positions: `(packed,)`, each token's position in its sequence.
        padded_indices: `(packed,)`, each token's index in the flattened padded layout.
        packed_indices: `(sequences, max_length)`, the packed index of each padded token.
        padding_mask: `(sequences, max_length)`, false at padding.
        output_indices: `(batch * time,)`, the packed index of each input token; arbitrary where it is masked.
    """

    source_indices: Tensor
    positions: Tensor
    padded_indices: Tensor
    packed_indices: Tensor
    padding_mask: Tensor
    output_indices: Tensor


def pack_sequences(mask: Tensor, max_tokens: int) -> Packing:
    """Packs each run of true values in the `(batch, time)` `mask` as a sequence, split after every `max_tokens`."""
    flat_mask = ops.reshape(mask, [-1])
    input_indices = _find_true_indices(flat_mask)
    token_indices = ops.arange(ops.shape(input_indices)[0], dtype="int32")
    starts_run = ops.take(ops.reshape(~ops.pad(mask, [[0, 0], [1, 0]])[:, :-1], [-1]), input_indices)
    offsets_in_run = token_indices - ops.take(_find_true_indices(starts_run), _compute_segment_ids(starts_run))
    starts_sequence = ops.equal(offsets_in_run % max_tokens, 0)
    lengths = ops.diff(ops.append(_find_true_indices(starts_sequence), token_indices[-1:] + 1)) + len(SPECIAL_TOKENS)

    max_length = ops.max(lengths)
    columns = ops.arange(max_length, dtype="int32")
    padding_mask = columns < lengths[:, None]
    padded_indices = _find_true_indices(ops.reshape(padding_mask, [-1]))
    sequence_ids, positions = padded_indices // max_length, padded_indices % max_length
    source_tokens = ops.arange(ops.shape(padded_indices)[0], dtype="int32") - len(SPECIAL_TOKENS) * sequence_ids - 1
    source_indices = ops.take(input_indices, ops.clip(source_tokens, 0, token_indices[-1])) + len(SPECIAL_TOKENS)
    source_indices = ops.where(
        positions > 0, ops.where(positions < ops.take(lengths, sequence_ids) - 1, source_indices, 1), 0
    )
    packed_indices = ops.where(padding_mask, (ops.cumsum(lengths) - lengths)[:, None] + columns, 0)
    output_indices = ops.take(
        token_indices + len(SPECIAL_TOKENS) * _compute_segment_ids(starts_sequence) + 1,
        ops.maximum(_compute_segment_ids(flat_mask), 0),
    )
    return Packing(source_indices, positions, padded_indices, packed_indices, padding_mask, output_indices)


def _find_true_indices(flags: Tensor) -> Tensor:
    return ops.cast(ops.nonzero(flags)[0], "int32")


def _compute_segment_ids(starts_segment: Tensor) -> Tensor:
    """Returns each element's 0-based segment id, or -1 before the first segment."""
    return ops.cumsum(ops.cast(starts_segment, "int32")) - 1


class Projection(layers.Layer):
    """A frozen dense layer from `(tokens, input_dim)` to `(tokens, output_dim)`, with a LoRA adapter if `use_lora`."""

    def __init__(self, input_dim: int, output_dim: int, use_lora: bool) -> None:
        super().__init__()
        self.use_lora = use_lora
        self.pretrained = layers.Dense(output_dim, kernel_initializer="zeros", trainable=False)
        self.pretrained.build((None, input_dim))
        if use_lora:
            down_initializer = keras.initializers.RandomNormal(0, input_dim**-0.5)
            self.down = self.add_weight((input_dim, LORA_RANK), down_initializer, name="down")
            self.up = self.add_weight((LORA_RANK, output_dim), "zeros", name="up")

    def call(self, states: Tensor) -> Tensor:
        outputs = ops.matmul(states, self.pretrained.kernel)
        if self.use_lora:
            outputs += ops.matmul(ops.matmul(states, self.down), self.up)
        # The extra axis prevents fusing the bias with the matmul, which would halve oneDNN's speed on AVX2.
        return ops.squeeze(ops.expand_dims(outputs, 0) + self.pretrained.bias, 0)

    def merge_adapter(self) -> None:
        """Adds the adapter's product to the pretrained kernel, then zeroes and disables the adapter."""
        self.pretrained.kernel.assign_add(ops.matmul(self.down, self.up))
        self.up.assign(ops.zeros_like(self.up))
        self.use_lora = False


def build_frozen_embedding(input_dim: int, output_dim: int, **kwargs: Any) -> layers.Embedding:
    """Returns a built, non-trainable `(input_dim, output_dim)` embedding layer of zeros, for pretrained weights."""
    embedding = layers.Embedding(input_dim, output_dim, embeddings_initializer="zeros", trainable=False, **kwargs)
    embedding.build()
    return embedding


def _build_frozen_layer_norm(hidden_dim: int) -> layers.Layer:
    layer = layers.LayerNormalization(epsilon=LAYER_NORM_EPSILON, trainable=False)
    layer.build((None, hidden_dim))
    return layer


class Block(layers.Layer):
    """A post-norm Transformer block on `(packed, hidden_dim)` states. The other call arguments are in `Packing`.

    Args:
        hidden_dim: The size of a state.
        head_count: The number of attention heads.
        intermediate_dim: The hidden size of the feed-forward network.
        use_lora: Whether the block is fine-tuned, with adapters and dropout.

    Attributes:
        attending: The fused query, key and value projection. Saved models store this name and the following ones.
        attended: The attention output projection.
        widening: The first feed-forward projection.
        narrowing: The second feed-forward projection.
        first_norm: The layer normalization after attention.
        second_norm: The layer normalization after the feed-forward network.
    """

    def __init__(self, hidden_dim: int, head_count: int, intermediate_dim: int, use_lora: bool) -> None:
        super().__init__()
        self.hidden_dim = hidden_dim
        self.head_count = head_count
        self.attending = Projection(hidden_dim, 3 * hidden_dim, use_lora)
        self.attended = Projection(hidden_dim, hidden_dim, use_lora)
        self.widening = Projection(hidden_dim, intermediate_dim, use_lora)
        self.narrowing = Projection(intermediate_dim, hidden_dim, use_lora)
        self.first_norm = _build_frozen_layer_norm(hidden_dim)
        self.second_norm = _build_frozen_layer_norm(hidden_dim)
        self.dropout = Dropout(DROPOUT_RATE if use_lora else 0.0)

    def call(
        self,
        states: Tensor,
        packed_indices: Tensor,
        padding_mask: Tensor,
        padded_indices: Tensor,
        training: bool = False,
    ) -> Tensor:
        head_dim = self.hidden_dim // self.head_count
        # Each has the shape (sequences, heads, max_length, head_dim).
        queries, keys, values = (
            ops.transpose(
                ops.take(ops.reshape(projected, (-1, self.head_count, head_dim)), packed_indices, axis=0), (0, 2, 1, 3)
            )
            for projected in ops.split(self.attending(states), 3, axis=1)
        )
        scores = ops.matmul(queries, ops.transpose(keys, (0, 1, 3, 2))) * head_dim**-0.5
        weights = ops.softmax(ops.where(padding_mask[:, None, None], scores, MASKED_SCORE))
        context = ops.reshape(ops.transpose(ops.matmul(weights, values), (0, 2, 1, 3)), (-1, self.hidden_dim))
        attention_output = self.attended(ops.take(context, padded_indices, axis=0))
        states = self.first_norm(states + self.dropout(attention_output, training=training))
        intermediate = ops.gelu(self.widening(states), approximate=False)
        return self.second_norm(states + self.dropout(self.narrowing(intermediate), training=training))


@keras.saving.register_keras_serializable(package="pentad")
class PretrainedEncoder(layers.Layer):
    """BERT without its token embeddings. Saved models store all of the names below.

    Args:
        width: The hidden size.
        heads: The number of attention heads.
        inner_width: The hidden size of the feed-forward networks.
        depth: The number of Transformer blocks.
        tuned: The number of top blocks that are fine-tuned with LoRA.
        length: The maximum number of tokens in a sequence, excluding special tokens. Longer ones are split.

    Call arguments:
        vectors: `(batch, time, width)`, the token embeddings.
        hints: `(batch, time, features)`, task-specific token features. Their projection is added to the input of the
            first fine-tuned block.
        padding_mask: `(batch, time)`. Each run of true values is encoded as a separate sequence.

    Returns:
        `(batch, time, width)` states, which are zero where `padding_mask` is false.

    Attributes:
        marks: The embeddings of `SPECIAL_TOKENS`.
        positions: The position embeddings.
        norm: The layer normalization of the embeddings.
        blocks: The Transformer blocks.
        hinting: The projection of `hints`.
    """

    def __init__(
        self, width: int, heads: int, inner_width: int, depth: int, tuned: int, length: int, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.width = width
        self.heads = heads
        self.inner_width = inner_width
        self.depth = depth
        self.tuned = tuned
        self.length = length
        self.marks = build_frozen_embedding(len(SPECIAL_TOKENS), width)
        self.positions = build_frozen_embedding(length + len(SPECIAL_TOKENS), width)
        self.norm = _build_frozen_layer_norm(width)
        self.blocks = [Block(width, heads, inner_width, use_lora=index >= depth - tuned) for index in range(depth)]
        self.hinting = layers.Dense(width, use_bias=False, kernel_initializer=keras.initializers.RandomNormal(0, 0.02))

    def build(self, vectors_shape: Any, hints_shape: Any) -> None:
        self.hinting.build(hints_shape)

    def call(self, vectors: Tensor, hints: Tensor, padding_mask: Tensor, training: bool = False) -> Tensor:
        packing = pack_sequences(padding_mask, self.length)

        def pack_inputs(special_token_inputs: Tensor, token_inputs: Tensor) -> Tensor:
            flat_inputs = ops.reshape(token_inputs, (-1, special_token_inputs.shape[1]))
            return ops.take(ops.concatenate([special_token_inputs, flat_inputs]), packing.source_indices, axis=0)

        states = self.norm(pack_inputs(self.marks.embeddings, vectors) + self.positions(packing.positions))
        for index, block in enumerate(self.blocks):
            if index == self.depth - self.tuned:
                states += self.hinting(pack_inputs(ops.zeros((len(SPECIAL_TOKENS), hints.shape[-1])), hints))
            states = block(
                states, packing.packed_indices, packing.padding_mask, packing.padded_indices, training=training
            )
        states = ops.reshape(ops.take(states, packing.output_indices, axis=0), ops.shape(vectors))
        return states * ops.cast(padding_mask, states.dtype)[..., None]

    def compute_output_shape(self, vectors_shape: Any) -> Any:
        return vectors_shape

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "width": self.width,
            "heads": self.heads,
            "inner_width": self.inner_width,
            "depth": self.depth,
            "tuned": self.tuned,
            "length": self.length,
        }


def merge_adapters(model: keras.Model) -> None:
    """Merges all LoRA adapters in `model` into their kernels, which ends fine-tuning and speeds up inference."""
    for projection in find_layers(model, Projection):
        if projection.use_lora:
            projection.merge_adapter()
