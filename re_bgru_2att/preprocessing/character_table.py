"""Builds a character vocabulary, and looks characters up with TensorFlow ops."""

import collections
from collections.abc import Iterable, Sequence

import numpy as np
import tensorflow as tf

from pentad.text.normalization import (
    CODE_POINT_TABLE_SIZE,
    build_normalization_table,
    build_simplification_table,
    normalize_text,
)
from re_bgru_2att.data.text_folding import fold_text


def select_frequent_characters(texts: Iterable[str], min_count: int) -> list[str]:
    """Returns the printable, normalized characters that occur at least `min_count` times in `texts`, by frequency."""
    counts = collections.Counter(normalize_text("".join(texts)))
    return [character for character, count in counts.most_common() if count >= min_count and character.isprintable()]


class CharacterTable(tf.Module):
    """Maps code points to ids. Normalization is built into the table, so it needs no additional ops.

    Args:
        tokens: The vocabulary. Tokens of more than one character are never looked up.
        unknown_id: The id of every other character.
        simplify: Whether a traditional character gets the id of its simplified form.
    """

    def __init__(self, tokens: Sequence[str], unknown_id: int, simplify: bool = False) -> None:
        ids = {ord(token): token_id for token_id, token in enumerate(tokens) if len(token) == 1}
        if simplify:
            ids |= {code: ids[ord(form)] for code, form in build_simplification_table().items() if ord(form) in ids}
        ids |= {code: ids[form] for code, form in build_normalization_table().items() if form in ids}
        table = np.full(max(ids, default=0) + 2, unknown_id, np.int32)
        table[list(ids)] = list(ids.values())
        self.table = tf.Variable(table, trainable=False, name="character_table")
        self.max_index = len(table) - 1

    def __call__(self, code_points: tf.Tensor) -> tf.Tensor:
        """Returns int32 ids with the shape of the non-negative `code_points`."""
        return tf.gather(self.table, tf.minimum(code_points, self.max_index))


class CharacterFolder(tf.Module):
    """Applies `fold_text` to code points."""

    def __init__(self) -> None:
        folded_text = fold_text("".join(map(chr, range(CODE_POINT_TABLE_SIZE))))
        table = np.frombuffer(folded_text.encode("utf-32-le", "surrogatepass"), np.int32)
        self.table = tf.Variable(table, trainable=False, name="folding_table")

    def __call__(self, code_points: tf.Tensor) -> tf.Tensor:
        """Returns the folded form of each of the non-negative `code_points`."""
        folded = tf.gather(self.table, tf.minimum(code_points, CODE_POINT_TABLE_SIZE - 1))
        return tf.where(code_points < CODE_POINT_TABLE_SIZE, folded, code_points)
