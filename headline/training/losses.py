"""Teacher forcing inputs, and the sequence and content selection losses."""

from typing import NamedTuple

import keras
import tensorflow as tf

from headline.config import HeadlineConfig
from headline.decoding.candidate_tokens import build_candidate_keys
from headline.modeling.copy_state import CopyStateTracker
from headline.preprocessing.features import SourceFeatures
from headline.preprocessing.token_ids import END_ID, PADDING_ID, UNKNOWN_ID
from headline.preprocessing.vocabulary import Vocabulary
from pentad.layers.attention import MASKED_SCORE

SELECTION_LOSS_WEIGHT = 6.0


class TeacherForcingBatch(NamedTuple):
    """The inputs and targets for a batch of articles with known titles.

    Attributes:
        inputs: The model inputs, which `headline.model` describes.
        targets: With copying, a `(batch, steps, candidates)` mask of all candidates that output the title's token.
            Otherwise the `(batch, steps)` token ids.
        step_weights: `(batch, steps)`, 1 at a title token and 0 at padding.
        selection_targets: `(batch, length)`, 1 for a source word that occurs in the title. It is unused without
            copying.
    """

    inputs: dict[str, tf.Tensor]
    targets: tf.Tensor
    step_weights: tf.Tensor
    selection_targets: tf.Tensor


def build_teacher_forcing_batch(
    config: HeadlineConfig,
    vocabulary: Vocabulary,
    source: SourceFeatures,
    title_keys: tf.Tensor,
    word_budgets: tf.Tensor,
) -> TeacherForcingBatch:
    """Builds a batch. The target of a title token that can be neither generated nor copied is `UNKNOWN_ID`.

    Args:
        config: The settings.
        vocabulary: The model's vocabulary.
        source: The articles.
        title_keys: `(batch, steps)` keys, terminated by `END_ID` and right-padded.
        word_budgets: `(batch, steps)`, the number of words that may still be output at each step.
    """
    previous_keys = tf.pad(title_keys, [(0, 0), (1, 0)], constant_values=END_ID)[:, :-1]
    inputs = source.build_encoder_inputs(vocabulary) | {"last": vocabulary.get_ids(previous_keys), "room": word_budgets}
    step_weights = tf.cast(title_keys != PADDING_ID, tf.float32)
    if not config.copying:
        target_ids = tf.where(title_keys < vocabulary.generated_count, title_keys, UNKNOWN_ID)
        return TeacherForcingBatch(inputs, target_ids, step_weights, step_weights)
    tracker = CopyStateTracker(source, config.maximum_length)
    copy_states = tracker.scan_states(previous_keys)
    candidate_keys = build_candidate_keys(config, vocabulary, source)[:, None]
    is_target = candidate_keys == title_keys[..., None]
    is_target |= (candidate_keys == UNKNOWN_ID) & ~tf.reduce_any(is_target, axis=-1, keepdims=True)
    inputs |= tracker.build_decoder_inputs(copy_states)
    return TeacherForcingBatch(inputs, is_target, step_weights, copy_states.coverage[:, -1])


def compute_losses(
    model: keras.Model, batch: TeacherForcingBatch, training: bool, rows: slice = slice(None)
) -> tuple[tf.Tensor, tf.Tensor]:
    """Computes both loss terms, averaged over the ensemble members.

    Args:
        model: The ensemble.
        batch: The whole batch.
        training: Whether to apply dropout.
        rows: The shard to process. The results are its contribution to the means over the whole batch.

    Returns:
        The scalar negative log-likelihood per title token, and the weighted binary cross-entropy of content selection
        per source token, which is 0 without copying.
    """

    def compute_mean(shard_values: tf.Tensor, batch_weights: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(shard_values * batch_weights[rows]) / tf.reduce_sum(batch_weights)

    outputs = model({name: batch.inputs[name][rows] for name in model.input}, training=training)
    sequence_losses, selection_losses = [], [0.0]
    for member_outputs in outputs.values():
        logits = member_outputs["logits"]
        if "wanted" in member_outputs:
            target_logits = tf.reduce_logsumexp(tf.where(batch.targets[rows], logits, MASKED_SCORE), axis=-1)
            token_losses = tf.reduce_logsumexp(logits, axis=-1) - target_logits
            source_weights = tf.cast(batch.inputs["ids"][..., 0] != PADDING_ID, tf.float32)
            word_losses = tf.nn.sigmoid_cross_entropy_with_logits(
                batch.selection_targets[rows], member_outputs["wanted"]
            )
            selection_losses.append(compute_mean(word_losses, source_weights))
        else:
            token_losses = tf.nn.sparse_softmax_cross_entropy_with_logits(batch.targets[rows], logits)
        sequence_losses.append(compute_mean(token_losses, batch.step_weights))
    return sum(sequence_losses) / len(outputs), SELECTION_LOSS_WEIGHT * sum(selection_losses) / len(outputs)
