"""The tagger's batches, loss and validation metrics."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from pentad.data.tf_datasets import map_and_prefetch
from pentad.tensor_ops import compute_row_ids, decode_code_points, find_true_indices, to_string_tensor
from pentad.training.gradients import BatchShard
from pentad.training.optimizer import Optimizer
from pentad.training.trainer import DenseTrainer
from re_bgru_2att.ner.augmentation import augment_sentences
from re_bgru_2att.ner.conll import TaggedSentence
from re_bgru_2att.ner.gazetteer import Gazetteer
from re_bgru_2att.ner.metrics import compute_ner_metrics
from re_bgru_2att.ner.tag_ids import BEGIN, END, MIDDLE, OUTSIDE, PADDING_ID, SEPARATOR_LENGTH, SINGLE, TAG_COUNT
from re_bgru_2att.ner.tagger import NameTagger

# The probability that a name in a partially annotated sentence has no span.
MISSING_ANNOTATION_RATE = 0.5
LEARNING_RATE_DECAY, WEIGHT_DECAY = 0.9, 0.05
# The window of the weights' moving average, as a fraction of all training steps.
EMA_FRACTION = 0.1

# The `(time,)` character ids, target tags and missing annotation rates of a slice of the packed sentences.
type TaggerBatch = tuple[tf.Tensor, tf.Tensor, tf.Tensor]


class TrainingSchedule(NamedTuple):
    """The length, learning rate and batch size of a tagger's training.

    Attributes:
        epoch_count: The number of epochs, or None to derive it from `total_characters`.
        total_characters: The approximate number of characters to train on, over all epochs.
        epoch_range: The minimum and the maximum of a derived epoch count.
        learning_rate: The peak learning rate.
        batch_length: The approximate number of time steps in a batch.
    """

    epoch_count: int | None
    total_characters: int = 16_000_000
    epoch_range: tuple[int, int] = (2, 20)
    learning_rate: float = 0.01
    batch_length: int = 2048


class TaggerTrainer(DenseTrainer[TaggerBatch]):
    """Trains a tagger on completely and partially annotated sentences.

    Args:
        schedule: The length, learning rate and batch size.
        seed: The seed of each epoch's augmentation and order.
        tagger: The tagger to train.
        gazetteer: The source of words and names for augmentation.
        training_sentences: The training set.
        validation_sentences: The validation set.

    Attributes:
        find_names: The traced `tagger.find_names`.
    """

    def __init__(
        self,
        schedule: TrainingSchedule,
        seed: int,
        tagger: NameTagger,
        gazetteer: Gazetteer,
        training_sentences: Sequence[TaggedSentence],
        validation_sentences: Sequence[TaggedSentence],
    ) -> None:
        self._seed, self._batch_length = seed, schedule.batch_length
        self._preprocessor, self._gazetteer = tagger.preprocessor, gazetteer
        self._training_sentences, self._validation_sentences = training_sentences, validation_sentences
        epoch_length = sum(len(sentence.text) + SEPARATOR_LENGTH for sentence in training_sentences)
        default_epoch_count = int(np.clip(schedule.total_characters // epoch_length, *schedule.epoch_range))
        epoch_count = schedule.epoch_count or default_epoch_count
        step_count = epoch_count * epoch_length / schedule.batch_length
        optimizer = Optimizer(
            tagger.model.trainable_weights,
            schedule.learning_rate,
            LEARNING_RATE_DECAY,
            WEIGHT_DECAY,
            ema_steps=EMA_FRACTION * step_count,
        )
        batch_spec = tuple(tf.TensorSpec((None,), dtype) for dtype in (tf.int32, tf.int32, tf.float32))
        super().__init__(tagger.model, optimizer, epoch_count, batch_spec)
        self.find_names = tf.function(tagger.find_names, [tf.TensorSpec((None,), tf.string)], autograph=False)

    def build_dataset(self, epoch: int) -> tuple[tf.data.Dataset, int]:
        rng = np.random.default_rng([self._seed, epoch])
        sentences = augment_sentences(self._training_sentences, self._gazetteer, rng)
        code_points = decode_code_points(to_string_tensor([sentence.text for sentence in sentences]))
        character_ids, packed_indices = (tensor.numpy() for tensor in self._preprocessor.pack_sentences(code_points))
        packed_length = len(character_ids)
        sentence_starts = code_points.row_starts().numpy() + SEPARATOR_LENGTH * np.arange(len(sentences))
        spans = [
            (sentence_start + start, sentence_start + end)
            for sentence_start, sentence in zip(sentence_starts, sentences, strict=True)
            for start, end in sentence.spans
        ]
        target_tags = encode_tags(np.reshape(spans, (-1, 2)), packed_length)
        sentence_rates = np.array([0 if sentence.is_complete else MISSING_ANNOTATION_RATE for sentence in sentences])
        missing_rates = np.zeros(packed_length, np.float32)
        missing_rates[packed_indices] = sentence_rates[compute_row_ids(code_points)]

        boundaries = _compute_batch_boundaries(sentence_starts, packed_length, self._batch_length)
        sequences = [tf.constant(sequence) for sequence in (character_ids, target_tags, missing_rates)]
        batch_ranges = tf.data.Dataset.from_tensor_slices((boundaries[:-1], boundaries[1:]))
        dataset = map_and_prefetch(batch_ranges, lambda start, end: tuple(tensor[start:end] for tensor in sequences))
        return dataset, len(boundaries) - 1

    def get_split_indices(self, batch: TaggerBatch) -> tf.Tensor:
        """Returns 0, the start of each later sentence in `batch`, and its length."""
        character_ids = batch[0]
        previous_ids = tf.pad(character_ids, [[1, 0]], constant_values=PADDING_ID)[:-1]
        sentence_starts = find_true_indices((character_ids != PADDING_ID) & (previous_ids == PADDING_ID))
        return tf.concat([[0], sentence_starts[1:], tf.shape(character_ids)], 0)

    def compute_loss(self, batch: TaggerBatch, shard: BatchShard) -> list[tf.Tensor]:
        character_ids, target_tags, missing_rates = shard.slice_batch(batch)
        logits = self.model(self._preprocessor.build_inputs(character_ids), training=True)[0]
        losses = compute_tag_losses(logits, target_tags, missing_rates)
        return [tf.reduce_sum(tf.where(character_ids != PADDING_ID, losses, 0)) / self._batch_length]

    def compute_validation_metrics(self) -> dict[str, float]:
        metrics = compute_ner_metrics(self._validation_sentences, self.find_names)
        # F1 on partial annotation would favour an epoch that misses the unannotated names. With a constant score, the
        # training loop keeps the last epoch.
        score = metrics["f1"] if self._validation_sentences[0].is_complete else 0.0
        return {"precision": metrics["precision"], "recall": metrics["recall"], "score": score}


def compute_tag_losses(logits: tf.Tensor, target_tags: tf.Tensor, missing_rates: tf.Tensor) -> tf.Tensor:
    """Returns the `(time,)` negative log-likelihoods of an annotation in which `OUTSIDE` may be an unannotated name.

    Args:
        logits: `(time, TAG_COUNT)` logits.
        target_tags: The `(time,)` annotated tags.
        missing_rates: `(time,)`: the probability that a name is not annotated.
    """
    # `(time, TAG_COUNT)`: the probability of the annotated tag, given each true tag.
    annotation_likelihoods = tf.maximum(
        tf.one_hot(target_tags, TAG_COUNT), tf.where(target_tags == OUTSIDE, missing_rates, 0)[:, None]
    )
    return -tf.math.log(tf.reduce_sum(tf.nn.softmax(logits) * annotation_likelihoods, axis=1) + 1e-7)


def _compute_batch_boundaries(sentence_starts: np.ndarray, packed_length: int, batch_length: int) -> np.ndarray:
    """Returns indices from 0 to `packed_length`. A sentence is split only to keep a batch within `2 * batch_length`."""
    is_batch_start = np.diff(sentence_starts // batch_length, prepend=-1) > 0
    sentence_ranges = itertools.pairwise(np.append(sentence_starts[is_batch_start], packed_length))
    batch_starts = (index for start, end in sentence_ranges for index in range(start, end, 2 * batch_length))
    return np.array([*batch_starts, packed_length])


def encode_tags(spans: np.ndarray, length: int) -> np.ndarray:
    """Returns the `(length,)` BMES tags of the `(spans, 2)` starts and exclusive ends."""
    starts, ends = spans.T.astype(int)
    is_inside = np.cumsum(np.bincount(starts, minlength=length) - np.bincount(ends, minlength=length))
    tags = np.where(is_inside, MIDDLE, OUTSIDE).astype(np.int32)
    tags[starts], tags[ends - 1], tags[starts[ends - starts == 1]] = BEGIN, END, SINGLE
    return tags
