"""The relation model's batches, loss and validation."""

import dataclasses
from collections.abc import Sequence
from typing import Self

import keras
import numpy as np
import tensorflow as tf

from pentad.distillation.config import compute_fine_tuning_epochs
from pentad.metrics.classification import compute_classification_metrics
from pentad.training.gradients import BatchShard
from pentad.training.optimizer import Optimizer
from pentad.training.trainer import DenseTrainer
from re_bgru_2att.config import RelationConfig
from re_bgru_2att.data.examples import Example
from re_bgru_2att.data.labels import encode_relations
from re_bgru_2att.inference.export_module import compute_component_outputs
from re_bgru_2att.metrics import compute_bag_targets
from re_bgru_2att.modeling.ensemble import calibrate_ensemble, compute_expected_f1, get_default_ensemble_weights
from re_bgru_2att.modeling.ngram_classifier import NgramClassifier
from re_bgru_2att.modeling.vocabulary import Vocabulary
from re_bgru_2att.preprocessing.bags import assign_bag_ids
from re_bgru_2att.preprocessing.batching import Batch, build_bag_dataset, concatenate_chunks
from re_bgru_2att.preprocessing.preprocessor import EncodedExamples
from re_bgru_2att.preprocessing.token_ids import CHANNEL_COUNT, NAME_SUFFIX_LENGTH, PAIR_FEATURE_COUNT

# The default epoch count makes training process about this many rows.
DEFAULT_TRAINING_ROWS = 300_000
MIN_EPOCHS, MAX_EPOCHS = 3, 24

_INPUT_SPECS = {
    "tokens": tf.TensorSpec((None, None, CHANNEL_COUNT), tf.int32),
    "pair": tf.TensorSpec((None, PAIR_FEATURE_COUNT)),
    "names": tf.TensorSpec((None, 2, NAME_SUFFIX_LENGTH), tf.int32),
    "bag": tf.TensorSpec((None,), tf.int32),
}


@dataclasses.dataclass(frozen=True)
class EncodedSplit:
    """A preprocessed training or validation set.

    Attributes:
        encoded: The rows.
        targets: `(rows, classes)` probabilities for training, or `(rows,)` class ids for validation.
        bag_ids: `(rows,)` bag indices.
    """

    encoded: EncodedExamples
    targets: np.ndarray
    bag_ids: np.ndarray

    @classmethod
    def from_train_examples(cls, examples: Sequence[Example], encoded: EncodedExamples, labels: Sequence[str]) -> Self:
        """Returns `encoded` with the one-hot `labels` of `examples`. A bag is the rows of one pair and one label."""
        class_ids, _ = encode_relations(examples, labels)
        bag_ids = assign_bag_ids(zip((example.pair for example in examples), class_ids.tolist(), strict=True))
        return cls(encoded, np.eye(len(labels), dtype=np.float32)[class_ids], bag_ids)

    @classmethod
    def from_validation_examples(
        cls, examples: Sequence[Example], encoded: EncodedExamples, labels: Sequence[str]
    ) -> Self:
        """Returns `encoded` with the indices in `labels` of `examples`. As in inference, a bag is one pair's rows."""
        class_ids, _ = encode_relations(examples, labels)
        return cls(encoded, class_ids, assign_bag_ids(example.pair for example in examples))

    @classmethod
    def from_splits(cls, splits: Sequence[Self]) -> Self:
        """Concatenates `splits`. Bags of different splits stay separate."""
        bag_ids = assign_bag_ids(
            (index, bag_id) for index, split in enumerate(splits) for bag_id in split.bag_ids.tolist()
        )
        encoded = concatenate_chunks([split.encoded for split in splits])
        return cls(encoded, np.concatenate([split.targets for split in splits]), bag_ids)


class RelationTrainer(DenseTrainer[Batch]):
    """Trains the network on batches of bags.

    Args:
        config: The settings.
        vocabulary: The characters and labels. Validation replaces it with a copy that has fitted ensemble weights.
        model: The network.
        ngram_classifier: The fitted n-gram classifier, or None.
        train_split: The training set.
        validation_split: The validation set.

    Attributes:
        rows_per_epoch: The number of rows in one epoch, after large bags are subsampled.
    """

    def __init__(
        self,
        config: RelationConfig,
        vocabulary: Vocabulary,
        model: keras.Model,
        ngram_classifier: NgramClassifier | None,
        train_split: EncodedSplit,
        validation_split: EncodedSplit,
    ) -> None:
        self.config, self.vocabulary, self.ngram_classifier = config, vocabulary, ngram_classifier
        self.train_split, self.validation_split = train_split, validation_split
        bag_sizes = np.bincount(train_split.bag_ids)
        self.rows_per_epoch = int(np.minimum(bag_sizes, config.sentences_per_bag).sum())
        epoch_count = config.epochs or self._compute_default_epoch_count()
        step_count = epoch_count * len(bag_sizes) / config.bags_per_batch
        optimizer = Optimizer(
            model.trainable_weights,
            config.learning_rate,
            config.learning_rate_decay,
            config.weight_decay,
            ema_steps=config.averaging * step_count,
        )
        batch_spec = (_INPUT_SPECS, tf.TensorSpec((None, len(vocabulary.labels))))
        super().__init__(model, optimizer, epoch_count, batch_spec)
        self._compute_outputs = tf.function(
            lambda encoded, bag_ids: compute_component_outputs(
                model, ngram_classifier, encoded, bag_ids, config.maximum_length
            ),
            autograph=False,
        )

    def build_dataset(self, epoch: int) -> tuple[tf.data.Dataset, int]:
        split = self.train_split
        return build_bag_dataset(split.encoded, split.bag_ids, split.targets, self.config, epoch)

    def get_split_indices(self, batch: Batch) -> tf.Tensor:
        """Returns the bag boundaries of `batch`, because sentence attention needs a whole bag on one device."""
        bag_ids = batch[0]["bag"]
        return tf.searchsorted(bag_ids, tf.range(bag_ids[-1] + 2))

    def compute_loss(self, batch: Batch, shard: BatchShard) -> list[tf.Tensor]:
        """Returns the contribution of `shard` to the mean loss per bag of `batch`, including the L2 penalty."""
        inputs, targets = batch
        shard_inputs = shard.slice_batch(inputs)
        shard_inputs["bag"] -= shard_inputs["bag"][0]
        outputs = self.model(shard_inputs, training=True)
        total_loss = self._sum_cross_entropy(outputs, shard_inputs["bag"], shard.slice_batch(targets))
        loss = total_loss / tf.cast(inputs["bag"][-1] + 1, tf.float32)
        if self.config.l2:
            penalties = [tf.nn.l2_loss(weight) for weight in self.optimizer.weights]
            loss += shard.fraction * self.config.l2 * tf.add_n(penalties)
        return [loss]

    def compute_validation_metrics(self) -> dict[str, float]:
        """Returns `micro_f1`, `bag_micro_f1` and `score`, and refits the ensemble weights in `vocabulary`."""
        split, no_relation_mask = self.validation_split, self.vocabulary.no_relation_mask
        tensors = self._compute_outputs(split.encoded, tf.constant(split.bag_ids))
        outputs = {name: tensor.numpy() for name, tensor in tensors.items()}
        no_relation_id = int(no_relation_mask.argmax()) if no_relation_mask.any() else None
        first_rows = np.unique(split.bag_ids, return_index=True)[1]
        bag_targets = compute_bag_targets(split.targets, split.bag_ids, no_relation_id)
        weights_by_prefix, metrics, expected_f1_scores = {}, {}, []
        for prefix, y_true, rows in (("", split.targets, slice(None)), ("bag_", bag_targets, first_rows)):
            network_logits, ngram_logits = outputs[f"{prefix}logits"][rows], outputs[f"{prefix}ngram_logits"][rows]
            if self.config.calibrate:
                weights = calibrate_ensemble(network_logits, ngram_logits, y_true, no_relation_mask)
            else:
                weights = get_default_ensemble_weights(self.config.ngrams)
            logits = weights.combine_logits(network_logits, ngram_logits, no_relation_mask)
            y_pred = logits.argmax(axis=1)
            level_metrics = compute_classification_metrics(y_true, y_pred, self.vocabulary.labels, no_relation_id)
            weights_by_prefix[prefix], metrics[f"{prefix}micro_f1"] = weights, level_metrics["micro_f1"]
            expected_f1_scores.append(compute_expected_f1(logits, y_true, no_relation_mask))
        self.vocabulary = dataclasses.replace(
            self.vocabulary, row_ensemble_weights=weights_by_prefix[""], bag_ensemble_weights=weights_by_prefix["bag_"]
        )
        # F1 on a few hundred rows varies by several points between epochs. Expected F1 has less variance, but it
        # rewards overconfidence unless the probabilities are calibrated.
        scores = expected_f1_scores if self.config.calibrate else list(metrics.values())
        return {**metrics, "score": float(np.mean(scores))}

    def _compute_default_epoch_count(self) -> int:
        if self.config.encoder:
            token_count, row_count = len(self.train_split.encoded.tokens.values), len(self.train_split.bag_ids)
            return compute_fine_tuning_epochs(token_count * self.rows_per_epoch // row_count)
        return min(max(DEFAULT_TRAINING_ROWS // self.rows_per_epoch, MIN_EPOCHS), MAX_EPOCHS)

    def _sum_cross_entropy(self, outputs: dict[str, tf.Tensor], bag_ids: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        """Sums a bag-level and a sentence-level loss, so that the model is accurate at both levels."""
        config, label_count = self.config, len(self.vocabulary.labels)
        smoothed_targets = targets * (1 - config.label_smoothing) + config.label_smoothing / label_count
        bag_sizes = tf.gather(tf.math.segment_sum(tf.ones_like(bag_ids, tf.float32), bag_ids), bag_ids)
        loss_weights = {
            "bag_logits": (1 - config.sentence_loss) / bag_sizes,
            "logits": config.sentence_loss * tf.math.rsqrt(bag_sizes),
        }
        losses = [
            weight * tf.nn.softmax_cross_entropy_with_logits(smoothed_targets, outputs[name])
            for name, weight in loss_weights.items()
        ]
        return tf.reduce_sum(losses)
