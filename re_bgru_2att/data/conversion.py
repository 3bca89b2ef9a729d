"""Converts between the two kinds of training data, so that either kind trains both models of a run."""

import dataclasses
import itertools
import random
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from pentad.tables import Row
from re_bgru_2att.data.examples import Example
from re_bgru_2att.data.labelled_documents import (
    ALIAS_LABEL,
    DIRECTED_LABELS,
    SYMMETRIC_LABELS,
    LabelledDocument,
    Mention,
    Triple,
    find_mentions,
)
from re_bgru_2att.data.labels import encode_relations
from re_bgru_2att.data.name_matcher import NameMatcher
from re_bgru_2att.data.relation_lexicon import read_relation_words

MAX_NEGATIVES_PER_SENTENCE = 2
# The probability that a document is appended to the previous one.
JOIN_RATE = 0.6
_SENTENCE_PATTERN = re.compile(r"[^。！？\n]+[。！？]*")


def find_directed_labels(documents: Iterable[LabelledDocument]) -> set[str]:
    """Returns the relations in `documents` that are neither built-in symmetric ones nor ever given in both orders."""
    labels, symmetric_labels = set(), {*SYMMETRIC_LABELS, ALIAS_LABEL}
    for document in documents:
        triples = {triple[:3] for triple in document.triples}
        labels |= {relation for *_, relation in triples}
        symmetric_labels |= {relation for head, tail, relation in triples if (tail, head, relation) in triples}
    return labels - symmetric_labels


def convert_rows_to_documents(
    examples: Sequence[Example], labels: Sequence[str], no_relation: str | None, directed_labels: Collection[str]
) -> list[LabelledDocument]:
    """Returns a partially labelled document for each distinct text of `examples`.

    Args:
        examples: Valid rows.
        labels: The canonical spellings of their relations.
        no_relation: The no-relation label, or None.
        directed_labels: The relations for which the order of head and tail in `examples` is reliable.
    """
    class_ids, labels = encode_relations(examples, labels)
    rows_by_text: dict[str, list[tuple[str, str, str]]] = {}
    for example, class_id in zip(examples, class_ids, strict=True):
        rows_by_text.setdefault(example.text, []).append((*example.pair, labels[class_id]))
    lexicon = read_relation_words()
    word_matcher, documents = NameMatcher(lexicon), []
    for text, rows in rows_by_text.items():
        people = {name: index for index, name in enumerate(dict.fromkeys(name for row in rows for name in row[:2]))}
        mentions = find_mentions(text, people)
        mentioned = {mention.person for mention in mentions}
        words = {lexicon[word]: word for *_, word in word_matcher.find_matches(text) if len(word) > 1}
        triples = [
            Triple(people[head], people[tail], relation, words.get(relation, ""), relation in directed_labels)
            for head, tail, relation in rows
            if head != tail and {people[head], people[tail]} <= mentioned
        ]
        documents.append(
            LabelledDocument(
                text,
                mentions,
                tuple(triple for triple in triples if triple.relation != no_relation),
                has_all_names=False,
                unrelated_pairs=tuple(triple[:2] for triple in triples if triple.relation == no_relation),
            )
        )
    return documents


def join_documents(documents: Sequence[LabelledDocument], seed: int) -> list[LabelledDocument]:
    """Concatenates random groups of the partially labelled `documents`, so that a model sees more than one sentence.

    The documents of a group share no name, and people from different ones are unrelated. `seed` selects the groups.
    """
    rng = random.Random(seed)
    joined: list[LabelledDocument] = []
    for document in rng.sample(documents, len(documents)):
        if joined and rng.random() < JOIN_RATE and joined[-1].person_by_name.keys().isdisjoint(document.person_by_name):
            joined[-1] = _concatenate_documents(joined[-1], document)
        else:
            joined.append(document)
    return joined


def _concatenate_documents(first: LabelledDocument, second: LabelledDocument) -> LabelledDocument:
    prefix = first.text if first.text.endswith(tuple("。！？")) else first.text + "。"
    first_people = {mention.person for mention in first.mentions}
    offset, shift = len(prefix), max(first_people, default=-1) + 1
    mentions = [Mention(offset + start, offset + end, shift + person) for start, end, person in second.mentions]
    triples = [triple._replace(head=shift + triple.head, tail=shift + triple.tail) for triple in second.triples]
    unrelated_pairs = [
        *(first.unrelated_pairs or ()),
        *((shift + head, shift + tail) for head, tail in second.unrelated_pairs or ()),
        *itertools.product(first_people, {mention.person for mention in mentions}),
    ]
    return dataclasses.replace(
        first,
        text=prefix + second.text,
        mentions=(*first.mentions, *mentions),
        triples=(*first.triples, *triples),
        unrelated_pairs=tuple(unrelated_pairs),
    )


def convert_document_to_rows(
    document: LabelledDocument, row: Row, no_relation: str, directed_labels: Collection[str]
) -> Iterator[Example]:
    """Yields pair rows for the people who share a sentence of `document`.

    A built-in relation has its people in text order, as in the public data sets.

    Args:
        document: A completely labelled document.
        row: The table row that it was read from.
        no_relation: The label of unrelated pairs.
        directed_labels: The relations whose reversed pair is a negative row.
    """
    stated = {frozenset(triple[:2]): triple for triple in document.triples}
    optional = {frozenset(triple[:2]) for triple in document.optional}
    for sentence in _SENTENCE_PATTERN.finditer(document.text):
        mentions = [
            mention
            for mention in document.mentions
            if sentence.start() <= mention.start < mention.end <= sentence.end()
        ]

        def build_row(head: Mention, tail: Mention, relation: str, sentence: re.Match[str] = sentence) -> Example:
            names = (document.text[mention.start : mention.end] for mention in (head, tail))
            starts = (mention.start - sentence.start() for mention in (head, tail))
            return Example(
                next(names), next(names), sentence[0], relation, next(starts), next(starts), row, is_derived=True
            )

        seen_pairs, negative_count = set(), 0
        for first, second in sorted(itertools.combinations(mentions, 2), key=lambda pair: pair[1].start - pair[0].end):
            if (pair := frozenset((first.person, second.person))) in seen_pairs:
                continue
            if len(pair) == 1:
                alias_row = build_row(first, second, ALIAS_LABEL)
                if not (alias_row.head in alias_row.tail or alias_row.tail in alias_row.head):
                    seen_pairs.add(pair)
                    yield alias_row
                continue
            seen_pairs.add(pair)
            if (triple := stated.get(pair)) and triple.word in sentence[0]:
                if triple.relation in directed_labels and triple.relation not in DIRECTED_LABELS:
                    first, second = (first, second) if first.person == triple.head else (second, first)
                    yield build_row(second, first, no_relation)
                yield build_row(first, second, triple.relation)
            elif pair not in stated and pair not in optional and negative_count < MAX_NEGATIVES_PER_SENTENCE:
                negative_count += 1
                yield build_row(first, second, no_relation)
