"""Converts the outputs of the document model to evidence rows, in TensorFlow ops."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from pentad.tensor_ops import find_true_indices, select_segment_minima
from re_bgru_2att.data.labelled_documents import ALIAS_LABEL
from re_bgru_2att.extraction.aggregation import Outputs
from re_bgru_2att.extraction.alias_linking import Links
from re_bgru_2att.extraction.consistency import GENERATION_GAPS, find_contradictions
from re_bgru_2att.extraction.mention_detection import Mentions
from re_bgru_2att.extraction.passages import Passages, pool_bags
from re_bgru_2att.extraction.preprocessor import EncodedDocuments
from re_bgru_2att.extraction.sequence_ops import compute_pair_ids, encode_ranges, find_first_indices
from re_bgru_2att.extraction.vocabulary import LOWEST_PROBABILITY, DocumentVocabulary

# A sentence is evidence if it has at least this fraction of the highest sentence attention weight of its bag.
MIN_RELATIVE_WEIGHT = 0.2
MIN_DIRECTION_PROBABILITY = 0.75
# The most characters between two mentions, and on each side of them, that the text of an evidence row includes.
EVIDENCE_MARGIN = 100
MAX_WORD_EXTENSION = 3
# Scales the log odds of a row in its attention score, so that a doubtful passage cannot dilute a clear one.
_CONFIDENCE_WEIGHT = 2.0
_EPSILON = 1e-7


class Statements(NamedTuple):
    """Mention pairs that state a relation. Each attribute has one row for each.

    Attributes:
        anchors: An index into `Mentions`.
        targets: Another one, near which the relation is stated.
        probabilities: `(statements, labels)`, in the order of `DocumentVocabulary.labels`.
        seniority: 1 if the anchor's person is the head of a directed relation, -1 if the tail, and otherwise 0.
        weights: The sentence attention weight.
        word_positions: The position with the highest word attention, or -1.
    """

    anchors: tf.Tensor
    targets: tf.Tensor
    probabilities: tf.Tensor
    seniority: tf.Tensor
    weights: tf.Tensor
    word_positions: tf.Tensor


def select_relation_statements(
    vocabulary: DocumentVocabulary, documents: EncodedDocuments, passages: Passages, pair_outputs: list[tf.Tensor]
) -> Statements:
    """Returns the mention pairs that support a consistent relation, at most one for each sentence and two people.

    Args:
        vocabulary: The relations.
        documents: The documents.
        passages: Their passages.
        pair_outputs: For each of `passages.pairs`, the logits, the sentence attention weight, and the position with the
            highest word attention.
    """
    pairs, (logits, weights, word_positions) = passages.pairs, pair_outputs
    is_reversed = pairs.rows[:, 0] > pairs.rows[:, 1]
    classes = tf.nn.softmax(pool_bags(logits, weights, pairs.bags, is_reversed))
    forward, backward = tf.split(classes[:, 1:], 2, axis=1)
    relation_ids, probabilities = tf.argmax(forward + backward, axis=1), tf.reduce_max(forward + backward, axis=1)

    def look_up_relations(values: list[bool] | list[int]) -> tf.Tensor:
        return tf.gather(values, relation_ids)

    relations = vocabulary.relations
    forward_fractions = tf.gather(forward, relation_ids, batch_dims=1) / probabilities
    has_direction = look_up_relations([relation in vocabulary.directed_relations for relation in relations])
    has_direction &= tf.maximum(forward_fractions, 1 - forward_fractions) > MIN_DIRECTION_PROBABILITY
    seniority = tf.where(has_direction, tf.where(forward_fractions > 0.5, 1, -1), 0)

    is_kept = probabilities >= LOWEST_PROBABILITY
    gaps = look_up_relations([GENERATION_GAPS.get(relation, -1) for relation in relations])
    family = find_true_indices(is_kept & ((gaps == 0) | ((gaps > 0) & has_direction)))
    bag_rows = tf.gather(pairs.rows, find_first_indices(pairs.bags))
    edges = tf.reduce_min(bag_rows, axis=1), tf.reduce_max(bag_rows, axis=1), gaps * seniority, probabilities
    contradicted = tf.boolean_mask(family, find_contradictions(*(tf.gather(values, family) for values in edges)))
    is_kept &= tf.math.unsorted_segment_sum(tf.ones_like(contradicted), contradicted, tf.size(is_kept)) == 0

    max_weights = tf.gather(tf.math.unsorted_segment_max(weights, pairs.bags, tf.size(is_kept)), pairs.bags)
    is_selected = tf.gather(is_kept, pairs.bags) & (weights >= MIN_RELATIVE_WEIGHT * max_weights)
    people = tf.gather(passages.row_people, pairs.rows)
    person_pairs = compute_pair_ids(tf.reduce_min(people, axis=1), tf.reduce_max(people, axis=1))
    groups = compute_pair_ids(person_pairs, tf.gather(documents.sentences.sentence_ids, word_positions))
    sort_keys = [-tf.gather(probabilities, pairs.bags), -weights, tf.range(tf.size(groups))]
    selected = find_true_indices(select_segment_minima(is_selected, sort_keys, groups, tf.size(groups)))

    bags = tf.gather(pairs.bags, selected)
    has_word = tf.gather(look_up_relations([relation in vocabulary.word_relations for relation in relations]), bags)
    return Statements(
        anchors=tf.gather(pairs.anchors, selected),
        targets=tf.gather(pairs.targets, selected),
        probabilities=tf.gather(tf.concat([classes[:, :1], forward + backward, 0 * classes[:, :1]], axis=1), bags),
        seniority=tf.gather(seniority, bags) * tf.where(tf.gather(is_reversed, selected), -1, 1),
        weights=tf.gather(weights, selected),
        word_positions=tf.where(has_word, tf.gather(word_positions, selected), -1),
    )


def append_alias_statements(vocabulary: DocumentVocabulary, statements: Statements, links: Links) -> Statements:
    """Returns `statements`, followed by one with `ALIAS_LABEL` for each of `links.aliases`."""
    one_hot = np.eye(len(vocabulary.labels), dtype=np.float32)
    probabilities, zeros = links.alias_probabilities[:, None], tf.zeros_like(links.aliases)
    aliases = Statements(
        anchors=tf.gather(links.person_ids, links.aliases),
        targets=links.aliases,
        probabilities=(1 - probabilities) * one_hot[0] + probabilities * one_hot[vocabulary.labels.index(ALIAS_LABEL)],
        seniority=zeros,
        weights=tf.ones_like(links.alias_probabilities),
        word_positions=zeros - 1,
    )
    return Statements(*(tf.concat(fields, axis=0) for fields in zip(statements, aliases, strict=True)))


def build_evidence(
    documents: EncodedDocuments, mentions: Mentions, person_ids: tf.Tensor, statements: Statements, joins: tf.Tensor
) -> Outputs:
    """Returns one row for each of `statements`, in text order.

    Args:
        documents: The documents.
        mentions: Their names.
        person_ids: `(mentions,)`: the index of the mention whose name represents each person in the output.
        statements: The statements.
        joins: `(positions,)` logits that the next character continues a relation word.

    Returns:
        A dict with these keys, which are part of the stored format:

        - `pair`: a string that is equal for all rows of one triple.
        - `head`, `tail`: the canonical names. The head is mentioned first.
        - `senior`: 1 if the head is the head of a directed relation, -1 if the tail is, and otherwise 0.
        - `attention`, `logits`: the unnormalized attention score, and the `(rows, labels)` logits.
        - `word`: the relation word, or "".
        - `inferred`: whether the two mentions are in different sentences.
        - `document`, `text`: the index of the document, and the passage.
        - `start`, `end`, `head_start`, `head_end`, `tail_start`, `tail_end`: character offsets in the document.
    """
    sentences = documents.sentences
    order = tf.argsort(tf.maximum(statements.anchors, statements.targets), stable=True)
    anchors, targets, probabilities, seniority, weights, word_positions = (tf.gather(f, order) for f in statements)
    head_indices, tail_indices = tf.minimum(anchors, targets), tf.maximum(anchors, targets)
    head, tail, target = map(mentions.gather_rows, (head_indices, tail_indices, targets))
    # The tail of an alias statement keeps its own name.
    is_alias = tf.gather(person_ids, anchors) == tf.gather(person_ids, targets)
    head_person, tail_person = (
        mentions.gather_rows(tf.where(is_alias & (indices == targets), indices, tf.gather(person_ids, indices)))
        for indices in (head_indices, tail_indices)
    )

    word_starts, word_ends = _find_word_bounds(word_positions, joins, sentences.sentence_ids)
    is_near = tail.starts - head.ends <= EVIDENCE_MARGIN
    first, last = tf.where(is_near, head.starts, target.starts), tf.where(is_near, tail.ends, target.ends)
    includes_word = (word_positions >= 0) & (tf.abs(word_positions - target.starts) <= EVIDENCE_MARGIN)
    first, last = (
        tf.where(includes_word, select(bound, word_bound), bound)
        for select, bound, word_bound in ((tf.minimum, first, word_starts), (tf.maximum, last, word_ends))
    )
    starts = tf.maximum(sentences.get_sentence_bounds(first)[0], first - EVIDENCE_MARGIN)
    ends = tf.minimum(sentences.get_sentence_bounds(last - 1)[1], last + EVIDENCE_MARGIN)

    # TensorFlow cannot order strings, so their hashes are compared.
    head_keys, tail_keys = head_person.keys, tail_person.keys
    is_head_first = tf.less(*(tf.strings.to_hash_bucket_fast(keys, 2**62) for keys in (head_keys, tail_keys)))
    logits = tf.math.log(probabilities + _EPSILON)
    evidence = {
        "pair": tf.where(is_head_first, head_keys + "\n" + tail_keys, tail_keys + "\n" + head_keys),
        "head": head_person.names,
        "tail": tail_person.names,
        "senior": tf.where(anchors < targets, seniority, -seniority),
        "attention": tf.math.log(weights) + _CONFIDENCE_WEIGHT * (tf.reduce_max(logits[:, 1:], axis=1) - logits[:, 0]),
        "logits": logits,
        "word": encode_ranges(sentences.code_points.values, word_starts, word_ends),
        "inferred": tf.not_equal(*(tf.gather(sentences.sentence_ids, mention.starts) for mention in (head, tail))),
        "document": tf.gather(documents.document_ids, starts),
        "text": sentences.slice_source_text(starts, ends),
    }
    for prefix, bounds in {"": (starts, ends), "head_": head[:2], "tail_": tail[:2]}.items():
        evidence[f"{prefix}start"], evidence[f"{prefix}end"] = sentences.get_document_spans(*bounds)
    return evidence


def _find_word_bounds(positions: tf.Tensor, joins: tf.Tensor, sentence_ids: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Extends `positions` over the joined neighbours in their sentences. A negative one gives an empty range."""
    is_joined = tf.pad(
        tf.cast((joins[:-1] > 0) & (sentence_ids[:-1] == sentence_ids[1:]), tf.int32), [[MAX_WORD_EXTENSION + 1] * 2]
    )
    centres, steps = positions[:, None] + MAX_WORD_EXTENSION + 1, tf.range(MAX_WORD_EXTENSION)
    before, after = (
        tf.reduce_sum(tf.math.cumprod(tf.gather(is_joined, indices), axis=1), axis=1)
        for indices in (centres - 1 - steps, centres + steps)
    )
    return tf.where(positions < 0, 0, positions - before), tf.where(positions < 0, 0, positions + 1 + after)
