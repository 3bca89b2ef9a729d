"""The document model's epochs, loss and validation metrics."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from pentad.data.tf_datasets import map_and_prefetch
from pentad.training.gradients import BatchShard
from pentad.training.optimizer import Optimizer
from pentad.training.trainer import DenseTrainer
from re_bgru_2att.config import RelationConfig
from re_bgru_2att.data.labelled_documents import LabelledDocument, Mention
from re_bgru_2att.extraction.model import CHARACTER_MODEL, LINK_MODEL, RELATION_MODEL
from re_bgru_2att.extraction.passages import pool_bags
from re_bgru_2att.extraction.preprocessor import apply_to_segments
from re_bgru_2att.ner.tag_ids import OUTSIDE, UNKNOWN_ID
from re_bgru_2att.ner.trainer import compute_tag_losses
from re_bgru_2att.training.document_batches import BatchBuilder, DocumentInputs, DocumentTargets
from re_bgru_2att.training.document_encoder import StateCache

BATCH_CHARACTERS = 2000
# A small data set has smaller batches.
MIN_BATCHES_PER_EPOCH = 80
# The default number of epochs processes about this many characters, within the range.
TOTAL_CHARACTERS, EPOCH_RANGE = 3_000_000, (3, 12)
LEARNING_RATE_DECAY, WEIGHT_DECAY, EMA_FRACTION, MAX_GRADIENT_NORM = 0.95, 0.05, 0.1, 1.0
TAG_LOSS_WEIGHT, WORD_LOSS_WEIGHT, JOIN_LOSS_WEIGHT = 0.5, 0.3, 0.1
# The fraction of the characters in names that learned embeddings see as unknown, so that they do not memorize people.
NAME_DROPOUT = 0.6
_LOSS_SCALE = 1 / 30
_EPSILON = 1e-9
# The relation model needs at least one pair. The relation of this one is unknown, so it has no loss.
_PLACEHOLDER_DOCUMENT = LabelledDocument(
    "甲与乙", (Mention(0, 1, 0), Mention(2, 3, 1)), (), has_all_names=False, unrelated_pairs=()
)

# The character model's `(positions, ...)` inputs, the other inputs, and the targets.
type DocumentBatch = tuple[Any, DocumentInputs, DocumentTargets]


class DocumentTrainer(DenseTrainer[DocumentBatch]):
    """Trains the name tags, the alias links and the relations together, on the labelled mentions.

    Args:
        config: The settings.
        model: The result of `build_document_model`.
        batch_builder: Converts documents to tensors.
        state_cache: The pretrained states, or None if `model` learns character embeddings.
        get_documents: Returns the training documents of an epoch.
        validation_documents: The validation set.
    """

    def __init__(
        self,
        config: RelationConfig,
        model: keras.Model,
        batch_builder: BatchBuilder,
        state_cache: StateCache | None,
        get_documents: Callable[[int], Sequence[LabelledDocument]],
        validation_documents: Sequence[LabelledDocument],
    ) -> None:
        self._seed, self._batch_builder, self._state_cache = config.seed, batch_builder, state_cache
        self._get_documents, self._validation_documents = get_documents, validation_documents
        character_count = sum(len(document.text) for document in get_documents(1))
        self._batch_characters = min(BATCH_CHARACTERS, character_count // MIN_BATCHES_PER_EPOCH + 1)
        epoch_count = config.document_epochs or int(np.clip(TOTAL_CHARACTERS // character_count, *EPOCH_RANGE))
        ema_steps = EMA_FRACTION * epoch_count * character_count / self._batch_characters
        optimizer = Optimizer(
            model.trainable_weights, config.document_learning_rate, LEARNING_RATE_DECAY, WEIGHT_DECAY, ema_steps
        )
        character_input = model.get_layer(CHARACTER_MODEL).input[0]
        character_spec = tf.TensorSpec(character_input.shape[1:], tf.float16 if state_cache else tf.int32)
        self._batch_spec = character_spec, batch_builder.input_spec, batch_builder.target_spec
        super().__init__(model, optimizer, epoch_count, self._batch_spec)
        self._predict_classes = tf.function(
            lambda batch: self._run_model(batch, training=False)["classes"], [self._batch_spec], autograph=False
        )

    def build_dataset(self, epoch: int) -> tuple[tf.data.Dataset, int]:
        rng = np.random.default_rng([self._seed, epoch])
        groups = self._group_documents(self._get_documents(epoch), rng)

        def iter_batches() -> Iterator[DocumentBatch]:
            return (self._build_batch(groups[index], rng) for index in rng.permutation(len(groups)))

        dataset = tf.data.Dataset.from_generator(iter_batches, output_signature=self._batch_spec)
        return map_and_prefetch(dataset, lambda *batch: batch), len(groups)

    def get_split_indices(self, batch: DocumentBatch) -> tf.Tensor:
        """A batch refers to its own positions by index, so one replica processes all of it."""
        return tf.constant([0, 1])

    def compute_loss(self, batch: DocumentBatch, shard: BatchShard) -> list[tf.Tensor]:
        """Each term is the negative logarithm of the total probability of the acceptable answers."""
        targets, outputs = batch[2], self._run_model(batch, training=True)
        join_losses = tf.nn.sigmoid_cross_entropy_with_logits(tf.maximum(targets.joins, 0), outputs["joins"])
        # A relation word that is in no window gives no gradient.
        word_losses = -tf.math.log(tf.where(outputs["words"] > 0, outputs["words"] + _EPSILON, 1))
        losses = [
            _sum_mask_losses(outputs["classes"], targets.class_mask),
            _sum_mask_losses(outputs["links"], targets.link_mask),
            WORD_LOSS_WEIGHT * tf.reduce_sum(word_losses),
            JOIN_LOSS_WEIGHT * tf.reduce_sum(tf.where(targets.joins >= 0, join_losses, 0)),
        ]
        if self._state_cache:
            tag_losses = compute_tag_losses(outputs["tags"], targets.tags, targets.missing_rates)
            losses.append(TAG_LOSS_WEIGHT * tf.reduce_sum(tag_losses))
        return [_LOSS_SCALE * loss for loss in losses]

    def apply_gradients(self, gradients: Sequence[tf.Tensor], progress: tf.Tensor) -> None:
        super().apply_gradients(tf.clip_by_global_norm(gradients, MAX_GRADIENT_NORM)[0], progress)

    def compute_validation_metrics(self) -> dict[str, float]:
        """Returns the precision, the recall and, as `score`, the F1 of the relations, given the labelled people."""
        correct_count = predicted_count = expected_count = 0
        for documents in self._group_documents(self._validation_documents, np.random.default_rng(0)):
            batch = self._build_batch(documents, None)
            probabilities, class_mask = self._predict_classes(batch).numpy(), batch[2].class_mask
            classes = np.where(probabilities[:, 0] < 0.5, 1 + probabilities[:, 1:].argmax(axis=1), 0)
            is_acceptable, is_expected = class_mask[np.arange(len(classes)), classes], ~class_mask[:, 0]
            correct_count += int((is_acceptable & is_expected).sum())
            predicted_count += int(((classes > 0) & (is_expected | ~is_acceptable)).sum())
            expected_count += int(is_expected.sum())
        return {
            "precision": correct_count / max(predicted_count, 1),
            "recall": correct_count / max(expected_count, 1),
            "score": 2 * correct_count / max(predicted_count + expected_count, 1),
        }

    def _group_documents(
        self, documents: Sequence[LabelledDocument], rng: np.random.Generator
    ) -> list[list[LabelledDocument]]:
        """Returns batches of documents of similar length."""
        lengths = np.array([len(document.text) for document in documents])
        order = np.argsort(lengths * rng.uniform(0.8, 1.25, len(lengths)))
        batch_ids = (np.cumsum(lengths[order]) - lengths[order]) // self._batch_characters
        batches = np.split(order, np.flatnonzero(np.diff(batch_ids)) + 1)
        return [[documents[index] for index in batch] for batch in batches if len(batch)]

    def _build_batch(self, documents: Sequence[LabelledDocument], rng: np.random.Generator | None) -> DocumentBatch:
        """`rng` samples the name dropout, and is None for validation."""
        inputs, targets = self._batch_builder.build_batch(documents)
        if not len(targets.class_mask):
            return self._build_batch([*documents, _PLACEHOLDER_DOCUMENT], rng)
        if self._state_cache:
            return self._state_cache.get_states([document.text for document in documents]), inputs, targets
        is_dropped = (targets.tags != OUTSIDE) & (rng.random(len(targets.tags)) < NAME_DROPOUT if rng else False)
        return np.where(is_dropped, UNKNOWN_ID, inputs.character_ids), inputs, targets

    def _run_model(self, batch: DocumentBatch, training: bool) -> dict[str, tf.Tensor]:
        character_inputs, inputs, targets = batch
        character_model, link_model, relation_model = map(
            self.model.get_layer, (CHARACTER_MODEL, LINK_MODEL, RELATION_MODEL)
        )
        states, joins, tags = apply_to_segments(
            lambda *packed: character_model(list(packed), training=training),
            tf.cast(character_inputs, character_model.input[0].dtype),
            inputs.segment_ids,
        )
        link_logits = link_model(inputs.links.build_inputs(inputs.mentions, states), training=training)
        passages, pairs = inputs.passages, inputs.passages.pairs
        relation_inputs, window_positions = passages.build_inputs(pairs, states)
        outputs = relation_model(relation_inputs, training=training)
        people = tf.gather(passages.row_people, pairs.rows)
        logits = pool_bags(outputs["logits"], outputs["weight"], pairs.bags, people[:, 0] > people[:, 1])
        word_ids = tf.gather(targets.word_ids, pairs.bags) % tf.shape(targets.word_mask)[0]
        word_indices = word_ids[:, None] * tf.shape(targets.word_mask)[1] + window_positions
        is_word = tf.gather(tf.reshape(targets.word_mask, [-1]), word_indices)
        word_weights = outputs["weight"] * tf.reduce_sum(tf.where(is_word, outputs["attention"], 0), axis=1)
        classes, words = (
            tf.nn.softmax(logits),
            tf.math.unsorted_segment_sum(word_weights, pairs.bags, tf.shape(logits)[0]),
        )
        links = inputs.links.compute_probabilities(link_logits)
        return {"classes": classes, "words": words, "links": links, "joins": joins[:, 0], "tags": tags}


def _sum_mask_losses(probabilities: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    return -tf.reduce_sum(tf.math.log(tf.reduce_sum(tf.where(mask, probabilities, 0), axis=1) + _EPSILON))
