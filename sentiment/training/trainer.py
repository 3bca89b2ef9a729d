"""The batching, loss and validation of the sentiment network."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy.special import log_softmax

from pentad.data.tf_datasets import make_index_dataset, map_and_prefetch
from pentad.distillation.config import compute_fine_tuning_epochs
from pentad.metrics.calibration import fit_ensemble_weights
from pentad.metrics.classification import compute_classification_metrics
from pentad.training.gradients import BatchShard
from pentad.training.optimizer import Optimizer
from pentad.training.trainer import DenseTrainer
from sentiment.config import SentimentConfig
from sentiment.model import build_subclass_model, get_embedding_matrix
from sentiment.modeling.ensemble import MAX_BATCH_TOKENS, EncodedPosts, Ensemble, EnsembleWeights

# Unless `epochs` is set, training processes about this many tokens. Soft targets tolerate more epochs.
DEFAULT_TRAINING_TOKENS, DISTILLATION_TRAINING_TOKENS = 5_000_000, 10_000_000
MIN_DEFAULT_EPOCHS, MAX_DEFAULT_EPOCHS = 2, 12
# The standard deviation of the noise on the log lengths by which rows are sorted into batches. With few batches, each
# must be a representative sample of the data, so the noise is then large enough to shuffle the rows.
BUCKETING_NOISE_STD, SHUFFLING_NOISE_STD = 0.1, 10
BUCKETING_THRESHOLD_BATCHES = 50
# These suit most data sets, and are the prior when the weights are fitted.
DEFAULT_ENSEMBLE_WEIGHTS = (0.65, 0.5)

# The network's inputs, and the `(batch, labels)` target probabilities.
type Batch = tuple[dict[str, tf.Tensor], tf.Tensor]


class TrainingData(NamedTuple):
    """The encoded training set.

    Attributes:
        encoded: The posts, whose feature ids index `evidence_table`.
        targets: The `(rows, labels)` or `(rows, subclasses)` target probabilities.
        evidence_table: The `(features, labels)` out-of-fold evidence.
        has_pseudo_labels: Whether any of `targets` are from a teacher.
    """

    encoded: EncodedPosts
    targets: np.ndarray
    evidence_table: tf.Tensor
    has_pseudo_labels: bool


class ValidationData(NamedTuple):
    """The `encoded` validation posts and their `(rows,)` class ids `y_true`."""

    encoded: EncodedPosts
    y_true: np.ndarray


class SentimentTrainer(DenseTrainer[Batch]):
    """Trains the network of an ensemble with cross-entropy.

    Args:
        config: The model's settings.
        ensemble: The untrained network and the fitted n-gram classifier.
        training_data: The training set.
        validation_data: The validation set.

    Attributes:
        ensemble_weights: The weights of the two members' logits, as of the last validation.
    """

    def __init__(
        self, config: SentimentConfig, ensemble: Ensemble, training_data: TrainingData, validation_data: ValidationData
    ) -> None:
        self.config, self.ensemble = config, ensemble
        self.ensemble_weights: EnsembleWeights = DEFAULT_ENSEMBLE_WEIGHTS if config.ngrams else (1.0, 0.0)
        self._training_data, self._validation_data = training_data, validation_data
        self._row_lengths = training_data.encoded.row_lengths.numpy()
        model, token_count = ensemble.model, max(int(self._row_lengths.sum()), 1)
        if training_data.targets.shape[1] > model.output.shape[-1]:
            model = build_subclass_model(model)
        epoch_count = config.epochs or _compute_default_epochs(config, token_count, training_data.has_pseudo_labels)
        optimizer = Optimizer(
            model.trainable_weights,
            config.learning_rate,
            config.learning_rate_decay,
            config.weight_decay,
            ema_steps=config.averaging * epoch_count * len(self._row_lengths) / config.batch_size,
            scaled_update=None if config.encoder else (get_embedding_matrix(model), config.vector_learning_share),
        )
        input_specs = {name: tf.TensorSpec(tensor.shape, tensor.dtype) for name, tensor in model.input.items()}
        super().__init__(model, optimizer, epoch_count, (input_specs, tf.TensorSpec(model.output.shape)))
        self._compute_member_logits = tf.function(ensemble.compute_member_logits, autograph=False)

    def build_dataset(self, epoch: int) -> tuple[tf.data.Dataset, int]:
        """Returns the batches of `epoch` and their count."""
        rng = np.random.default_rng([self.config.seed, epoch])
        batches = bucket_rows(self._row_lengths, self.config.batch_size, rng)
        encoded, targets, evidence_table, _ = self._training_data

        def build_batch(row_ids: tf.Tensor) -> Batch:
            return encoded.build_model_inputs(row_ids, evidence_table), tf.gather(targets, row_ids)

        return map_and_prefetch(make_index_dataset(batches), build_batch), len(batches)

    def compute_loss(self, batch: Batch, shard: BatchShard) -> list[tf.Tensor]:
        """Returns the contribution of `shard` to the mean cross-entropy of `batch`."""
        inputs, targets = shard.slice_batch(batch)
        logits = self.model(inputs, training=True)
        return [shard.fraction * tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(targets, logits))]

    def compute_validation_metrics(self) -> dict[str, float]:
        """Returns `accuracy`, `macro_f1` and `score`. With `config.calibrate`, it first refits `ensemble_weights`."""
        encoded, y_true = self._validation_data
        member_logits = self._compute_member_logits(encoded).numpy()
        if self.config.calibrate:
            self.ensemble_weights = self._fit_ensemble_weights(member_logits, y_true)
        log_probabilities = log_softmax(member_logits @ self.ensemble_weights, axis=1)
        class_names = list(map(str, range(member_logits.shape[1])))
        metrics = compute_classification_metrics(y_true, log_probabilities.argmax(axis=1), class_names)
        # Accuracy on a few hundred rows is noisy across epochs. The likelihood of the true labels is a more stable
        # selection criterion, but only if the probabilities are calibrated.
        likelihood = float(np.exp(log_probabilities[np.arange(len(y_true)), y_true].mean()))
        score = likelihood if self.config.calibrate else metrics["accuracy"]
        return {"accuracy": metrics["accuracy"], "macro_f1": metrics["macro_f1"], "score": score}

    def _fit_ensemble_weights(self, member_logits: np.ndarray, y_true: np.ndarray) -> EnsembleWeights:
        """Fits both weights or, with `config.ngram_share`, only their sum."""
        share = self.config.ngram_share
        if share is None or not self.config.ngrams:
            prior_weights = np.array(DEFAULT_ENSEMBLE_WEIGHTS if self.config.ngrams else (1.0, 1.0))
            return fit_ensemble_weights(member_logits, y_true, prior_weights)
        combined_logits = member_logits @ np.array([[1 - share, 0], [share, 0]])
        total_weight, _ = fit_ensemble_weights(combined_logits, y_true, np.ones(2))
        return total_weight * (1 - share), total_weight * share


def bucket_rows(row_lengths: np.ndarray, batch_size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Returns shuffled batches of up to `batch_size` indices of similar `row_lengths`, within `MAX_BATCH_TOKENS`."""
    use_bucketing = len(row_lengths) > BUCKETING_THRESHOLD_BATCHES * batch_size
    noise = rng.normal(0, BUCKETING_NOISE_STD if use_bucketing else SHUFFLING_NOISE_STD, len(row_lengths))
    remaining_rows = np.argsort(-np.log1p(row_lengths) + noise).astype(np.int32)
    batches = []
    while len(remaining_rows):
        max_lengths = np.maximum.accumulate(row_lengths[remaining_rows[:batch_size]])
        padded_sizes = max_lengths * np.arange(1, len(max_lengths) + 1)
        row_count = max(np.count_nonzero(padded_sizes <= MAX_BATCH_TOKENS), 1)
        batches.append(remaining_rows[:row_count])
        remaining_rows = remaining_rows[row_count:]
    rng.shuffle(batches)
    return batches


def _compute_default_epochs(config: SentimentConfig, tokens_per_epoch: int, has_pseudo_labels: bool) -> int:
    if config.encoder:
        return compute_fine_tuning_epochs(tokens_per_epoch)
    total_tokens = DISTILLATION_TRAINING_TOKENS if has_pseudo_labels else DEFAULT_TRAINING_TOKENS
    return min(max(total_tokens // tokens_per_epoch, MIN_DEFAULT_EPOCHS), MAX_DEFAULT_EPOCHS)
