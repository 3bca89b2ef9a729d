"""Builds the inputs and the targets of the document model for a batch of labelled documents."""

import collections
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from pentad.tensor_ops import to_string_tensor
from re_bgru_2att.data.labelled_documents import LabelledDocument, Triple
from re_bgru_2att.extraction.alias_linking import LinkCandidates, find_link_candidates
from re_bgru_2att.extraction.mention_detection import Mentions
from re_bgru_2att.extraction.mention_features import FIRST_IS_CONTAINED, SECOND_IS_CONTAINED
from re_bgru_2att.extraction.passages import Passages, build_passages
from re_bgru_2att.extraction.preprocessor import DocumentPreprocessor
from re_bgru_2att.extraction.vocabulary import DocumentVocabulary
from re_bgru_2att.ner.trainer import MISSING_ANNOTATION_RATE, encode_tags


class DocumentInputs(NamedTuple):
    """The preprocessing of a batch, with its labelled mentions in place of predicted ones.

    `character_ids`, `document_ids` and `segment_ids` are those of `EncodedDocuments`. `source_offsets` has the offset
    of each position in the concatenated texts, and `person_ids` the person of each mention, unique in the batch.
    """

    character_ids: tf.Tensor
    document_ids: tf.Tensor
    segment_ids: tf.Tensor
    source_offsets: tf.Tensor
    mentions: Mentions
    person_ids: tf.Tensor
    links: LinkCandidates
    passages: Passages


class DocumentTargets(NamedTuple):
    """The labels of a batch. A mask has every answer that is acceptable, so it can express partial knowledge.

    Attributes:
        tags: `(positions,)` name tags.
        missing_rates: `(positions,)`: the probability that a name at each position is not labelled.
        link_mask: `(names, 1 + ANTECEDENT_COUNT)`, as in `LinkCandidates.compute_probabilities`.
        class_mask: `(bags, classes)`. The person with the lower id is the first of a bag.
        word_ids: `(bags,)`: the id of each bag's relation word, or -1.
        word_mask: `(words + 1, positions)`: the occurrences of each relation word; the last row is false.
        joins: `(positions,)`: 1 if the next character is in the same relation word, 0 at its borders, otherwise -1.
    """

    tags: Any
    missing_rates: Any
    link_mask: Any
    class_mask: Any
    word_ids: Any
    word_mask: Any
    joins: Any


class BatchBuilder:
    """Converts labelled documents with `preprocessor`, `vocabulary` and the setting `passage_length`.

    Attributes:
        input_spec: The nested `tf.TensorSpec`s of `DocumentInputs`.
        target_spec: Those of `DocumentTargets`.
    """

    def __init__(self, preprocessor: DocumentPreprocessor, vocabulary: DocumentVocabulary, passage_length: int) -> None:
        self._vocabulary = vocabulary

        def build_inputs(texts: tf.Tensor, spans: tf.Tensor, person_ids: tf.Tensor) -> DocumentInputs:
            documents = preprocessor(texts)
            source_offsets = documents.sentences.source_indices
            starts, ends = (tf.searchsorted(source_offsets, offsets) for offsets in tf.unstack(spans, axis=1))
            is_visible = starts < ends
            starts, ends, person_ids = (tf.boolean_mask(values, is_visible) for values in (starts, ends, person_ids))
            mentions = Mentions.from_spans(documents, starts, ends)
            links = find_link_candidates(documents, mentions)
            passages = build_passages(documents, mentions, person_ids, passage_length)
            ids = documents.character_ids, documents.document_ids, documents.segment_ids
            return DocumentInputs(*ids, source_offsets, mentions, person_ids, links, passages)

        specs = [tf.TensorSpec([None], tf.string), tf.TensorSpec([None, 2], tf.int32), tf.TensorSpec([None], tf.int32)]
        self._build_inputs = tf.function(build_inputs, specs, autograph=False).get_concrete_function()
        self.input_spec = tf.nest.map_structure(tf.TensorSpec.from_tensor, self._build_inputs.structured_outputs)
        ranks, dtypes = (1, 1, 2, 2, 1, 2, 1), (tf.int32, tf.float32, tf.bool, tf.bool, tf.int32, tf.bool, tf.float32)
        self.target_spec = DocumentTargets(*map(tf.TensorSpec, ([None] * rank for rank in ranks), dtypes, strict=True))

    def build_batch(self, documents: Sequence[LabelledDocument]) -> tuple[DocumentInputs, DocumentTargets]:
        """Returns the inputs and the targets of `documents`, as NumPy arrays."""
        text_starts = np.cumsum([0, *(len(document.text) for document in documents)])
        people = sorted({(index, mention.person) for index, doc in enumerate(documents) for mention in doc.mentions})
        id_by_person = {person: person_id for person_id, person in enumerate(people)}
        mentions = [
            (text_starts[index] + start, text_starts[index] + end, id_by_person[index, person])
            for index, document in enumerate(documents)
            for start, end, person in document.mentions
        ]
        table = np.array(mentions, np.int32).reshape(-1, 3)
        texts = to_string_tensor([document.text for document in documents])
        tensors = self._build_inputs(texts, tf.constant(table[:, :2]), tf.constant(table[:, 2]))
        inputs = tf.nest.map_structure(lambda tensor: tensor.numpy(), tensors)

        has_all_names = np.array([document.has_all_names for document in documents])[inputs.document_ids]
        missing_rates = np.where(has_all_names, 0, MISSING_ANNOTATION_RATE).astype(np.float32)
        for document, start in zip(documents, text_starts, strict=False):
            for name in document.optional_people:
                for first, end in _find_occurrences(name, document.text, start, inputs):
                    missing_rates[first:end] = 1
        spans = np.stack([inputs.mentions.starts, inputs.mentions.ends], axis=1)
        class_mask, words = self._build_bag_targets(documents, people, inputs)
        return inputs, DocumentTargets(
            encode_tags(spans, len(missing_rates) + 1)[:-1],
            missing_rates,
            _build_link_mask(inputs, np.array([document.unrelated_pairs is not None for document in documents])),
            class_mask,
            *_build_word_targets(words, documents, text_starts, inputs),
        )

    def _build_bag_targets(
        self, documents: Sequence[LabelledDocument], people: list[tuple[int, int]], inputs: DocumentInputs
    ) -> tuple[np.ndarray, list[tuple[int, str] | None]]:
        """Returns the class mask, and the document and the relation word of each bag that has one."""
        stated, optional = (collections.defaultdict[Any, list[Triple]](list) for _ in range(2))
        for index, document in enumerate(documents):
            for triples_by_pair, triples in ((stated, document.triples), (optional, document.optional)):
                for triple in triples:
                    triples_by_pair[index, *sorted(triple[:2])].append(triple)

        # A pair can be in several passages. Only the one with its closest mentions must state the relation.
        pairs = inputs.passages.pairs
        order = np.argsort(np.abs(np.diff(inputs.mentions.starts[np.stack([pairs.anchors, pairs.targets])], axis=0)[0]))
        closest_pairs = order[np.sort(np.unique(pairs.bags[order], return_index=True)[1])]
        bag_people = np.sort(inputs.passages.row_people[pairs.rows[closest_pairs]], axis=1)
        class_mask = np.zeros((len(closest_pairs), 1 + 2 * len(self._vocabulary.relations)), bool)
        words: list[tuple[int, str] | None] = [None] * len(closest_pairs)
        seen_keys = set()
        for bag, (first_id, second_id) in zip(pairs.bags[closest_pairs].tolist(), bag_people.tolist(), strict=True):
            (index, first), (_, second) = people[first_id], people[second_id]
            key, unrelated_pairs = (index, first, second), documents[index].unrelated_pairs
            is_required = key in stated and key not in seen_keys
            seen_keys.add(key)
            for triple in stated.get(key, []) if is_required else [*stated.get(key, []), *optional.get(key, [])]:
                class_mask[bag, self._vocabulary.find_classes(triple, first)] = True
            class_mask[bag, 0] = not (is_required and class_mask[bag].any())
            if is_required:
                words[bag] = (index, stated[key][0].word) if stated[key][0].word else None
            elif unrelated_pairs is not None and not {(first, second), (second, first)} & {*unrelated_pairs}:
                class_mask[bag] = True
        return class_mask, words


def _find_occurrences(word: str, text: str, text_start: int, inputs: DocumentInputs) -> list[list[int]]:
    """Returns the first and the end position of each `word` in the document `text`, which is at `text_start`."""
    spans = np.array([match.span() for match in re.finditer(re.escape(word), text)], int).reshape(-1, 2)
    return [span for span in np.searchsorted(inputs.source_offsets, text_start + spans).tolist() if span[0] < span[1]]


def _build_link_mask(inputs: DocumentInputs, is_partial_document: np.ndarray) -> np.ndarray:
    links = inputs.links
    is_same_person = (inputs.person_ids[links.antecedents] == inputs.person_ids[links.anaphors, None]) & links.mask
    # In a partially labelled document, a name that contains another may or may not be the same person.
    is_partial = is_partial_document[inputs.document_ids[inputs.mentions.starts[links.anaphors]], None]
    is_unknown = is_partial & links.features[..., [FIRST_IS_CONTAINED, SECOND_IS_CONTAINED]].any(axis=-1)
    return np.hstack([~is_same_person.any(axis=1, keepdims=True), is_same_person | is_unknown])


def _build_word_targets(
    bag_words: list[tuple[int, str] | None],
    documents: Sequence[LabelledDocument],
    text_starts: np.ndarray,
    inputs: DocumentInputs,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    id_by_word = {word: word_id for word_id, word in enumerate(dict.fromkeys(filter(None, bag_words)))}
    word_mask = np.zeros((len(id_by_word) + 1, len(inputs.character_ids)), bool)
    joins = np.full(len(inputs.character_ids), -1, np.float32)
    # A longer word is written later, so that it overrides a word that is part of it.
    for (index, word), word_id in sorted(id_by_word.items(), key=lambda item: len(item[0][1])):
        for first, end in _find_occurrences(word, documents[index].text, text_starts[index], inputs):
            word_mask[word_id, first:end] = True
            joins[max(first - 1, 0) : end] = 0
            joins[first : end - 1] = 1
    return np.array([id_by_word[word] if word else -1 for word in bag_words], np.int32), word_mask, joins
