"""The ensemble of the network and the n-gram classifier: its logits, and their attribution to tokens."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import keras
import tensorflow as tf

from pentad.layers.bert_encoder import ENCODER_MODEL_NAME
from pentad.tensor_ops import compute_row_ids, map_by_length, map_slices
from sentiment.modeling.ngram_classifier import NgramClassifier, NgramParameters, build_sparse_features
from sentiment.preprocessing.input_format import FEATURES_PER_TOKEN, UNKNOWN_ID
from sentiment.preprocessing.tokenizer import Tokens
from sentiment.preprocessing.vocabulary import Vocabulary

INFERENCE_BATCH_SIZE = 64  # The states of a larger batch do not fit in the CPU cache.
MAX_BATCH_TOKENS = 50_000
BATCH_OVERHEAD_ROWS = 2
ENCODER_ATTRIBUTION_BATCH_SIZE = 2  # The gradient of an encoder needs about 1 MB per token.

# The coefficients of the network's logits and of the n-gram classifier's logits.
type EnsembleWeights = tuple[float, float]


class EncodedPosts(NamedTuple):
    """The tokens of all rows, concatenated and followed by one padding entry.

    Attributes:
        row_splits: The `(rows + 1,)` row boundaries.
        token_ids: `(tokens + 1,)` vocabulary ids.
        feature_ids: `(tokens + 1, FEATURES_PER_TOKEN)` row indices into an evidence table.
    """

    row_splits: tf.Tensor
    token_ids: tf.Tensor
    feature_ids: tf.Tensor

    @classmethod
    def from_unpadded(cls, row_splits: tf.Tensor, token_ids: tf.Tensor, feature_ids: tf.Tensor) -> "EncodedPosts":
        """Appends the padding entry to `token_ids` and `feature_ids`."""
        return cls(row_splits, tf.pad(token_ids, [[0, 1]]), tf.pad(feature_ids, [[0, 1], [0, 0]]))

    @property
    def row_lengths(self) -> tf.Tensor:
        """The `(rows,)` token counts."""
        return self.row_splits[1:] - self.row_splits[:-1]

    @property
    def ragged_feature_ids(self) -> tf.RaggedTensor:
        """The `(rows, None, FEATURES_PER_TOKEN)` feature ids."""
        return tf.RaggedTensor.from_row_splits(self.feature_ids[:-1], self.row_splits, validate=False)

    def compute_token_indices(self, row_ids: tf.Tensor) -> tf.Tensor:
        """Returns the `(batch, time)` indices into `token_ids` of a right-padded batch of the rows `row_ids`."""
        starts, ends = tf.gather(self.row_splits, row_ids)[:, None], tf.gather(self.row_splits, row_ids + 1)[:, None]
        token_indices = starts + tf.range(tf.maximum(tf.reduce_max(ends - starts), 1))
        return tf.where(token_indices < ends, token_indices, tf.size(self.token_ids) - 1)

    def build_model_inputs(self, row_ids: tf.Tensor, evidence_table: tf.Tensor) -> dict[str, tf.Tensor]:
        """Returns the network's padded inputs. An empty row gets a single unknown token.

        Args:
            row_ids: The `(batch,)` rows to include.
            evidence_table: The `(features, labels)` evidence by feature id.
        """
        token_indices = self.compute_token_indices(row_ids)
        token_ids = tf.gather(self.token_ids, token_indices)
        evidence = tf.gather(evidence_table, tf.gather(self.feature_ids, token_indices))
        length = tf.shape(token_indices)[1]
        return {
            "tokens": tf.where(tf.range(length) == 0, tf.maximum(token_ids, UNKNOWN_ID), token_ids),
            "evidence": tf.reshape(evidence, (tf.size(row_ids), length, FEATURES_PER_TOKEN * evidence_table.shape[1])),
        }


class Ensemble:
    """The Keras network `model` with its `vocabulary`, and an `ngram_classifier` unless `ngrams` is disabled.

    `subclass_counts` is the argument that `model` was built with.
    """

    def __init__(
        self,
        model: keras.Model,
        vocabulary: Vocabulary,
        ngram_classifier: NgramClassifier | None,
        subclass_counts: Sequence[int],
    ) -> None:
        self.model, self.vocabulary, self.ngram_classifier = model, vocabulary, ngram_classifier
        self.subclass_counts = subclass_counts
        self.token_id_table = vocabulary.build_id_table()

    @property
    def evidence_table(self) -> tf.Tensor:
        """The `(features + 1, labels)` evidence by feature id, or a `(1, 0)` table without n-grams."""
        return tf.zeros((1, 0)) if self.ngram_classifier is None else self.ngram_classifier.evidence

    def replace_ngrams(self, parameters: NgramParameters) -> "Ensemble":
        """Returns an ensemble with new n-gram `parameters`. The network reads evidence, so it needs no change."""
        assert self.ngram_classifier
        ngram_classifier = NgramClassifier(parameters, self.ngram_classifier.feature_extractor)
        return Ensemble(self.model, self.vocabulary, ngram_classifier, self.subclass_counts)

    def encode_tokens(self, tokens: Tokens) -> EncodedPosts:
        """Returns the token ids and feature ids of `tokens`."""
        token_ids = self.token_id_table.lookup(tokens.keys.values)
        if self.ngram_classifier is None:
            feature_ids = tf.zeros((tf.size(token_ids), FEATURES_PER_TOKEN), tf.int32)
        else:
            feature_ids = self.ngram_classifier.lookup_feature_ids(tokens)
        return EncodedPosts.from_unpadded(tokens.keys.row_splits, token_ids, feature_ids)

    def compute_member_logits(self, encoded: EncodedPosts) -> tf.Tensor:
        """Returns the `(rows, labels, 2)` logits of the network and of the n-gram classifier for `encoded`."""
        evidence_table = tf.identity(self.evidence_table)
        (network_logits,) = map_by_length(
            lambda row_ids: [self.model(encoded.build_model_inputs(row_ids, evidence_table))],
            encoded.row_lengths,
            [self.model.output.shape[-1]],
            batch_size=INFERENCE_BATCH_SIZE,
            overhead_rows=INFERENCE_BATCH_SIZE if self.model.name == ENCODER_MODEL_NAME else BATCH_OVERHEAD_ROWS,
            max_batch_tokens=MAX_BATCH_TOKENS,
        )
        if self.ngram_classifier is None:
            ngram_logits = tf.zeros_like(network_logits)
        else:
            ngram_logits = self.ngram_classifier.compute_logits(encoded.ragged_feature_ids)
        return tf.stack([network_logits, ngram_logits], axis=-1)

    def compute_attributions(
        self, tokens: Tokens, encoded: EncodedPosts, logit_coefficients: tf.Tensor, ensemble_weights: EnsembleWeights
    ) -> tf.Tensor:
        """Attributes a linear combination of each row's ensemble logits to its tokens.

        The attribution is exact for the n-gram classifier, and is gradient times input for the network.

        Args:
            tokens: The tokens of at least one row.
            encoded: The result of `encode_tokens(tokens)`.
            logit_coefficients: The `(rows, labels)` coefficients of the combination.
            ensemble_weights: The weights of the two members.

        Returns:
            The `(tokens,)` attributions, aligned with `tokens.keys.values`.
        """
        network_weight, ngram_weight = ensemble_weights
        row_ids, entry_count = tf.range(tf.shape(logit_coefficients)[0]), tf.size(encoded.token_ids)
        attribute_batch = functools.partial(self._compute_gradient_times_input, encoded)
        network_coefficients = network_weight * logit_coefficients
        if self.model.name == ENCODER_MODEL_NAME:
            output_dtypes = [tf.int32, tf.float32, tf.float32]
            token_indices, *padded_attributions = map_slices(
                attribute_batch, [row_ids, network_coefficients], ENCODER_ATTRIBUTION_BATCH_SIZE, output_dtypes
            )
        else:
            token_indices, *padded_attributions = attribute_batch(row_ids, network_coefficients)
        embedding_attributions, feature_attributions = (
            tf.math.unsorted_segment_sum(values, token_indices, entry_count)[:-1] for values in padded_attributions
        )
        if self.ngram_classifier is None:
            return embedding_attributions

        features = build_sparse_features(encoded.ragged_feature_ids)
        contributions = self.ngram_classifier.compute_contributions(features)
        entry_coefficients = tf.gather(logit_coefficients, features.row_ids)
        entry_attributions = ngram_weight * tf.reduce_sum(contributions * entry_coefficients, axis=1)
        linear_attributions = tf.math.unsorted_segment_sum(
            entry_attributions, features.flat_indices, tf.size(feature_attributions)
        )
        feature_attributions += tf.reshape(linear_attributions, (-1, FEATURES_PER_TOKEN))
        ngram_lengths = [tf.fill([entry_count - 1], length) for length in range(1, FEATURES_PER_TOKEN)]
        polarity_lengths = self.ngram_classifier.feature_extractor(tokens).polarity_lengths
        span_lengths = tf.stack([*ngram_lengths, polarity_lengths], axis=1)
        row_starts = tf.gather(encoded.row_splits, compute_row_ids(tokens.keys))
        return embedding_attributions + _distribute_over_spans(feature_attributions, span_lengths, row_starts)

    def _compute_gradient_times_input(
        self, encoded: EncodedPosts, row_ids: tf.Tensor, logit_coefficients: tf.Tensor
    ) -> list[tf.Tensor]:
        """Returns per step of a flattened padded batch its token index, and its embedding and feature attributions."""
        inputs = encoded.build_model_inputs(row_ids, self.evidence_table)
        sources = {"vectors": self.model.get_layer("embedding")(inputs["tokens"]), "evidence": inputs["evidence"]}
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(sources)
            target = tf.reduce_sum(self.model.get_layer("reader")({**inputs, **sources}) * logit_coefficients)
        products = {name: gradient * sources[name] for name, gradient in tape.gradient(target, sources).items()}
        token_indices = tf.reshape(encoded.compute_token_indices(row_ids), [-1])
        evidence_shape = (tf.size(token_indices), FEATURES_PER_TOKEN, self.evidence_table.shape[1])
        feature_attributions = tf.reduce_sum(tf.reshape(products["evidence"], evidence_shape), axis=-1)
        return [token_indices, tf.reshape(tf.reduce_sum(products["vectors"], axis=-1), [-1]), feature_attributions]


def _distribute_over_spans(attributions: tf.Tensor, span_lengths: tf.Tensor, row_starts: tf.Tensor) -> tf.Tensor:
    """Divides each feature's attribution equally among the tokens of its span, and returns the `(tokens,)` sums.

    Args:
        attributions: `(tokens, FEATURES_PER_TOKEN)` attributions.
        span_lengths: The token count of each feature's span, which ends at the feature's token.
        row_starts: The `(tokens,)` index of the first token of each token's row, at which spans are clipped.
    """
    token_count = tf.size(row_starts)
    ends = tf.broadcast_to(tf.range(token_count)[:, None] + 1, tf.shape(span_lengths))
    starts = tf.maximum(ends - span_lengths, row_starts[:, None])
    per_token = tf.cast(attributions, tf.float64) / tf.cast(ends - starts, tf.float64)
    start_sums, end_sums = (
        tf.math.unsorted_segment_sum(per_token, boundaries, token_count + 1) for boundaries in (starts, ends)
    )
    return tf.cast(tf.cumsum(start_sums - end_sums)[:-1], tf.float32)
