"""Splits documents into passages, pairs their mentions, and builds the inputs of the relation model."""

from typing import NamedTuple

import tensorflow as tf

from pentad.tensor_ops import find_true_indices, select_segment_minima
from re_bgru_2att.extraction.feature_sizes import STRIDE, WINDOW_AFTER, WINDOW_BEFORE
from re_bgru_2att.extraction.mention_detection import Mentions
from re_bgru_2att.extraction.mention_features import describe_mention_pairs
from re_bgru_2att.extraction.preprocessor import EncodedDocuments, mark_group_starts
from re_bgru_2att.extraction.sequence_ops import (
    compute_pair_ids,
    expand_ranges,
    find_first_indices,
    find_group_splits,
    shift_left,
)

# A mention counts as this many characters of a passage, which bounds the number of its people.
MENTION_COST = 4
# A mention is paired with the people of this many mentions on each side, and with the first person of its passage.
NEIGHBOUR_COUNT = 12
# The approximate number of BiGRU steps, over all people, in one call of the relation model.
BATCH_STEPS = 65_536
_OUTSIDE_MARKER, _OTHER_NAME_MARKER, _OWN_NAME_MARKER = 1, 2, 3
_OWN_SENTENCE_FLAG, _FIRST_PERSON_FLAG = 3, 6


class MentionPairs(NamedTuple):
    """Each pair is a mention, the target, and the closest mention of another person, the anchor.

    Attributes:
        passages: `(pairs,)` ascending passage indices.
        anchors: `(pairs,)` indices into `Mentions`.
        targets: The same.
        bags: `(pairs,)` ids from 0, which are equal for the same two people in the same passage.
        rows: `(pairs, 2)`: the BiGRU rows of the anchor's and of the target's person.
        starts: `(pairs, 2)`: the offsets of the anchor and of the target in the passage.
        ends: `(pairs, 2)`: their exclusive ends.
        features: `(pairs, PAIR_FEATURE_COUNT)`.
    """

    passages: tf.Tensor
    anchors: tf.Tensor
    targets: tf.Tensor
    bags: tf.Tensor
    rows: tf.Tensor
    starts: tf.Tensor
    ends: tf.Tensor
    features: tf.Tensor


class Passages(NamedTuple):
    """The passages of a batch of documents, by ascending length. A slot is an index into their concatenation.

    Attributes:
        splits: `(passages + 1,)`: the first slot of each passage, and the number of slots.
        positions: `(slots,)` positions in `EncodedDocuments`.
        slot_people: `(slots,)`: the person who is named at each slot, or -1.
        sentence_offsets: `(slots,)`: the offset in the passage at which each slot's sentence starts.
        row_passages: `(rows,)` ascending passage indices. The BiGRU has a row for each person of each passage.
        row_people: `(rows,)` person ids.
        pairs: The mention pairs.
    """

    splits: tf.Tensor
    positions: tf.Tensor
    slot_people: tf.Tensor
    sentence_offsets: tf.Tensor
    row_passages: tf.Tensor
    row_people: tf.Tensor
    pairs: MentionPairs

    def find_batch_splits(self) -> tf.Tensor:
        """Returns the indices that split `pairs` into batches of whole passages, with about `BATCH_STEPS` each."""
        row_lengths = tf.cast(tf.gather(self.splits[1:] - self.splits[:-1], self.row_passages), tf.int64)
        steps_before_row = tf.cumsum(row_lengths, exclusive=True)
        first_rows = tf.searchsorted(self.row_passages, self.pairs.passages)
        return find_group_splits(tf.gather(steps_before_row, first_rows) // BATCH_STEPS)

    def build_inputs(self, pairs: MentionPairs, states: tf.Tensor) -> tuple[dict[str, tf.Tensor], tf.Tensor]:
        """Builds the inputs of the relation model.

        Args:
            pairs: A non-empty range of `self.pairs` with whole passages.
            states: `(positions, dim)` character states.

        Returns:
            The inputs, and the `(pairs, WINDOW_LENGTH)` positions that word attention reads.
        """
        first_row, last_row = tf.reduce_min(pairs.rows), tf.reduce_max(pairs.rows)
        row_passages, row_people = (rows[first_row : last_row + 1] for rows in (self.row_passages, self.row_people))
        row_starts, row_ends = (tf.gather(self.splits, row_passages + offset)[:, None] for offset in (0, 1))
        row_count, step_count = tf.size(row_passages), -(-tf.reduce_max(row_ends - row_starts) // STRIDE)
        slots = row_starts + tf.range(STRIDE * step_count)
        is_step, slots = slots < row_ends, tf.minimum(slots, row_ends - 1)
        slot_people = tf.gather(self.slot_people, slots)

        is_own_name = slot_people == row_people[:, None]
        sentence_keys = tf.range(row_count)[:, None] * STRIDE * step_count + tf.gather(self.sentence_offsets, slots)
        own_counts = tf.math.unsorted_segment_sum(tf.cast(is_own_name, tf.int32), sentence_keys, tf.size(slots))
        is_first_person = tf.searchsorted(self.row_passages, row_passages) == first_row + tf.range(row_count)
        markers = (
            tf.where(is_own_name, _OWN_NAME_MARKER, tf.where(slot_people < 0, _OUTSIDE_MARKER, _OTHER_NAME_MARKER))
            + tf.where(tf.gather(own_counts, sentence_keys) > 0, _OWN_SENTENCE_FLAG, 0)
            + tf.where(is_first_person, _FIRST_PERSON_FLAG, 0)[:, None]
        )

        # A step is an index into the flattened `(rows, step_count)` states.
        row_steps = (pairs.rows - first_row) * step_count
        offsets = tf.concat(
            [pairs.starts[:, 1:] + tf.range(-WINDOW_BEFORE, 0), pairs.ends[:, 1:] + tf.range(WINDOW_AFTER)], axis=1
        )
        first_slot, last_slot = row_starts[0, 0], row_ends[-1, 0]
        pair_slots, lengths = (
            tf.gather(values, pairs.rows[:, 0] - first_row)
            for values in (row_starts - first_slot, row_ends - row_starts)
        )
        window, positions = tf.clip_by_value(offsets, 0, lengths - 1), self.positions[first_slot:last_slot]
        inputs = {
            "states": tf.gather(states, positions),
            "slots": tf.reshape(slots - first_slot, (row_count, step_count, STRIDE)),
            "markers": tf.reshape(tf.where(is_step, markers, 0), (row_count, step_count, STRIDE)),
            "first_steps": tf.reshape(row_steps[:, :, None] + pairs.starts[:, None] // STRIDE, (-1, 4)),
            "last_steps": tf.reshape(row_steps[:, :, None] + (pairs.ends[:, None] - 1) // STRIDE, (-1, 4)),
            "mention_slots": pair_slots + tf.concat([pairs.starts, pairs.ends - 1], axis=1),
            "features": pairs.features,
            "window_steps": row_steps[:, :1] + window // STRIDE,
            "window_slots": pair_slots + window,
            "window_mask": (offsets >= 0) & (offsets < lengths),
            "bag": pairs.bags - pairs.bags[0],
        }
        return inputs, tf.gather(positions, inputs["window_slots"])


def build_passages(documents: EncodedDocuments, mentions: Mentions, person_ids: tf.Tensor, length: int) -> Passages:
    """Returns the passages of `documents`, each with the units that start within about `length` characters.

    Args:
        documents: The documents.
        mentions: Their names.
        person_ids: `(mentions,)` ids that are equal for one person, or -1 for a mention to ignore.
        length: The `passage_length` setting.
    """
    range_starts, range_ends = _find_passage_ranges(documents, mentions, length)
    lengths = tf.reduce_sum(range_ends - range_starts, axis=1)
    order = tf.argsort(lengths, stable=True)
    range_starts, range_ends, lengths = (tf.gather(values, order) for values in (range_starts, range_ends, lengths))
    splits = tf.pad(tf.cumsum(lengths), [[1, 0]])
    positions, range_ids = expand_ranges(tf.reshape(range_starts, [-1]), tf.reshape(range_ends, [-1]))
    slot_passages, is_body = range_ids // 3, range_ids % 3 == 2
    slot_offsets = tf.range(tf.size(positions)) - tf.gather(splits, slot_passages)
    sentence_offsets = tf.maximum(slot_offsets - (positions - documents.sentences.get_sentence_bounds(positions)[0]), 0)

    # Index 0 of the padded tensors stands for no preceding mention.
    slot_mentions = tf.searchsorted(mentions.starts, positions, side="right")
    is_named = positions < tf.gather(tf.pad(mentions.ends, [[1, 0]]), slot_mentions)
    slot_people = tf.where(is_named, tf.gather(tf.pad(person_ids, [[1, 0]]), slot_mentions), -1)
    is_start = positions == tf.gather(tf.pad(mentions.starts, [[1, 0]]), slot_mentions)

    # An occurrence is a mention in a passage that has at least two people.
    slots = find_true_indices(is_start & (slot_people >= 0))
    passages, people = tf.gather(slot_passages, slots), tf.gather(slot_people, slots)
    lowest, highest = (
        tf.gather(reduce_segments(people, passages, tf.size(lengths)), passages)
        for reduce_segments in (tf.math.unsorted_segment_min, tf.math.unsorted_segment_max)
    )
    slots, passages, people = (tf.boolean_mask(values, lowest < highest) for values in (slots, passages, people))
    rows = compute_pair_ids(passages, people)
    mention_indices, starts = tf.gather(slot_mentions, slots) - 1, tf.gather(slot_offsets, slots)
    ends = starts + tf.gather(mentions.ends - mentions.starts, mention_indices)
    ends = tf.minimum(ends, tf.gather(lengths, passages))

    occurrence_pairs = _pair_occurrences(passages, rows, starts, tf.gather(is_body, slots))
    pair_rows, pair_mentions = tf.gather(rows, occurrence_pairs), tf.gather(mention_indices, occurrence_pairs)
    pairs = MentionPairs(
        passages=tf.gather(passages, occurrence_pairs[:, 0]),
        anchors=pair_mentions[:, 0],
        targets=pair_mentions[:, 1],
        bags=compute_pair_ids(tf.reduce_min(pair_rows, axis=1), tf.reduce_max(pair_rows, axis=1)),
        rows=pair_rows,
        starts=tf.gather(starts, occurrence_pairs),
        ends=tf.gather(ends, occurrence_pairs),
        features=describe_mention_pairs(documents, mentions, pair_mentions[:, 0], pair_mentions[:, 1]),
    )
    row_passages, row_people = (tf.gather(values, find_first_indices(rows)) for values in (passages, people))
    return Passages(splits, positions, slot_people, sentence_offsets, row_passages, row_people, pairs)


def _find_passage_ranges(documents: EncodedDocuments, mentions: Mentions, length: int) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the `(passages, 3)` starts and ends of two units of context, which may be empty, and of the body.

    The context is the preceding unit, and before it the last unit that starts a paragraph with a name, because a
    biography refers to its subject by pronoun for many paragraphs.
    """
    starts, sentences = documents.unit_starts, documents.sentences
    ends, document_ids = shift_left(starts, tf.size(documents.code_points)), tf.gather(documents.document_ids, starts)
    mentions_before = tf.searchsorted(mentions.starts, starts)
    splits = find_group_splits(
        tf.cumsum(tf.cast(mark_group_starts(starts + MENTION_COST * mentions_before, document_ids, length), tf.int32))
    )
    first_units, last_units = splits[:-1], splits[1:] - 1

    starts_with_name = tf.searchsorted(mentions.starts, starts, side="right") > mentions_before
    starts_paragraph = tf.gather(sentences.starts_paragraph, tf.gather(sentences.sentence_ids, starts))
    topic_units = tf.concat([[-1], find_true_indices(starts_with_name & starts_paragraph)], axis=0)
    topics = tf.gather(topic_units, tf.searchsorted(topic_units, first_units) - 1)
    context_units = tf.stack([tf.where(topics < first_units - 1, topics, -1), first_units - 1], axis=1)
    is_in_document = context_units >= tf.searchsorted(document_ids, tf.gather(document_ids, first_units))[:, None]
    context_starts, context_ends = (
        tf.where(is_in_document, tf.gather(bounds, tf.maximum(context_units, 0)), 0) for bounds in (starts, ends)
    )
    return (
        tf.concat([context_starts, tf.gather(starts, first_units)[:, None]], axis=1),
        tf.concat([context_ends, tf.gather(ends, last_units)[:, None]], axis=1),
    )


def _pair_occurrences(passages: tf.Tensor, rows: tf.Tensor, starts: tf.Tensor, is_body: tf.Tensor) -> tf.Tensor:
    """Returns the `(pairs, 2)` anchors and targets, as indices into the `(occurrences,)` arguments."""
    count = tf.size(passages)
    first, end = (tf.searchsorted(passages, passages, side=side)[:, None] for side in ("left", "right"))
    neighbours = tf.range(count)[:, None] + tf.range(-NEIGHBOUR_COUNT, NEIGHBOUR_COUNT + 1)
    candidates = tf.concat([first, neighbours], axis=1)
    indices = tf.cast(tf.where((candidates >= first) & (candidates < end)), tf.int32)
    anchors, targets = tf.gather_nd(candidates, indices), indices[:, 0]
    anchor_rows, distances = tf.gather(rows, anchors), tf.abs(tf.gather(starts, anchors) - tf.gather(starts, targets))
    is_valid = (anchor_rows != tf.gather(rows, targets)) & (tf.gather(is_body, anchors) | tf.gather(is_body, targets))
    groups = compute_pair_ids(targets, anchor_rows)
    is_closest = select_segment_minima(is_valid, [distances, indices[:, 1]], groups, tf.size(groups))
    return tf.boolean_mask(tf.stack([anchors, targets], axis=1), is_closest)


def pool_bags(logits: tf.Tensor, weights: tf.Tensor, bags: tf.Tensor, is_reversed: tf.Tensor) -> tf.Tensor:
    """Returns the `(bags, classes)` sums of the `(pairs, classes)` `logits`, weighted by sentence attention.

    Args:
        logits: The output of the relation model.
        weights: The `(pairs,)` sentence attention weights.
        bags: The `(pairs,)` bag ids.
        is_reversed: Whether each pair's anchor is the second person of its bag, so that its directions are swapped.
    """
    forward, backward = tf.split(logits[:, 1:], 2, axis=1)
    oriented = tf.where(is_reversed[:, None], tf.concat([logits[:, :1], backward, forward], axis=1), logits)
    return tf.math.unsorted_segment_sum(oriented * weights[:, None], bags, tf.maximum(tf.reduce_max(bags) + 1, 0))
