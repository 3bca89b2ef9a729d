"""A linear classifier on TF-IDF character n-grams, whose logits are combined with the network's.

It learns informative words that are too rare for the network, and the two models make different errors.
"""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import tensorflow as tf

from pentad.atomic_files import atomic_path
from pentad.tensor_ops import compute_row_ids, find_true_indices
from re_bgru_2att.preprocessing.preprocessor import EncodedExamples
from re_bgru_2att.preprocessing.token_ids import (
    CHARACTER_CHANNEL,
    HEAD_DISTANCE_CHANNEL,
    MAX_DISTANCE,
    NAME_SUFFIX_LENGTH,
    PAIR_FEATURE_COUNT,
    TAIL_DISTANCE_CHANNEL,
)

NGRAMS_FILE = "ngrams.npz"
MAX_NGRAM_LENGTH = 3
CONTEXT_TOKENS = 6
MAX_NGRAMS = 200_000
MAX_WEIGHTS = 10_000_000
PAIR_FEATURE_SCALE = 0.4
_DENSE_FEATURE_COUNT = PAIR_FEATURE_COUNT + 1  # Including the bias.
_ID_BITS = 18  # Enough for every printable character; three ids and a zone fit in an int64.
_ZONE_SHIFT = MAX_NGRAM_LENGTH * _ID_BITS

# A zone is a region of the input whose features are L2-normalized separately. The last two repeat the n-grams between
# the entities, for head-first and for tail-first rows, so that directed labels can be learned.
WHOLE_ZONE, LEFT_ZONE, BETWEEN_ZONE, RIGHT_ZONE, NAMES_ZONE, HEAD_FIRST_ZONE, TAIL_FIRST_ZONE = range(7)
ZONE_WEIGHTS = (1.0, 1.0, 1.0, 1.0, 0.5, 0.5, 0.5)


class NgramClassifier(tf.Module):
    """A fitted linear classifier in TensorFlow ops.

    Args:
        keys: The ascending int64 `(ngrams,)` keys of the known n-grams.
        idf: Their `(ngrams,)` inverse document frequencies, which are stored as `rarity`.
        weights: `(features, classes)` weights: one row per key, one per pair feature, and one for the bias.
    """

    def __init__(self, keys: np.ndarray, idf: np.ndarray, weights: np.ndarray) -> None:
        self.keys, self.idf, self.weights = (tf.Variable(array, trainable=False) for array in (keys, idf, weights))

    def compute_features(self, encoded: EncodedExamples) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Returns the row indices, column indices and values of the sparse `(rows, features)` matrix of `encoded`."""
        rows, keys = compute_ngram_keys(encoded)
        ngram_count, row_count = tf.size(self.keys), tf.shape(encoded.pair_features)[0]
        columns = tf.minimum(tf.searchsorted(self.keys, keys), ngram_count - 1)
        known_indices = find_true_indices(tf.gather(self.keys, columns) == keys)
        rows, keys, columns = (tf.gather(values, known_indices) for values in (rows, keys, columns))
        zones = tf.cast(tf.bitwise.right_shift(keys, tf.constant(_ZONE_SHIFT, tf.int64)), tf.int32)
        values, segment_ids = tf.gather(self.idf, columns), rows * len(ZONE_WEIGHTS) + zones
        squared_norms = tf.math.unsorted_segment_sum(values**2, segment_ids, row_count * len(ZONE_WEIGHTS))
        values *= tf.gather(ZONE_WEIGHTS, zones) * tf.math.rsqrt(tf.gather(squared_norms, segment_ids))

        dense_features = tf.pad(encoded.pair_features * PAIR_FEATURE_SCALE, [[0, 0], [0, 1]], constant_values=1)
        dense_indices = tf.range(tf.size(dense_features))
        return (
            tf.concat([rows, dense_indices // _DENSE_FEATURE_COUNT], axis=0),
            tf.concat([columns, ngram_count + dense_indices % _DENSE_FEATURE_COUNT], axis=0),
            tf.concat([values, tf.reshape(dense_features, [-1])], axis=0),
        )

    def __call__(self, encoded: EncodedExamples) -> tf.Tensor:
        """Returns the `(rows, classes)` logits of `encoded`."""
        rows, columns, values = self.compute_features(encoded)
        shape = tf.cast([tf.shape(encoded.pair_features)[0], self.weights.shape[0]], tf.int64)
        return tf.raw_ops.SparseTensorDenseMatMul(
            a_indices=tf.stack([rows, columns], axis=1), a_values=values, a_shape=shape, b=self.weights
        )

    def save(self, path: Path) -> None:
        """Atomically writes the classifier to the `.npz` file `path`."""
        with atomic_path(path) as temporary_path:
            np.savez(temporary_path, keys=self.keys.numpy(), rarity=self.idf.numpy(), weights=self.weights.numpy())

    @classmethod
    def load(cls, path: Path) -> Self:
        """Reads the classifier that `save` wrote to `path`."""
        with np.load(path) as arrays:
            return cls(arrays["keys"], arrays["rarity"], arrays["weights"])


def compute_ngram_keys(encoded: EncodedExamples) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the row index and the int64 key of every n-gram in every zone of `encoded`, as two 1-D tensors."""
    tokens, row_ids = encoded.tokens.values, compute_row_ids(encoded.tokens)
    character_ids = tf.cast(tokens[:, CHARACTER_CHANNEL], tf.int64)
    head_distance, tail_distance = (
        tokens[:, channel] - MAX_DISTANCE for channel in (HEAD_DISTANCE_CHANNEL, TAIL_DISTANCE_CHANNEL)
    )
    first_distance, second_distance = tf.maximum(head_distance, tail_distance), tf.minimum(head_distance, tail_distance)
    remaining_tokens = tf.gather(encoded.tokens.row_limits(), row_ids) - tf.range(tf.size(row_ids))

    ngrams_by_length = [character_ids]
    for shift in range(1, MAX_NGRAM_LENGTH):
        ngrams_by_length.append(ngrams_by_length[-1] * 2**_ID_BITS + tf.pad(character_ids, [[0, shift]])[shift:])
    last_offset = tf.range(MAX_NGRAM_LENGTH)[:, None]  # From the first token of an n-gram to its last.
    is_between = (first_distance >= 0) & (second_distance + last_offset <= 0)
    zone_masks = {
        WHOLE_ZONE: True,
        LEFT_ZONE: (first_distance >= -CONTEXT_TOKENS) & (first_distance + last_offset <= 0),
        BETWEEN_ZONE: is_between,
        RIGHT_ZONE: (second_distance >= 0) & (second_distance + last_offset <= CONTEXT_TOKENS),
        HEAD_FIRST_ZONE: is_between & (head_distance > tail_distance),
        TAIL_FIRST_ZONE: is_between & (head_distance < tail_distance),
    }
    ngrams = tf.concat(ngrams_by_length, axis=0)
    rows, keys = [], []
    for zone, is_in_zone in zone_masks.items():
        indices = find_true_indices(tf.reshape((last_offset < remaining_tokens) & is_in_zone, [-1]))
        rows.append(tf.gather(row_ids, indices % tf.maximum(tf.size(row_ids), 1)))
        keys.append(tf.gather(ngrams, indices) + (zone << _ZONE_SHIFT))

    entity_prefixes = tf.constant([[0], [2**_ID_BITS]], tf.int64)
    suffix_keys = tf.reshape(tf.cast(encoded.name_suffixes, tf.int64) + entity_prefixes, [-1])
    keys.append(suffix_keys + (NAMES_ZONE << _ZONE_SHIFT))
    rows.append(tf.range(tf.size(encoded.name_suffixes)) // (2 * NAME_SUFFIX_LENGTH))
    return tf.concat(rows, axis=0), tf.concat(keys, axis=0)


def fit_ngram_classifier(
    chunks: Sequence[EncodedExamples], targets: np.ndarray, sample_weights: np.ndarray, label_count: int, seed: int
) -> NgramClassifier:
    """Selects the most frequent n-grams, and fits a linear SVM on them.

    Args:
        chunks: The training rows.
        targets: The `(rows,)` class ids of the rows of all chunks.
        sample_weights: Their `(rows,)` weights.
        label_count: The number of classes.
        seed: The solver's random seed.
    """
    from scipy import sparse
    from sklearn.svm import LinearSVC

    keys, counts = np.unique(np.concatenate([compute_ngram_keys(chunk)[1] for chunk in chunks]), return_counts=True)
    most_frequent = np.argsort(-counts, kind="stable")[: max(np.count_nonzero(counts > 1), 1)]
    selected = np.sort(most_frequent[: min(MAX_NGRAMS, MAX_WEIGHTS // label_count)])
    idf = 1 + np.log((1 + len(targets)) / (1 + np.minimum(counts[selected], len(targets))))
    feature_count = len(selected) + _DENSE_FEATURE_COUNT
    initial_weights = np.zeros((feature_count, label_count), np.float32)
    classifier = NgramClassifier(keys[selected], idf.astype(np.float32), initial_weights)

    matrices = []
    for chunk in chunks:
        rows, columns, values = (tensor.numpy() for tensor in classifier.compute_features(chunk))
        matrices.append(sparse.csr_matrix((values, (rows, columns)), (len(chunk.pair_features), feature_count)))
    # A larger training set gets a smaller C, because the SVM would otherwise fit its label noise.
    inverse_regularization = 0.3 * min(1.0, 5000 / sample_weights.sum()) ** 0.5
    svm = LinearSVC(
        C=inverse_regularization, class_weight="balanced", fit_intercept=False, tol=0.01, dual=True, random_state=seed
    )
    with warnings.catch_warnings(action="ignore"):  # A tiny data set causes warnings that users cannot act on.
        svm.fit(sparse.vstack(matrices), targets, sample_weight=sample_weights)
    weights = np.vstack([-svm.coef_, svm.coef_]) if label_count == 2 else svm.coef_
    classifier.weights.assign(weights.T.astype(np.float32))
    return classifier
