"""The batches, the loss and the validation of the headline model."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, override

import keras
import numpy as np
import tensorflow as tf

from headline.config import UNLIMITED_WORD_BUDGET, HeadlineConfig
from headline.preprocessing.features import SourceFeatures
from headline.preprocessing.vocabulary import Vocabulary
from headline.training.losses import TeacherForcingBatch, build_teacher_forcing_batch, compute_losses
from pentad.data.tf_datasets import make_index_dataset, map_and_prefetch
from pentad.training.gradients import BatchShard
from pentad.training.optimizer import Optimizer
from pentad.training.trainer import DenseTrainer

# If `epochs` is not set, a small data set gets more than `DEFAULT_EPOCHS`, to reach about `MIN_TRAINING_STEPS`.
DEFAULT_EPOCHS, MAX_DEFAULT_EPOCHS, MIN_TRAINING_STEPS = 7, 40, 400
BATCHES_PER_SORTING_POOL = 20
MAX_GRADIENT_NORM = 5.0
# This fraction of the titles is trained with a word budget, which exceeds the title's length by this mean slack.
BUDGETED_FRACTION, MEAN_BUDGET_SLACK = 0.5, 2


class EncodedExamples(NamedTuple):
    """The tensors of one split.

    Attributes:
        source: The articles.
        title_keys: `(rows, steps)` keys, terminated by `END_ID` and right-padded.
        remaining_word_counts: `(rows, steps)`, the number of words in the title from each token on.
    """

    source: SourceFeatures
    title_keys: tf.Tensor
    remaining_word_counts: tf.Tensor


class HeadlineTrainer(DenseTrainer[TeacherForcingBatch]):
    """Trains all ensemble members on the same batches with teacher forcing.

    Args:
        config: The settings.
        model: The ensemble.
        vocabulary: Its vocabulary.
        train_examples: The training set.
        validation_examples: The validation set. Its per-token likelihood is the `score` that selects the best epoch.
        evaluate_generation: Takes the epoch, and returns additional metrics of generated headlines.
    """

    def __init__(
        self,
        config: HeadlineConfig,
        model: keras.Model,
        vocabulary: Vocabulary,
        train_examples: EncodedExamples,
        validation_examples: EncodedExamples,
        evaluate_generation: Callable[[int], Mapping[str, float]],
    ) -> None:
        self._config, self._vocabulary, self._train_examples = config, vocabulary, train_examples
        self._evaluate_generation, self._current_epoch = evaluate_generation, 0
        row_count = len(train_examples.title_keys)
        epoch_count = config.epochs or min(
            max(MIN_TRAINING_STEPS * config.batch_size // row_count, DEFAULT_EPOCHS), MAX_DEFAULT_EPOCHS
        )
        optimizer = Optimizer(
            model.trainable_weights,
            config.learning_rate,
            config.learning_rate_decay,
            config.weight_decay,
            ema_steps=config.averaging * epoch_count * row_count / config.batch_size,
            algorithm=config.optimizer,
        )
        self._validation_batches = self._build_batches(
            validation_examples, np.random.default_rng(0), budgeted_fraction=0
        )
        batch_spec = self._validation_batches.element_spec
        super().__init__(model, optimizer, epoch_count, batch_spec)
        self._compute_validation_loss = tf.function(
            lambda batch: compute_losses(model, batch, training=False)[0], [batch_spec], autograph=False
        )

    def build_dataset(self, epoch: int) -> tuple[tf.data.Dataset, int]:
        self._current_epoch = epoch
        rng = np.random.default_rng([self._config.seed, epoch])
        dataset = self._build_batches(self._train_examples, rng, BUDGETED_FRACTION)
        return dataset, len(dataset)

    def compute_loss(self, batch: TeacherForcingBatch, shard: BatchShard) -> list[tf.Tensor]:
        """Returns the sums over the members, so that a member's gradient does not depend on the ensemble size."""
        mean_losses = compute_losses(self.model, batch, training=True, rows=shard.rows)
        return [self._config.members * loss for loss in mean_losses]

    def apply_gradients(self, gradients: Sequence[tf.Tensor], progress: tf.Tensor) -> None:
        super().apply_gradients(tf.clip_by_global_norm(gradients, MAX_GRADIENT_NORM)[0], progress)

    def compute_validation_metrics(self) -> dict[str, float]:
        losses, token_counts = [], []
        for batch in self._validation_batches:
            losses.append(self._compute_validation_loss(batch))
            token_counts.append(tf.reduce_sum(batch.step_weights))
        likelihood = float(np.exp(-np.average(losses, weights=token_counts)))
        return {**self._evaluate_generation(self._current_epoch), "score": likelihood}

    @override
    def update_weights(self, batch: TeacherForcingBatch, progress: tf.Tensor) -> tf.Tensor:
        """Reports the mean loss of the members, instead of the sum that is optimized."""
        return super().update_weights(batch, progress) / self._config.members

    def _build_batches(
        self, examples: EncodedExamples, rng: np.random.Generator, budgeted_fraction: float
    ) -> tf.data.Dataset:
        """Assigns the rows to random pools, and sorts each pool by length to reduce padding."""
        config, row_count, batch_size = self._config, len(examples.title_keys), self._config.batch_size
        title_lengths = np.count_nonzero(examples.title_keys, axis=1)
        is_short_source = np.count_nonzero(examples.source.keys[..., 0], axis=1) < 0.6 * config.maximum_length
        pool_ids = rng.permutation(row_count) // (BATCHES_PER_SORTING_POOL * batch_size)
        order = np.lexsort((title_lengths, is_short_source, pool_ids)).astype(np.int32)
        batch_indices = np.split(order, range(batch_size, row_count, batch_size))
        rng.shuffle(batch_indices)
        slack = rng.geometric(1 / (MEAN_BUDGET_SLACK + 1), row_count) - 1
        slack = np.where(rng.random(row_count) < budgeted_fraction, slack, UNLIMITED_WORD_BUDGET).astype(np.int32)

        def build_batch(row_indices: tf.Tensor) -> TeacherForcingBatch:
            step_count = tf.reduce_max(tf.gather(title_lengths, row_indices))
            remaining_word_counts = tf.gather(examples.remaining_word_counts, row_indices)[:, :step_count]
            word_budgets = remaining_word_counts + tf.gather(slack, row_indices)[:, None]
            title_keys = tf.gather(examples.title_keys, row_indices)[:, :step_count]
            source = examples.source.select_rows(row_indices)
            return build_teacher_forcing_batch(
                config, self._vocabulary, source, title_keys, tf.minimum(word_budgets, UNLIMITED_WORD_BUDGET)
            )

        return map_and_prefetch(make_index_dataset(batch_indices), build_batch)
