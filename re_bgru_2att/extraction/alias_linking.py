"""Groups the names of a document into people. Each new name is linked to an earlier mention, or to none."""

from typing import NamedTuple

import tensorflow as tf

from pentad.tensor_ops import find_true_indices, select_segment_minima
from re_bgru_2att.extraction.feature_sizes import ANTECEDENT_COUNT, LINK_FEATURE_COUNT, PAIR_FEATURE_COUNT
from re_bgru_2att.extraction.mention_detection import Mentions
from re_bgru_2att.extraction.mention_features import FIRST_IS_CONTAINED, SECOND_IS_CONTAINED, describe_mention_pairs
from re_bgru_2att.extraction.preprocessor import EncodedDocuments
from re_bgru_2att.extraction.sequence_ops import compute_scoped_ids, find_first_indices

MIN_LINK_PROBABILITY = 0.5
# Each step doubles the length of the chains of links that are followed.
_POINTER_JUMPING_STEPS = 12


class LinkCandidates(NamedTuple):
    """The distinct names of each document, and the mentions to which each may be linked.

    Attributes:
        name_ids: `(mentions,)`: the index of each mention's name.
        anaphors: `(names,)`: the first mention of each name.
        antecedents: `(names, ANTECEDENT_COUNT)`: the preceding mentions, and last the document's first mention.
        mask: `(names, ANTECEDENT_COUNT)`: false where the document has no such mention.
        features: `(names, ANTECEDENT_COUNT, LINK_FEATURE_COUNT)`.
    """

    name_ids: tf.Tensor
    anaphors: tf.Tensor
    antecedents: tf.Tensor
    mask: tf.Tensor
    features: tf.Tensor

    def build_inputs(self, mentions: Mentions, states: tf.Tensor) -> dict[str, tf.Tensor]:
        """Returns the inputs of the link model for the `(positions, dim)` character `states`."""
        mention_states = tf.concat([tf.gather(states, mentions.starts), tf.gather(states, mentions.ends - 1)], axis=1)
        inputs = {"anaphors": self.anaphors, "antecedents": self.antecedents, "features": self.features}
        return {"mentions": mention_states, **inputs}

    def compute_probabilities(self, logits: tf.Tensor) -> tf.Tensor:
        """Returns `(names, 1 + ANTECEDENT_COUNT)` probabilities for the model's `logits`. Column 0 is no antecedent."""
        return tf.nn.softmax(tf.pad(tf.where(self.mask, logits, -1e4), [[0, 0], [1, 0]]))


class Links(NamedTuple):
    """The people of a batch of documents.

    Attributes:
        person_ids: `(mentions,)`: the index of the mention that has each mention's canonical name.
        aliases: `(aliases,)`: the first mention of each linked name that is not a short form of another.
        alias_probabilities: `(aliases,)`: the probabilities of their links.
    """

    person_ids: tf.Tensor
    aliases: tf.Tensor
    alias_probabilities: tf.Tensor


def find_link_candidates(documents: EncodedDocuments, mentions: Mentions) -> LinkCandidates:
    """Returns the candidates for `mentions`. Those with equal `keys` in one document have the same name."""
    document_ids = tf.gather(documents.document_ids, mentions.starts)
    name_ids = compute_scoped_ids(document_ids, mentions.keys)
    anaphors = find_first_indices(name_ids)
    first_mentions = tf.searchsorted(document_ids, tf.gather(document_ids, anaphors))[:, None]
    preceding = anaphors[:, None] - tf.range(1, ANTECEDENT_COUNT)
    mask = tf.concat([preceding > first_mentions, anaphors[:, None] > first_mentions], axis=1)
    antecedents = tf.concat([tf.maximum(preceding, first_mentions), first_mentions], axis=1)

    indices = tf.cast(tf.where(mask), tf.int32)
    pair_features = describe_mention_pairs(
        documents, mentions, tf.gather(anaphors, indices[:, 0]), tf.gather_nd(antecedents, indices)
    )
    is_first_mention = tf.cast(indices[:, 1:] == ANTECEDENT_COUNT - 1, tf.float32)
    features = tf.scatter_nd(
        indices,
        tf.concat([tf.reshape(pair_features, (-1, PAIR_FEATURE_COUNT)), is_first_mention], axis=1),
        (tf.size(anaphors), ANTECEDENT_COUNT, LINK_FEATURE_COUNT),
    )
    return LinkCandidates(name_ids, anaphors, antecedents, mask, features)


def link_names(candidates: LinkCandidates, logits: tf.Tensor, mentions: Mentions) -> Links:
    """Links each name to its best antecedent, if it probably has one.

    A person's canonical name is a listed one, or else the first that is not a short form of another. A listed name is
    never linked to an earlier one, so two listed people stay distinct.

    Args:
        candidates: The candidates of `mentions`.
        logits: The `(names, ANTECEDENT_COUNT)` output of the link model.
        mentions: The mentions.
    """
    anaphors, name_count = candidates.anaphors, tf.size(candidates.anaphors)
    probabilities, name_range = candidates.compute_probabilities(logits), tf.range(name_count)
    columns = tf.argmax(probabilities[:, 1:], axis=1, output_type=tf.int32)
    targets = tf.gather(candidates.name_ids, tf.gather(candidates.antecedents, columns, batch_dims=1))
    link_probabilities, is_listed = 1 - probabilities[:, 0], tf.gather(mentions.is_listed, anaphors)
    is_linked = (link_probabilities > MIN_LINK_PROBABILITY) & ~is_listed
    roots = tf.where(is_linked, targets, name_range)
    for _ in range(_POINTER_JUMPING_STEPS):
        roots = tf.gather(roots, roots)

    features = tf.gather(candidates.features, columns, batch_dims=1)
    is_contained, contains_target = (
        is_linked & (features[:, column] > 0) for column in (FIRST_IS_CONTAINED, SECOND_IS_CONTAINED)
    )
    is_short = tf.math.unsorted_segment_sum(tf.cast(contains_target & ~is_contained, tf.int32), targets, name_count) > 0
    is_short |= is_contained | (tf.gather(mentions.ends - mentions.starts, anaphors) == 1)
    sort_keys = [tf.cast(~is_listed, tf.int32), tf.cast(is_short, tf.int32), name_range]
    is_canonical = select_segment_minima(tf.ones_like(is_short), sort_keys, roots, name_count)
    canonical_mentions = tf.math.unsorted_segment_sum(tf.where(is_canonical, anaphors, 0), roots, name_count)
    aliases = find_true_indices(is_linked & ~is_canonical & ~is_short)
    return Links(
        tf.gather(canonical_mentions, tf.gather(roots, candidates.name_ids)),
        tf.gather(anaphors, aliases),
        tf.gather(link_probabilities, aliases),
    )
