"""Merges the person names that a model predicts with the matches of the alias table."""

from typing import NamedTuple

import tensorflow as tf

from pentad.tensor_ops import find_true_indices
from re_bgru_2att.extraction.preprocessor import EncodedDocuments
from re_bgru_2att.extraction.sequence_ops import encode_ranges

# A predicted name overrides a shorter listed name only if its probability is above this.
OVERRIDE_THRESHOLD = 0.8


class Mentions(NamedTuple):
    """Non-overlapping mentions of people, in text order. Each attribute has the shape `(mentions,)`.

    Attributes:
        starts: Positions in `EncodedDocuments`.
        ends: Exclusive positions.
        names: The names as the text spells them, or the canonical names of listed people.
        keys: The folded `names`. A listed name is not folded, because the alias table has matched its spellings.
        is_listed: Whether the name is from the alias table.
    """

    starts: tf.Tensor
    ends: tf.Tensor
    names: tf.Tensor
    keys: tf.Tensor
    is_listed: tf.Tensor

    @classmethod
    def from_spans(cls, documents: EncodedDocuments, starts: tf.Tensor, ends: tf.Tensor) -> "Mentions":
        """Returns the unlisted mentions from the positions `starts` to `ends` of `documents`."""
        names, keys = documents.sentences.slice_text(starts, ends), encode_ranges(documents.code_points, starts, ends)
        return cls(starts, ends, names, keys, tf.zeros_like(starts, tf.bool))

    def gather_rows(self, indices: tf.Tensor) -> "Mentions":
        """Returns the mentions at `indices`."""
        return Mentions(*(tf.gather(field, indices) for field in self))

    def concatenate_rows(self, other: "Mentions") -> "Mentions":
        """Returns these mentions followed by `other`. The caller must restore the text order."""
        return Mentions(*(tf.concat(fields, axis=0) for fields in zip(self, other, strict=True)))


def merge_mentions(predicted: Mentions, probabilities: tf.Tensor, listed: Mentions) -> Mentions:
    """Returns the union of the `predicted` mentions, which have `probabilities`, and the `listed` ones.

    Where they overlap, the listed mention is kept unless the predicted one is longer and has a probability above
    `OVERRIDE_THRESHOLD`, so that 王明 is not matched inside 王明华.
    """
    overlap_starts, overlap_ends = _find_overlap_ranges(predicted, listed)
    overlap_counts = overlap_ends - overlap_starts
    listed_lengths = tf.gather(tf.pad(listed.ends - listed.starts, [[0, 1]]), overlap_starts)
    is_longer = predicted.ends - predicted.starts > listed_lengths
    overrides_listed = (overlap_counts == 1) & (probabilities > OVERRIDE_THRESHOLD) & is_longer
    predicted = predicted.gather_rows(find_true_indices((overlap_counts == 0) | overrides_listed))
    has_no_overlap = tf.equal(*_find_overlap_ranges(listed, predicted))
    mentions = predicted.concatenate_rows(listed.gather_rows(find_true_indices(has_no_overlap)))
    return mentions.gather_rows(tf.argsort(mentions.starts))


def _find_overlap_ranges(mentions: Mentions, candidates: Mentions) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns, for each of `mentions`, the start and the exclusive end index of the `candidates` that overlap it."""
    range_starts = tf.searchsorted(candidates.ends, mentions.starts, side="right")
    return range_starts, tf.searchsorted(candidates.starts, mentions.ends)
