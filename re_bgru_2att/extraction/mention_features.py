"""Features of two mentions: how their names are spelled, and how far apart they are."""

import tensorflow as tf

from re_bgru_2att.extraction.feature_sizes import (
    DISTANCE_BUCKETS,
    MENTION_GAP_BUCKETS,
    NAME_LENGTH_BUCKETS,
    SENTENCE_GAP_BUCKETS,
)
from re_bgru_2att.extraction.mention_detection import Mentions
from re_bgru_2att.extraction.preprocessor import EncodedDocuments

# Names are compared by this many characters from each of their ends.
_END_LENGTH = 8
# The lower bounds of the buckets after the first.
_DISTANCE_BOUNDS = (1, 2, 3, 4, 6, 9, 14, 24, 48, 96, 192)
_NAME_LENGTH_BOUNDS = (2, 3, 4, 5, 8)
# The columns that are 1 if every character of the first name is in the second, and the other way round.
FIRST_IS_CONTAINED, SECOND_IS_CONTAINED = 0, 1


def describe_mention_pairs(
    documents: EncodedDocuments, mentions: Mentions, first_indices: tf.Tensor, second_indices: tf.Tensor
) -> tf.Tensor:
    """Returns the float32 `(pairs, PAIR_FEATURE_COUNT)` features of the `mentions` at two `(pairs,)` indices."""
    starts, ends = mentions.starts[:, None], mentions.ends[:, None]
    prefixes, suffixes = starts + tf.range(_END_LENGTH), ends - 1 - tf.range(_END_LENGTH)
    positions = tf.concat([prefixes, suffixes], axis=1)
    is_counted = tf.concat([prefixes < ends, suffixes >= starts + _END_LENGTH], axis=1)
    name_features = {
        "characters": tf.gather(documents.code_points, tf.clip_by_value(positions, starts, ends - 1)),
        "weights": tf.cast(is_counted, tf.float32),
        "length": _encode_buckets(mentions.ends - mentions.starts, _NAME_LENGTH_BOUNDS, NAME_LENGTH_BUCKETS),
        "sentence": tf.gather(documents.sentences.sentence_ids, mentions.starts),
        "start": mentions.starts,
        "end": mentions.ends,
    }
    first, second = (
        {key: tf.gather(values, indices) for key, values in name_features.items()}
        for indices in (first_indices, second_indices)
    )

    is_equal = first["characters"][:, :, None] == second["characters"][:, None]
    shared_fractions = [
        tf.reduce_sum(tf.cast(tf.reduce_any(is_equal, axis), tf.float32) * name["weights"], 1)
        / tf.reduce_sum(name["weights"], 1)
        for name, axis in ((first, 2), (second, 1))
    ]
    flags = [
        *(fraction == 1 for fraction in shared_fractions),
        *(is_equal[:, index, index] for index in (0, 1, _END_LENGTH, _END_LENGTH + 1)),
        *(name["characters"][:, 0] < 0x500 for name in (first, second)),  # An alphabetic script.
        first_indices < second_indices,
    ]
    distances = tf.maximum(first["start"] - second["end"], second["start"] - first["end"])
    sentence_gaps, mention_gaps = tf.abs(first["sentence"] - second["sentence"]), tf.abs(first_indices - second_indices)
    return tf.concat(
        [
            tf.cast(tf.stack(flags, axis=1), tf.float32),
            tf.stack(shared_fractions, axis=1),
            first["length"],
            second["length"],
            _encode_buckets(distances, _DISTANCE_BOUNDS, DISTANCE_BUCKETS),
            tf.one_hot(tf.minimum(sentence_gaps, SENTENCE_GAP_BUCKETS - 1), SENTENCE_GAP_BUCKETS),
            tf.one_hot(tf.minimum(mention_gaps, MENTION_GAP_BUCKETS) - 1, MENTION_GAP_BUCKETS),
        ],
        axis=1,
    )


def _encode_buckets(values: tf.Tensor, bounds: tuple[int, ...], bucket_count: int) -> tf.Tensor:
    return tf.one_hot(tf.searchsorted(tf.constant(bounds), values, side="right"), bucket_count)
