"""The end-to-end tagger, from sentences to name spans."""

from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from pentad.atomic_files import atomic_path
from pentad.tensor_ops import compute_row_ids, decode_code_points, map_slices
from re_bgru_2att.ner.model import DILATIONS
from re_bgru_2att.ner.preprocessor import TaggerPreprocessor
from re_bgru_2att.ner.span_decoder import decode_spans
from re_bgru_2att.ner.tag_ids import PADDING_ID, TAG_COUNT, WORD_LENGTHS

TAGGER_FILE, TABLES_FILE = "names.keras", "names.npz"
# The number of time steps in one model call, chosen so that the states stay in the CPU cache.
SLICE_LENGTH = 2048
# The steps added on each side of a slice, which cover the receptive field of the convolutions and the word features.
_CONTEXT_LENGTH = sum(DILATIONS) + max(WORD_LENGTHS)


class NameTagger:
    """Finds person names, in TensorFlow ops.

    Args:
        preprocessor: Converts code points to the inputs of `model`.
        model: Computes the tag logits.
    """

    def __init__(self, preprocessor: TaggerPreprocessor, model: keras.Model) -> None:
        self.preprocessor, self.model = preprocessor, model

    @property
    def variables(self) -> Sequence[tf.Variable]:
        """The variables that a SavedModel must track."""
        return [*self.preprocessor.variables, *(variable.value for variable in self.model.variables)]

    def __call__(self, sentences: tf.RaggedTensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Tags sentences.

        Args:
            sentences: `(sentences, None)` code points.

        Returns:
            The `(names,)` starts and exclusive ends, as indices into `sentences.values`, and the probabilities.
        """
        character_ids, packed_indices = self.preprocessor.pack_sentences(sentences)
        padded_ids = tf.pad(character_ids, [[_CONTEXT_LENGTH, _CONTEXT_LENGTH]])

        def compute_logits(steps: tf.Tensor) -> list[tf.Tensor]:
            inputs = self.preprocessor.build_inputs(padded_ids[steps[0] : steps[-1] + 1 + 2 * _CONTEXT_LENGTH])
            return [self.model(inputs)[0, _CONTEXT_LENGTH:-_CONTEXT_LENGTH]]

        (logits,) = map_slices(compute_logits, [tf.range(tf.size(character_ids))], SLICE_LENGTH, [tf.float32])
        packed_starts, packed_ends, probabilities = decode_spans(
            tf.reshape(logits, (-1, TAG_COUNT)), character_ids != PADDING_ID, self.preprocessor.is_letter(character_ids)
        )
        starts = tf.searchsorted(packed_indices, packed_starts)
        return starts, starts + packed_ends - packed_starts, probabilities

    def find_names(self, texts: tf.Tensor) -> dict[str, tf.Tensor]:
        """Tags strings.

        Args:
            texts: `(texts,)` strings.

        Returns:
            `(names,)` tensors: `row`, the index into `texts`, and the character offsets `start` and `end` in that text.
        """
        sentences = decode_code_points(texts)
        starts, ends, _ = self(sentences)
        rows = tf.gather(compute_row_ids(sentences), starts)
        row_starts = tf.gather(sentences.row_starts(), rows)
        return {"row": rows, "start": starts - row_starts, "end": ends - row_starts}

    def save(self, directory: Path) -> None:
        """Atomically writes `TAGGER_FILE` and `TABLES_FILE` to `directory`."""
        with atomic_path(directory / TAGGER_FILE) as temporary_path:
            self.model.save(temporary_path)
        with atomic_path(directory / TABLES_FILE) as temporary_path:
            np.savez_compressed(
                temporary_path, characters=self.preprocessor.characters, slots=self.preprocessor.slots.numpy()
            )

    @classmethod
    def load(cls, directory: Path) -> "NameTagger":
        """Returns the tagger that `save` wrote to `directory`."""
        with np.load(directory / TABLES_FILE) as arrays:
            preprocessor = TaggerPreprocessor(arrays["characters"].tolist(), arrays["slots"])
        return cls(preprocessor, keras.saving.load_model(directory / TAGGER_FILE))
