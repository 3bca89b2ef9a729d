"""Loads the pretrained encoder of the document model, and caches its states for training."""

from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from pentad.distillation.pretrained_bert import PretrainedBert
from pentad.tensor_ops import to_string_tensor
from re_bgru_2att.data.text_folding import fold_text
from re_bgru_2att.extraction.model import build_pretrained_model
from re_bgru_2att.extraction.preprocessor import DocumentPreprocessor, map_segment_slices
from re_bgru_2att.ner.tag_ids import RESERVED_TOKENS

# Folding makes punctuation half-width, and a Chinese BERT has no curly quotes. These are the forms it was trained on.
_PRETRAINED_FORMS = dict(zip(",;:!?()“”‘’—", "，；：！？（）「」『』─", strict=True))


def build_pretrained_encoder(pretrained: PretrainedBert, layer_count: int) -> tuple[list[str], keras.Model]:
    """Returns the vocabulary of `pretrained`, and a frozen model of its first `layer_count` blocks."""
    characters = [character for character in pretrained.characters if character == fold_text(character)]
    characters = list(dict.fromkeys([*characters, *_PRETRAINED_FORMS]))
    forms = [_PRETRAINED_FORMS.get(character, character) for character in characters]
    embeddings = pretrained.compute_token_embeddings([""] * len(RESERVED_TOKENS) + forms)
    model = build_pretrained_model(pretrained.build_frozen_encoder(layer_count), embeddings)
    return [*RESERVED_TOKENS, *characters], model


class StateCache:
    """Runs the frozen `pretrained_model` once for each text, and keeps its states in memory as float16."""

    def __init__(self, preprocessor: DocumentPreprocessor, pretrained_model: keras.Model) -> None:
        self._states_by_text: dict[str, np.ndarray] = {}

        def encode_texts(texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            documents, output_dims = preprocessor(texts), [pretrained_model.output.shape[-1]]
            (states,) = map_segment_slices(lambda *inputs: [pretrained_model(list(inputs))], documents, output_dims)
            return tf.cast(states, tf.float16), documents.document_ids

        self._encode_texts = tf.function(encode_texts, [tf.TensorSpec([None], tf.string)], autograph=False)

    def get_states(self, texts: Sequence[str]) -> np.ndarray:
        """Returns the `(positions, width)` states of `texts` as one batch of documents."""
        if new_texts := [text for text in dict.fromkeys(texts) if text not in self._states_by_text]:
            states, document_ids = (tensor.numpy() for tensor in self._encode_texts(to_string_tensor(new_texts)))
            splits = np.searchsorted(document_ids, np.arange(1, len(new_texts)))
            self._states_by_text |= zip(new_texts, np.split(states, splits), strict=True)
        return np.concatenate([self._states_by_text[text] for text in texts])
