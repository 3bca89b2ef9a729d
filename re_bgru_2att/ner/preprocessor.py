"""Converts sentences to the tagger's inputs, in TensorFlow ops that both training and serving run."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from pentad.tensor_ops import compute_row_ids, decode_code_points, to_string_tensor
from re_bgru_2att.ner.gazetteer import Gazetteer
from re_bgru_2att.ner.tag_ids import SEPARATOR_LENGTH, UNKNOWN_ID, WORD_CLASS_COUNT, WORD_LENGTHS
from re_bgru_2att.preprocessing.character_table import CharacterTable

# Also the base of word keys: it is prime, and four digits in this base fit in an int64.
MAX_VOCABULARY_SIZE = 30_011
SLOTS_PER_WORD = 5
# A slot holds `fingerprint * WORD_CLASS_COUNT + word_class`. The fingerprint rejects other keys that hash to the slot.
_FINGERPRINT_COUNT = 1021


class TaggerPreprocessor(tf.Module):
    """Looks up character ids and gazetteer word classes.

    Args:
        characters: The vocabulary, starting with `RESERVED_TOKENS`.
        slots: The `(slot_count,)` int16 hash table of word classes. As a plain variable, unlike a lookup table, it
            adds no initialization time when the SavedModel is loaded for other signatures.
    """

    def __init__(self, characters: Sequence[str], slots: np.ndarray) -> None:
        self.characters = list(characters)
        self.table = CharacterTable(characters, UNKNOWN_ID, simplify=True)
        self.slots = tf.Variable(slots, trainable=False)

    @classmethod
    def from_gazetteer(cls, characters: Sequence[str], gazetteer: Gazetteer) -> "TaggerPreprocessor":
        """Returns a preprocessor for the vocabulary `characters` whose hash table holds the words of `gazetteer`."""
        preprocessor = cls(characters, np.zeros(SLOTS_PER_WORD * len(gazetteer.words) | 1, np.int16))
        slots, word_lengths = preprocessor.slots.numpy(), gazetteer.word_lengths
        character_ids = preprocessor.table(decode_code_points(to_string_tensor(["".join(gazetteer.words)])).values)
        length_indices = np.searchsorted(WORD_LENGTHS[:-1], word_lengths)
        word_starts = np.cumsum(word_lengths) - word_lengths
        keys = np.stack(_compute_word_keys(character_ids))[length_indices, word_starts]
        has_supported_length = np.isin(word_lengths, WORD_LENGTHS)
        quotients, slot_indices = np.divmod(keys[has_supported_length], len(slots))
        fingerprints = quotients % _FINGERPRINT_COUNT
        slots[slot_indices] = fingerprints * WORD_CLASS_COUNT + gazetteer.word_classes[has_supported_length]
        preprocessor.slots.assign(slots)
        return preprocessor

    def is_letter(self, character_ids: tf.Tensor) -> tf.Tensor:
        """Returns whether each of `character_ids` is alphabetic. An unknown character counts as a letter."""
        letter_mask = [index == UNKNOWN_ID or character.isalpha() for index, character in enumerate(self.characters)]
        return tf.gather(letter_mask, character_ids)

    def pack_sentences(self, sentences: tf.RaggedTensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Concatenates sentences into one sequence, with `SEPARATOR_LENGTH` padding steps after each.

        Args:
            sentences: `(sentences, None)` code points.

        Returns:
            The `(time,)` character ids, and the index in them of each of `sentences.values`.
        """
        packed_indices = tf.range(tf.size(sentences.values)) + SEPARATOR_LENGTH * compute_row_ids(sentences)
        packed_length = tf.size(packed_indices) + SEPARATOR_LENGTH * tf.maximum(sentences.nrows(), 1)
        return tf.scatter_nd(packed_indices[:, None], self.table(sentences.values), [packed_length]), packed_indices

    def build_inputs(self, character_ids: tf.Tensor) -> dict[str, tf.Tensor]:
        """Returns `characters` `(1, time)` and `words` `(1, time, WORD_FEATURE_COUNT)` for `(time,)` packed ids."""
        slot_count, word_features = self.slots.shape[0], []
        for length, keys in zip(WORD_LENGTHS, _compute_word_keys(character_ids), strict=True):
            entries = tf.cast(tf.gather(self.slots, keys % slot_count), tf.int64)
            is_match = (entries // WORD_CLASS_COUNT == keys // slot_count % _FINGERPRINT_COUNT) & (keys > 0)
            start_classes = tf.cast(tf.where(is_match, entries % WORD_CLASS_COUNT, 0), tf.int32)
            end_classes = tf.pad(start_classes, [[length - 1, 0]])[: 1 - length]
            word_features += [start_classes, end_classes]
        return {"characters": character_ids[None], "words": tf.stack(word_features, axis=1)[None]}


def _compute_word_keys(character_ids: tf.Tensor) -> list[tf.Tensor]:
    """Returns the key of the n-gram at each step, for each of `WORD_LENGTHS`; 0 if it has a reserved id."""
    character_ids = tf.cast(character_ids, tf.int64)
    keys, is_valid, keys_by_length = character_ids, character_ids > UNKNOWN_ID, []
    for length in WORD_LENGTHS:
        last_ids = tf.pad(character_ids, [[0, length - 1]])[length - 1 :]
        keys, is_valid = keys * MAX_VOCABULARY_SIZE + last_ids, is_valid & (last_ids > UNKNOWN_ID)
        keys_by_length.append(tf.where(is_valid, keys, 0))
    return keys_by_length
