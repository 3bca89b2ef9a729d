"""The n-gram statistics: naive Bayes evidence as an input of the network, and a linear classifier (NB-LR).

They capture rare but informative words, which occur too few times for the network to learn them. The evidence of a
feature is its smoothed log-likelihood ratio for each label, centred over the labels.
"""

import dataclasses
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from pentad.atomic_files import atomic_path
from pentad.tensor_ops import compute_row_ids, find_true_indices
from sentiment.preprocessing.hashing import build_hash_table
from sentiment.preprocessing.input_format import FEATURES_PER_TOKEN
from sentiment.preprocessing.lexicon_features import FeatureExtractor
from sentiment.preprocessing.tokenizer import Tokens

NGRAMS_FILE = "ngrams.npz"
MAX_WEIGHT_COUNT = 3_000_000
FOLD_COUNT = 10
MIN_DOCUMENT_FREQUENCY = 2
EVIDENCE_SMOOTHING = 3.0
EVIDENCE_SCALE = 2.0
# The scale of unigram, bigram, trigram and polarity features in the linear model; a larger scale weakens the
# regularization. Long n-grams are partly redundant with short ones.
FEATURE_TYPE_SCALES = (1.5, 1.0, 0.7, 2.0)
POLARITY_COUNT_EXPONENT = 0.5
REGULARIZATION_STRENGTH = 10
FINE_TUNING_REGULARIZATION = 1.0
MIN_SAMPLE_WEIGHT = 0.01
# A text's feature values are scaled by `sqrt(REFERENCE_FEATURE_COUNT / (feature_count + FEATURE_COUNT_SMOOTHING))`.
REFERENCE_FEATURE_COUNT = 100
FEATURE_COUNT_SMOOTHING = 10


class SparseFeatures(NamedTuple):
    """A sparse document-feature matrix, with one entry per occurrence of a known feature. Duplicates are summed.

    Attributes:
        flat_indices: The `(entries,)` index of each occurrence in the flattened `(tokens, FEATURES_PER_TOKEN)` ids.
        row_ids: The `(entries,)` row indices.
        feature_ids: The `(entries,)` column indices.
        values: The `(entries,)` values.
    """

    flat_indices: tf.Tensor
    row_ids: tf.Tensor
    feature_ids: tf.Tensor
    values: tf.Tensor


def build_sparse_features(feature_ids: tf.RaggedTensor) -> SparseFeatures:
    """Returns the matrix of the `(rows, None, FEATURES_PER_TOKEN)` `feature_ids`, in which 0 is an unknown feature."""
    flat_ids = tf.reshape(feature_ids.values, [-1])
    flat_indices = find_true_indices(flat_ids > 0)
    row_ids = tf.gather(compute_row_ids(feature_ids), flat_indices // FEATURES_PER_TOKEN)
    known_ids = tf.gather(flat_ids, flat_indices)
    pair_keys = tf.cast(row_ids, tf.int64) * 2**32 + tf.cast(known_ids, tf.int64)
    _, pair_ids, pair_counts = tf.unique_with_counts(pair_keys)
    term_counts = tf.cast(tf.gather(pair_counts, pair_ids), tf.float32)
    # The values of an n-gram sum to 1 in each text. A polarity represents many words, so its sum grows sublinearly.
    is_polarity = flat_indices % FEATURES_PER_TOKEN == FEATURES_PER_TOKEN - 1
    values = tf.where(is_polarity, term_counts**-POLARITY_COUNT_EXPONENT, 1 / term_counts)
    # A longer text carries more information, but less than proportionally.
    feature_counts = tf.math.unsorted_segment_sum(values, row_ids, feature_ids.nrows())
    row_scales = tf.sqrt(REFERENCE_FEATURE_COUNT / (feature_counts + FEATURE_COUNT_SMOOTHING))
    return SparseFeatures(flat_indices, row_ids, known_ids, values * tf.gather(row_scales, row_ids))


@dataclasses.dataclass(frozen=True)
class NgramParameters:
    """The fitted n-gram model. The field names are the stored keys of `ngrams.npz`.

    Attributes:
        keys: The `(features,)` hash keys. `keys[i]` has the feature id `i + 1`, and id 0 is for unknown features.
        evidence: The `(features + 1, labels)` naive Bayes evidence by feature id; zero for id 0. A fine-tuned model
            keeps the evidence, and its labels, of its base model.
        weights: The `(features + 1, labels)` weights of the linear model by feature id; zero for id 0.
        bias: The `(labels,)` intercepts.
    """

    keys: np.ndarray
    evidence: np.ndarray
    weights: np.ndarray
    bias: np.ndarray

    @classmethod
    def load(cls, path: Path) -> "NgramParameters":
        """Reads the `.npz` file `path`."""
        with np.load(path) as arrays:
            return cls(**arrays)

    def map_classes(self, matrix: np.ndarray) -> "NgramParameters":
        """Returns the model whose logits are this one's times the `(labels, new_labels)` `matrix`."""
        # A binary model has one logit and one of zero, so centring keeps a class that is added or dropped neutral.
        weights, bias = ((values - values.mean(-1, keepdims=True)) @ matrix for values in (self.weights, self.bias))
        return dataclasses.replace(self, weights=weights, bias=bias)

    def save(self, path: Path) -> None:
        """Atomically writes the arrays to the `.npz` file `path`."""
        with atomic_path(path) as temporary_path:
            np.savez(temporary_path, **dataclasses.asdict(self))


class NgramClassifier(tf.Module):
    """The linear model with `parameters` in TensorFlow ops, on the features of `feature_extractor`."""

    def __init__(self, parameters: NgramParameters, feature_extractor: FeatureExtractor) -> None:
        self.feature_extractor, self.feature_id_table = feature_extractor, _build_feature_id_table(parameters.keys)
        self.evidence, self.weights, self.bias = (
            tf.Variable(array, trainable=False) for array in (parameters.evidence, parameters.weights, parameters.bias)
        )

    def lookup_feature_ids(self, tokens: Tokens) -> tf.Tensor:
        """Returns the `(tokens, FEATURES_PER_TOKEN)` feature ids of `tokens`."""
        return self.feature_id_table.lookup(self.feature_extractor(tokens).keys)

    def compute_contributions(self, features: SparseFeatures) -> tf.Tensor:
        """Returns the `(entries, labels)` contribution of each entry of `features` to its row's logits."""
        return tf.gather(self.weights, features.feature_ids) * features.values[:, None]

    def compute_logits(self, feature_ids: tf.RaggedTensor) -> tf.Tensor:
        """Returns the `(rows, labels)` logits of the `(rows, None, FEATURES_PER_TOKEN)` `feature_ids`."""
        features = build_sparse_features(feature_ids)
        contributions = self.compute_contributions(features)
        return tf.math.unsorted_segment_sum(contributions, features.row_ids, feature_ids.nrows()) + self.bias


class NgramTrainingSet:
    """The document-feature matrix of the training posts, from which the n-gram model is estimated.

    Args:
        tokens: The tokens of the posts.
        feature_extractor: Computes their features.
        targets: The `(rows, labels)` target probabilities.
        base_keys: The keys of a model to fine-tune, which keep their feature ids; or None.
        evidence_targets: The `(rows, classes)` probabilities of finer classes for the evidence, or None for `targets`.

    Attributes:
        keys: The `(features,)` hash keys: `base_keys`, and those of the most frequent other features.
        matrix: The sparse `(rows, features + 1)` feature values, by feature id.
    """

    def __init__(
        self,
        tokens: Tokens,
        feature_extractor: FeatureExtractor,
        targets: np.ndarray,
        base_keys: np.ndarray | None = None,
        evidence_targets: np.ndarray | None = None,
    ) -> None:
        from scipy import sparse

        self.targets, self._evidence_targets = targets, targets if evidence_targets is None else evidence_targets
        row_count, self.label_count = targets.shape
        feature_keys = feature_extractor(tokens).keys.numpy()
        unique_keys, first_indices, unique_ids = np.unique(feature_keys, return_index=True, return_inverse=True)
        row_ids = np.repeat(compute_row_ids(tokens.keys).numpy(), FEATURES_PER_TOKEN)
        presence = sparse.csr_matrix(
            (np.ones(len(row_ids), bool), (row_ids, unique_ids.ravel())), (row_count, len(unique_keys))
        )
        base_keys = np.zeros(0, np.int64) if base_keys is None else base_keys
        document_frequencies = presence.getnnz(axis=0) * ((unique_keys != 0) & ~np.isin(unique_keys, base_keys))
        frequent_count = np.count_nonzero(document_frequencies >= MIN_DOCUMENT_FREQUENCY)
        feature_count = min(frequent_count, MAX_WEIGHT_COUNT // self.label_count)
        kept_indices = np.argsort(-document_frequencies, kind="stable")[:feature_count]
        self.keys = np.concatenate([base_keys, unique_keys[kept_indices]])
        self._feature_scales = np.take(FEATURE_TYPE_SCALES, first_indices[kept_indices] % FEATURES_PER_TOKEN)
        feature_ids = _build_feature_id_table(self.keys).lookup(tf.constant(feature_keys))
        features = build_sparse_features(tokens.keys.with_values(feature_ids))
        self.matrix = sparse.csr_matrix(
            (features.values, (features.row_ids, features.feature_ids)), (row_count, len(self.keys) + 1)
        )

    def compute_out_of_fold_evidence(self, fold_ids: np.ndarray) -> np.ndarray:
        """Returns `(FOLD_COUNT, features + 1, labels)` evidence: for each fold, that of the rows in all other folds.

        `fold_ids` has the fold of each row. Evidence that included a post's own label would leak it, and the network
        would learn to rely on the evidence too much.
        """
        total_counts = self._count_features(self._evidence_targets)
        fold_counts = (self._count_features(self._evidence_targets, fold_ids == fold) for fold in range(FOLD_COUNT))
        return np.stack([_compute_evidence(total_counts - counts) for counts in fold_counts])

    def fit_parameters(self, seed: int) -> NgramParameters:
        """Fits NB-LR, one-vs-rest logistic regression on features scaled by their log-count ratios, with `seed`."""
        from scipy import sparse
        from sklearn.linear_model import LogisticRegression

        counts = self._count_features(self.targets)
        class_counts = counts[1:] + 1
        rest_counts = counts[1:].sum(axis=1, keepdims=True) - counts[1:] + 1
        log_ratios = np.log(class_counts / class_counts.sum(axis=0) * rest_counts.sum(axis=0) / rest_counts)
        scales = log_ratios * self._feature_scales[:, None]
        weights, bias = np.zeros_like(counts), np.zeros(self.label_count, np.float32)
        classifier = LogisticRegression(
            alpha=REGULARIZATION_STRENGTH, solver="liblinear", dual=True, tol=0.01, random_state=seed
        )
        class_ids = range(self.label_count) if self.label_count > 2 else [0]  # A binary task needs only one logit.
        for class_id in class_ids if len(self.keys) else ():
            # A post with a soft target is both a negative and a positive sample, weighted by its probabilities.
            sample_weights = np.column_stack([1 - self.targets[:, class_id], self.targets[:, class_id]])
            row_ids, binary_targets = np.nonzero(sample_weights > MIN_SAMPLE_WEIGHT)
            scaled_matrix = self.matrix[row_ids, 1:] @ sparse.diags(scales[:, class_id])
            with warnings.catch_warnings(action="ignore"):  # A tiny data set causes warnings that users cannot act on.
                classifier.fit(scaled_matrix, binary_targets, sample_weights[row_ids, binary_targets])
            weights[1:, class_id] = classifier.coef_[0] * scales[:, class_id]
            bias[class_id] = classifier.intercept_[0]
        return NgramParameters(
            self.keys, _compute_evidence(self._count_features(self._evidence_targets)), weights, bias
        )

    def fine_tune_parameters(self, base: NgramParameters) -> NgramParameters:
        """Fits softmax regression with an L2 penalty on the distance from the weights of `base`, whose keys it has."""
        from scipy.optimize import minimize
        from scipy.special import log_softmax

        weights, evidence = (
            np.pad(values, [(0, len(self.keys) - len(base.keys)), (0, 0)]) for values in (base.weights, base.evidence)
        )
        feature_ids = np.flatnonzero(self.matrix.getnnz(axis=0))
        matrix, base_logits = self.matrix[:, feature_ids], self.matrix @ weights + base.bias

        def compute_loss_and_gradient(flat_changes: np.ndarray) -> tuple[float, np.ndarray]:
            changes = flat_changes.reshape(-1, self.label_count)  # The last row is the change of the bias.
            log_probabilities = log_softmax(base_logits + matrix @ changes[:-1] + changes[-1], axis=1)
            errors = np.exp(log_probabilities) - self.targets
            gradient = np.vstack([matrix.T @ errors, errors.sum(axis=0)]) + FINE_TUNING_REGULARIZATION * changes
            penalty = FINE_TUNING_REGULARIZATION / 2 * flat_changes @ flat_changes
            return penalty - np.sum(self.targets * log_probabilities), gradient.ravel()

        initial_changes = np.zeros((len(feature_ids) + 1) * self.label_count)
        result = minimize(compute_loss_and_gradient, initial_changes, jac=True, method="L-BFGS-B", tol=1e-5)
        changes = result.x.reshape(-1, self.label_count).astype(np.float32)
        weights[feature_ids] += changes[:-1]
        return NgramParameters(self.keys, evidence, weights, base.bias + changes[-1])

    def _count_features(self, targets: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Returns the `(features + 1, labels)` document frequencies in `rows`, weighted by `targets`."""
        return self.matrix[rows].sign().T @ targets[rows]


def _build_feature_id_table(keys: np.ndarray) -> tf.lookup.StaticHashTable:
    return build_hash_table(keys, np.arange(1, len(keys) + 1, dtype=np.int32), 0)


def _compute_evidence(counts: np.ndarray) -> np.ndarray:
    """Returns the evidence for `(features, labels)` `counts`. Smoothing shrinks that of a rare feature towards 0."""
    label_priors = (counts.sum(axis=0) + 1) / (counts.sum() + counts.shape[1])
    log_ratios = np.log1p(counts / (label_priors * EVIDENCE_SMOOTHING * counts.shape[1]))
    return (EVIDENCE_SCALE * (log_ratios - log_ratios.mean(axis=1, keepdims=True))).astype(np.float32)
