"""Builds the examples that a teacher labels: unlabelled rows, other pairs in known texts, and augmented rows."""

import dataclasses
import random
from collections.abc import Iterator, Sequence

from pentad.data.filtering import filter_valid_examples
from pentad.training.distribution import broadcast_from_chief
from re_bgru_2att.config import RelationConfig
from re_bgru_2att.data.examples import NO_OFFSET, Example, compute_tail_first_fraction
from re_bgru_2att.data.name_matcher import NameMatcher
from re_bgru_2att.data.relation_lexicon import read_relation_words
from re_bgru_2att.extraction.distant_supervision import MAX_SENTENCE_LENGTH, NEGATIVE_PAIR_WINDOW
from re_bgru_2att.extraction.sentence_splitter import iter_sentences
from re_bgru_2att.ner.conll import TaggedSentence, tag_relation_examples
from re_bgru_2att.ner.metrics import predict_spans
from re_bgru_2att.ner.tagger import NameTagger
from re_bgru_2att.training.setup import find_example_errors

SUBSTITUTIONS_PER_EXAMPLE = 2


def prepare_unlabelled_examples(examples: Sequence[Example], config: RelationConfig) -> list[Example]:
    """Returns the rows in `examples` that are valid under `config`, followed by the sentences of its raw texts.

    Invalid rows are logged, and sentences longer than `MAX_SENTENCE_LENGTH` are dropped.
    """
    rows, raw_texts = _partition_by_entities(examples)
    if rows:
        requirement = "An unlabelled row must have both of its names in its text, or no names"
        rows = filter_valid_examples(rows, find_example_errors(rows, config), requirement)
    sentences = (dataclasses.replace(example, text=text) for text, example in iter_sentences(raw_texts))
    return [*rows, *(sentence for sentence in sentences if len(sentence.text) <= MAX_SENTENCE_LENGTH)]


def build_transfer_set(
    train_examples: Sequence[Example], unlabelled_examples: Sequence[Example], tagger: NameTagger | None, seed: int
) -> list[Example]:
    """Returns the unlabelled rows, new entity pairs in all texts, and training rows with another relation word.

    Args:
        train_examples: The training set.
        unlabelled_examples: The result of `prepare_unlabelled_examples`.
        tagger: Finds additional names. With None, only the names in `train_examples` are paired.
        seed: The random seed.
    """
    rng = random.Random(seed)
    rows, sentences = _partition_by_entities(unlabelled_examples)
    existing_keys = {(frozenset(example.pair), example.text) for example in (*train_examples, *rows)}
    new_pairs = [
        example
        for example in _generate_entity_pairs(train_examples, sentences, tagger, rng)
        if (frozenset(example.pair), example.text) not in existing_keys
    ]
    return [*rows, *new_pairs, *_substitute_relation_words(train_examples, rng)]


def _partition_by_entities(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Returns the examples that have a head or a tail, and those that have neither."""
    with_entities = [example for example in examples if any(example.pair)]
    return with_entities, [example for example in examples if not any(example.pair)]


def _generate_entity_pairs(
    train_examples: Sequence[Example], raw_sentences: Sequence[Example], tagger: NameTagger | None, rng: random.Random
) -> Iterator[Example]:
    examples_by_text = {
        example.text: example
        for example in (*raw_sentences, *train_examples)
        if len(example.text) <= MAX_SENTENCE_LENGTH
    }
    annotated_spans = {sentence.text: sentence.spans for sentence in tag_relation_examples(train_examples)}
    sentences = [TaggedSentence(text, annotated_spans.get(text, ())) for text in examples_by_text]
    if tagger:
        predicted_spans = broadcast_from_chief(predict_spans(sentences, tagger.find_names))
    else:
        predicted_spans = [[] for _ in sentences]
    tail_first_fraction = compute_tail_first_fraction(train_examples)
    for sentence, additional_spans in zip(sentences, predicted_spans, strict=True):
        text, spans = sentence.text, sentence.merge_spans(additional_spans).spans
        for index, first_span in enumerate(spans):
            for second_span in spans[index + 1 : index + 1 + NEGATIVE_PAIR_WINDOW]:
                head, tail = (text[start:end] for start, end in (first_span, second_span))
                if head != tail:
                    if rng.random() < tail_first_fraction:
                        head, tail = tail, head
                    yield Example(head, tail, text, "", NO_OFFSET, NO_OFFSET, examples_by_text[text].row)


def _substitute_relation_words(train_examples: Sequence[Example], rng: random.Random) -> Iterator[Example]:
    """Replaces one relation word with a random one, so that rare words occur in in-domain sentences."""
    words = [word for word in read_relation_words() if len(word) > 1]
    matcher = NameMatcher(words)
    for example in train_examples:
        if matches := list(matcher.find_matches(example.text)):
            for start, end, _ in rng.choices(matches, k=SUBSTITUTIONS_PER_EXAMPLE):
                text = example.text[:start] + rng.choice(words) + example.text[end:]
                yield Example(example.head, example.tail, text, "", NO_OFFSET, NO_OFFSET, example.row)
