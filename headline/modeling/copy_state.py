"""Tracks the alignment of a headline to its article: the source of its last token, and the coverage."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from headline.preprocessing.features import SourceFeatures
from headline.preprocessing.token_ids import OFFSET_BUCKET_STARTS

# The prior weight of each offset bucket, which disambiguates a token that occurs more than once in the article.
_OFFSET_PRIORS = (0.003, 0.02, 0.003, 1.0, 0.2, 0.1, 0.05, 0.02, 0.005)
# The position at which the prior for early positions has decayed to a quarter.
_POSITION_DECAY_SCALE = 30.0


class CopyState(NamedTuple):
    """The alignment state of several hypotheses per article.

    Attributes:
        alignment: `(articles, hypotheses, length)`, a distribution over the source position of the last copied token;
            zeros before the first one. A token that is not in the source leaves it unchanged.
        coverage: `(articles, hypotheses, length)`, 1 at each position whose token has been output in any form.
    """

    alignment: tf.Tensor
    coverage: tf.Tensor


class CopyStateTracker:
    """Updates the `CopyState` of hypotheses for the articles in `source`, which have at most `max_length` tokens."""

    def __init__(self, source: SourceFeatures, max_length: int) -> None:
        self._source_keys, self._length = source.keys, tf.shape(source.keys)[1]
        offsets = np.arange(max_length) - np.arange(max_length)[:, None]
        buckets = np.searchsorted(OFFSET_BUCKET_STARTS, offsets, side="right") - 1
        buckets = tf.constant(buckets, tf.int32)[: self._length, : self._length]
        self._one_hot_buckets = tf.reshape(tf.one_hot(buckets, len(OFFSET_BUCKET_STARTS)), (self._length, -1))
        self._position_priors = 1 / (1 + tf.cast(tf.range(self._length), tf.float32) / _POSITION_DECAY_SCALE) ** 2
        self._transition_priors = tf.gather(_OFFSET_PRIORS, buckets)
        sentence_indices = source.sentence_indices
        self._same_sentence = tf.cast(sentence_indices[:, :, None] == sentence_indices[:, None], tf.float32)

    def create_initial_state(self, hypothesis_count: tf.Tensor | int) -> CopyState:
        """Returns the state of `hypothesis_count` empty hypotheses per article."""
        zeros = tf.zeros((tf.shape(self._source_keys)[0], hypothesis_count, self._length))
        return CopyState(zeros, zeros)

    def update_state(self, state: CopyState, keys: tf.Tensor) -> CopyState:
        """Returns `state` after each hypothesis outputs one token; `keys` has shape `(articles, hypotheses)`."""
        is_match = tf.reduce_any(self._source_keys[:, None] == keys[..., None, None], axis=-1) & (keys > 0)[..., None]
        matches = tf.cast(is_match, tf.float32)
        weights = matches * (tf.matmul(state.alignment, self._transition_priors) + 1e-6) * self._position_priors
        totals = tf.reduce_sum(weights, axis=-1, keepdims=True)
        return CopyState(tf.where(totals > 0, weights / totals, state.alignment), tf.maximum(state.coverage, matches))

    def scan_states(self, keys: tf.Tensor) -> CopyState:
        """Returns the state after each of the `(articles, steps)` `keys`, with the steps on the hypothesis axis."""
        states = tf.scan(self.update_state, tf.transpose(keys)[..., None], self.create_initial_state(1))
        return CopyState(*(tf.transpose(field[:, :, 0], (1, 0, 2)) for field in states))

    def build_decoder_inputs(self, state: CopyState) -> dict[str, tf.Tensor]:
        """Returns the model inputs `focus` and `relations` for `state`. `headline.model` describes them."""
        shape = tf.concat([tf.shape(state.alignment), [len(OFFSET_BUCKET_STARTS)]], axis=0)
        offsets = tf.reshape(tf.matmul(tf.reshape(state.alignment, (-1, self._length)), self._one_hot_buckets), shape)
        same_sentence = tf.matmul(state.alignment, self._same_sentence)
        relative_features = tf.concat([offsets, same_sentence[..., None], state.coverage[..., None]], axis=-1)
        return {"focus": state.alignment, "relations": relative_features}
