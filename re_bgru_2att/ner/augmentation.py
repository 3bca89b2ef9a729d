"""Augments each epoch's sentences, so that the tagger generalizes to unseen names instead of memorizing them."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from re_bgru_2att.ner.conll import TaggedSentence, count_characters
from re_bgru_2att.ner.gazetteer import Gazetteer

NAME_REPLACEMENT_RATE = 0.35
SYNTHETIC_SENTENCE_COUNT, WORDS_PER_SYNTHETIC_SENTENCE = 600, 12
# Gazetteer names are noisy, so they are used only with fewer completely annotated characters than this.
LOW_RESOURCE_CHARACTERS = 300_000
# What follows each word of a synthetic sentence; usually nothing.
_WORD_SEPARATORS = [*"，，、的和", *[""] * 15]

# A piece of a sentence, and whether it is a name.
type _Segment = tuple[str, bool]


def augment_sentences(
    sentences: Sequence[TaggedSentence], gazetteer: Gazetteer, rng: np.random.Generator
) -> list[TaggedSentence]:
    """Returns shuffled `sentences` with some names replaced, and synthetic sentences if annotated text is scarce.

    Replacement names come from `sentences` and from `gazetteer`. All random draws use `rng`.
    """
    corpus_names = sorted({sentence.text[start:end] for sentence in sentences for start, end in sentence.spans})
    span_count = sum(len(sentence.spans) for sentence in sentences)
    complete_characters = count_characters(sentence for sentence in sentences if sentence.is_complete)
    is_low_resource = complete_characters < LOW_RESOURCE_CHARACTERS
    name_pool = gazetteer.generate_names(span_count // (4 if is_low_resource else 2), rng)
    name_pool += gazetteer.sample_names(span_count // 4 if is_low_resource else 0, rng)
    name_pool += [corpus_names[index] for index in rng.integers(len(corpus_names), size=span_count - len(name_pool))]
    draws = zip(rng.permutation(span_count), rng.random(span_count) < NAME_REPLACEMENT_RATE, strict=True)
    replacements = (name_pool[index] if is_replaced else "" for index, is_replaced in draws)
    augmented = [_join_segments(_replace_names(sentence, replacements), sentence.is_complete) for sentence in sentences]
    if is_low_resource:
        augmented += _generate_synthetic_sentences(gazetteer, rng)
    return [augmented[index] for index in rng.permutation(len(augmented))]


def _replace_names(sentence: TaggedSentence, replacements: Iterator[str]) -> Iterator[_Segment]:
    """Consumes one of `replacements` for each span of `sentence`. An empty replacement keeps the original name."""
    position = 0
    for (start, end), replacement in zip(sentence.spans, replacements, strict=False):
        yield sentence.text[position:start], False
        # A single character is a surname before a title, where a full name would be ungrammatical.
        yield replacement if len(replacement) > 1 and end - start > 1 else sentence.text[start:end], True
        position = end
    yield sentence.text[position:], False


def _generate_synthetic_sentences(gazetteer: Gazetteer, rng: np.random.Generator) -> Iterator[TaggedSentence]:
    """Yields random words with one name among them, because a small corpus has few locations and rare words."""
    words = gazetteer.sample_non_names(SYNTHETIC_SENTENCE_COUNT * WORDS_PER_SYNTHETIC_SENTENCE, rng)
    separated_words = map("".join, zip(words, rng.choice(_WORD_SEPARATORS, len(words)), strict=True))
    names = gazetteer.generate_names(SYNTHETIC_SENTENCE_COUNT // 2, rng)
    names += gazetteer.sample_names(SYNTHETIC_SENTENCE_COUNT // 2, rng)
    contexts = itertools.batched(separated_words, WORDS_PER_SYNTHETIC_SENTENCE, strict=True)
    for name, context in zip(names, contexts, strict=True):
        name_index = rng.integers(WORDS_PER_SYNTHETIC_SENTENCE + 1)
        prefix, suffix = "".join(context[:name_index]), "".join(context[name_index:])
        yield _join_segments([(prefix, False), (name, True), (suffix, False)], is_complete=True)


def _join_segments(segments: Iterable[_Segment], is_complete: bool) -> TaggedSentence:
    text, spans = "", []
    for segment, is_name in segments:
        if is_name:
            spans.append((len(text), len(text) + len(segment)))
        text += segment
    return TaggedSentence(text, tuple(spans), is_complete)
