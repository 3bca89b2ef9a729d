"""Decodes BMES tag logits into name spans, in TensorFlow ops with no loop over time."""

import tensorflow as tf

from pentad.tensor_ops import find_true_indices
from re_bgru_2att.ner.tag_ids import BEGIN, END, MIDDLE, OUTSIDE, SINGLE

MAX_SPAN_LENGTH = 20
# A step starts candidate spans only if the log probability of `BEGIN` or `SINGLE` is above this.
_MIN_START_LOG_PROBABILITY = -5.0
_MASKED_LOG_PROBABILITY = -1e3


def decode_spans(
    logits: tf.Tensor, padding_mask: tf.Tensor, boundary_mask: tf.Tensor, max_length: int = MAX_SPAN_LENGTH
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Selects each span whose tags are more probable than all `OUTSIDE`, unless a more probable span overlaps it.

    Args:
        logits: `(time, TAG_COUNT)` tag logits.
        padding_mask: `(time,)` booleans, false at padding steps, which no span may include.
        boundary_mask: `(time,)` booleans, true where a step may be the first or the last of a span.
        max_length: The most steps in a span.

    Returns:
        The `(spans,)` starts in ascending order, exclusive ends and probabilities.
    """
    log_probabilities = tf.nn.log_softmax(logits)
    start_scores = tf.maximum(log_probabilities[:, BEGIN], log_probabilities[:, SINGLE])
    starts = find_true_indices(boundary_mask & (start_scores > _MIN_START_LOG_PROBABILITY))
    log_probabilities = tf.pad(
        tf.where(padding_mask[:, None], log_probabilities, _MASKED_LOG_PROBABILITY),
        [[0, max_length], [0, 0]],
        constant_values=_MASKED_LOG_PROBABILITY,
    )

    # Element [i, j] of each `(starts, max_length)` matrix is for the span of length j + 1 at `starts[i]`.
    window_steps = starts[:, None] + tf.range(max_length)
    windows = tf.gather(log_probabilities, window_steps)
    middle_scores = tf.cumsum(windows[:, 1:, MIDDLE], axis=1, exclusive=True)
    multi_character_scores = windows[:, :1, BEGIN] + middle_scores + windows[:, 1:, END]
    name_scores = tf.concat([windows[:, :1, SINGLE], multi_character_scores], axis=1)
    outside_scores = tf.cumsum(windows[:, :, OUTSIDE], axis=1)
    is_valid = tf.cumsum(tf.cast(windows[:, :, OUTSIDE] <= _MASKED_LOG_PROBABILITY, tf.int32), axis=1) == 0
    is_valid &= tf.gather(tf.pad(boundary_mask, [[0, max_length]]), window_steps)
    span_scores = tf.where(is_valid & (name_scores > outside_scores), name_scores, _MASKED_LOG_PROBABILITY)
    best_scores = tf.reduce_max(span_scores, axis=1)
    ends = starts + 1 + tf.argmax(span_scores, axis=1, output_type=tf.int32)

    # Non-maximum suppression. Ranks have no ties, so exactly one span has the highest rank at each step.
    covered_steps = tf.minimum(window_steps, ends[:, None] - 1)
    ranks = tf.math.invert_permutation(tf.argsort(best_scores, stable=True))
    max_rank_by_step = tf.math.unsorted_segment_max(
        tf.broadcast_to(ranks[:, None], tf.shape(covered_steps)), covered_steps, tf.size(padding_mask)
    )
    is_maximum = tf.reduce_max(tf.gather(max_rank_by_step, covered_steps), axis=1) == ranks
    selected = find_true_indices((best_scores > _MASKED_LOG_PROBABILITY) & is_maximum)
    return tf.gather(starts, selected), tf.gather(ends, selected), tf.exp(tf.gather(best_scores, selected))
