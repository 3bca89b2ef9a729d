"""Loads a pretrained BERT and its WordPiece tokenizer with keras-hub."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from pentad.atomic_files import PathLike
from pentad.console import log
from pentad.distillation.config import HUB_PREFIX, RECOMMENDED_TEACHER, DistillationConfig
from pentad.errors import InputError
from pentad.layers.bert_encoder import SPECIAL_TOKENS, PretrainedEncoder
from pentad.text.normalization import normalize_text


class PretrainedBert:
    """The read-only weights and tokenizer of a teacher.

    Args:
        source: An `hf://` name, which is downloaded unless it is cached, or a directory.
        config: The run's distillation settings.

    Attributes:
        name: The `hf://` name, or the last component of the directory.
    """

    def __init__(self, source: PathLike, config: DistillationConfig) -> None:
        is_hub_name = str(source).startswith(HUB_PREFIX)
        self.name = str(source) if is_hub_name else Path(source).resolve().name
        self.config = config
        log.info(f"Loading the teacher {self.name}.")
        # These weights are only copied, so they need no GPU memory.
        with keras.device("cpu:0"):
            # keras-hub would interpret a relative directory name as one of its presets.
            self._backbone, self._tokenizer = _load_preset(str(source if is_hub_name else Path(source).resolve()))
        if config.teacher_length > (max_length := self._backbone.max_sequence_length - len(SPECIAL_TOKENS)):
            raise InputError(f"{self.name} accepts at most {max_length} tokens. Add --set teacher_length={max_length}.")

    @property
    def characters(self) -> list[str]:
        """The printable, normalized single-character tokens of the vocabulary."""
        tokens = self._tokenizer.get_vocabulary()
        return [token for token in tokens if len(token) == 1 and token == normalize_text(token) and token.isprintable()]

    def describe_weights(self) -> dict[str, dict[str, Any]]:
        """Returns the `teacher` entry of the `data` section of `config.json`: the name and a hash of the weights."""
        digest = hashlib.sha256()
        for weight in self._backbone.weights:
            digest.update(weight.numpy())
        return {"teacher": {"name": self.name, "sha256": digest.hexdigest()}}

    def compute_token_embeddings(self, tokens: Sequence[str]) -> np.ndarray:
        """Returns `(len(tokens), hidden_dim)` embeddings, each the scaled sum of the token's WordPiece embeddings.

        A task can therefore keep its own tokenizer, and its SavedModel needs no WordPiece ops.
        """
        embeddings = self._backbone.token_embedding.embeddings.numpy()
        unknown_id = self._tokenizer.token_to_id("[UNK]")
        # Without this, the brackets of an emoticon code would dominate its embedding.
        piece_ids = self._tokenizer.tokenize([re.sub(r"\W", "", token) or token for token in tokens])
        return np.stack([embeddings[ids or [unknown_id]].sum(axis=0) / max(len(ids), 1) ** 0.5 for ids in piece_ids])

    def build_encoder(self) -> PretrainedEncoder:
        """Returns a new encoder layer with the pretrained weights, and LoRA adapters in its upper layers."""
        layer_count = self._backbone.num_layers
        return self._copy_encoder(layer_count, min(self.config.teacher_layers, layer_count), self.config.teacher_length)

    def build_frozen_encoder(self, max_layer_count: int) -> PretrainedEncoder:
        """Returns a new encoder layer with the first `max_layer_count` pretrained blocks, and no adapters."""
        bert = self._backbone
        max_length = bert.max_sequence_length - len(SPECIAL_TOKENS)
        encoder = self._copy_encoder(min(max_layer_count, bert.num_layers), 0, max_length)
        encoder.trainable = False
        return encoder

    def _copy_encoder(self, layer_count: int, lora_layer_count: int, max_length: int) -> PretrainedEncoder:
        bert = self._backbone
        encoder = PretrainedEncoder(
            bert.hidden_dim,
            bert.num_heads,
            bert.intermediate_dim,
            layer_count,
            lora_layer_count,
            max_length,
            name="encoder",
        )
        token_embeddings, position_embeddings, segment_embeddings = (
            layer.get_weights()[0] for layer in (bert.token_embedding, bert.position_embedding, bert.segment_embedding)
        )
        encoder.marks.set_weights([token_embeddings[list(map(self._tokenizer.token_to_id, SPECIAL_TOKENS))]])
        encoder.positions.set_weights([position_embeddings[: max_length + len(SPECIAL_TOKENS)] + segment_embeddings[0]])
        encoder.norm.set_weights(bert.embeddings_layer_norm.get_weights())
        for block, source_layer in zip(encoder.blocks, bert.transformer_layers[:layer_count], strict=True):
            _copy_block_weights(source_layer, block)
        return encoder


def _load_preset(source: str) -> tuple[Any, Any]:
    import keras_hub

    try:
        backbone = keras_hub.models.Backbone.from_preset(source)
        tokenizer = keras_hub.tokenizers.Tokenizer.from_preset(source)
    except Exception as error:  # The hub client, the network stack and each file format raise their own types.
        reason = " ".join(str(error).split())[:300]
        raise InputError(
            f"Cannot load the teacher {source}. Check the name and the network, or pass a directory with "
            f"config.json, model.safetensors, vocab.txt and tokenizer_config.json. ({type(error).__name__}: {reason})"
        ) from None
    if not (type(backbone) is keras_hub.models.BertBackbone and isinstance(tokenizer, keras_hub.models.BertTokenizer)):
        raise InputError(
            f"The teacher {source} is not a BERT with a WordPiece tokenizer. Pass one such as {RECOMMENDED_TEACHER}."
        )
    return backbone, tokenizer


def _copy_block_weights(source_layer: Any, block: Any) -> None:
    def get_weights(weight_name: str, *layer_names: str) -> list[np.ndarray]:
        return [
            next(weight for weight in source_layer.weights if weight.path.endswith(f"/{name}/{weight_name}")).numpy()
            for name in layer_names
        ]

    for projection, layer_names in [
        (block.attending, ["query", "key", "value"]),
        (block.attended, ["attention_output"]),
        (block.widening, ["feedforward_intermediate_dense"]),
        (block.narrowing, ["feedforward_output_dense"]),
    ]:
        input_dim = projection.pretrained.kernel.shape[0]
        kernel = np.hstack([kernel.reshape(input_dim, -1) for kernel in get_weights("kernel", *layer_names)])
        projection.pretrained.set_weights([kernel, np.ravel(get_weights("bias", *layer_names))])
    for norm, name in [(block.first_norm, "self_attention_layer_norm"), (block.second_norm, "feedforward_layer_norm")]:
        norm.set_weights([*get_weights("gamma", name), *get_weights("beta", name)])
