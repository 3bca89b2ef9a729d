"""Distant supervision: a sentence that mentions a known pair is labelled with that pair's relation."""

import collections
import itertools
import random
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from pentad.console import format_truncated_list, log
from pentad.data.entity_pairs import EntityPair
from pentad.errors import InputError
from re_bgru_2att.data.name_matcher import NameMatch, NameMatcher
from re_bgru_2att.data.relation_lexicon import look_up_relation
from re_bgru_2att.extraction.documents import DocumentChunk
from re_bgru_2att.extraction.sentence_splitter import iter_sentences

NO_RELATION_LABEL = "unknown"
MAX_SENTENCE_LENGTH = 500
# A warning is logged if there are fewer negative candidates than this for each positive row.
MIN_NEGATIVE_RATIO = 0.1
# A mention forms negative pairs only with this many following mentions, so that a long list of names does not
# dominate the negative class.
NEGATIVE_PAIR_WINDOW = 3
MAX_NEGATIVES_PER_SENTENCE = 3
# The number of characters after a pair that are searched for a relation word.
_SUFFIX_LENGTH = 6


class DistantSupervisor:
    """Generates training rows from raw text.

    Args:
        pairs: The known pairs, each with its relation word.
        lexicon: The relation of each relation word.
        seed: The seed for sampling negative rows.
    """

    def __init__(self, pairs: Sequence[EntityPair], lexicon: Mapping[str, str], seed: int) -> None:
        self._rng, self._lexicon = random.Random(seed), lexicon
        self._labelled_pairs_by_names: dict[frozenset[str], list[tuple[EntityPair, str]]] = {}
        unmapped_word_counts: collections.Counter[str] = collections.Counter()
        relation_words = {pair.relation_word for pair in pairs}
        relation_by_word = {word: look_up_relation(word, lexicon) for word in relation_words}
        for pair in pairs:
            # A pair whose word has no class yields no positive row, but must not yield a negative row either.
            labelled_pairs = self._labelled_pairs_by_names.setdefault(frozenset((pair.head, pair.tail)), [])
            if relation := relation_by_word[pair.relation_word]:
                labelled_pairs.append((pair, relation))
            else:
                unmapped_word_counts[pair.relation_word] += 1
        if unmapped_word_counts:
            words = format_truncated_list([word or "(empty)" for word, _ in unmapped_word_counts.most_common()])
            log.warning(
                f"Skipped {unmapped_word_counts.total():,} pairs whose word has no class: {words}. See --words."
            )
        self._relations = list(dict.fromkeys(lexicon.values()))
        self._name_matcher = NameMatcher({name for pair in pairs for name in (pair.head, pair.tail) if len(name) > 1})
        self._word_matcher = NameMatcher(word for word in lexicon if len(word) > 1)

    def label_chunks(self, chunks: Iterable[DocumentChunk], negative_ratio: float) -> list[dict[str, Any]]:
        """Labels the distinct sentences of a corpus.

        Args:
            chunks: The corpus.
            negative_ratio: The maximum number of `NO_RELATION_LABEL` rows for each positive row.

        Returns:
            The positive rows and then the sampled negative rows, each with `head`, `tail`, `relation`, `text`,
            `head_start`, `tail_start` and `source`.
        """
        positive_rows, negative_rows, seen_texts = [], [], set()
        for text, chunk in iter_sentences(chunks):
            mentions = list(self._name_matcher.find_matches(text))
            if len(mentions) > 1 and len(text) <= MAX_SENTENCE_LENGTH and text not in seen_texts:
                seen_texts.add(text)
                positive_rows += [{**row, "source": chunk.source} for row in self._iter_positive_rows(text, mentions)]
                negative_rows += [{**row, "source": chunk.source} for row in self._sample_negative_rows(text, mentions)]
        if not positive_rows:
            raise InputError(
                "No sentence mentions a known pair that has a class. Check the pairs, or crawl more pages."
            )
        if negative_ratio and len(negative_rows) < MIN_NEGATIVE_RATIO * len(positive_rows):
            log.warning(
                f"Only {len(negative_rows):,} pairs of listed people are unrelated, so a model would predict too many "
                "relations. List more pairs, or add negative rows."
            )
        negative_count = min(len(negative_rows), round(negative_ratio * len(positive_rows)))
        rows = positive_rows + self._rng.sample(negative_rows, negative_count)
        label_counts = collections.Counter(row["relation"] for row in rows)
        summary = ", ".join(f"{label} {count:,}" for label, count in label_counts.most_common())
        log.info(f"{len(rows):,} rows: {summary}.")
        return rows

    def _iter_positive_rows(self, text: str, mentions: list[NameMatch]) -> Iterator[dict[str, Any]]:
        """Yields one row for each known pair in `text`, at its closest two mentions."""
        closest_mentions: dict[frozenset[str], tuple[NameMatch, NameMatch]] = {}
        for first, second in sorted(itertools.combinations(mentions, 2), key=lambda pair: pair[1][0] - pair[0][1]):
            closest_mentions.setdefault(frozenset((first[2], second[2])), (first, second))
        expressed_relations = {self._lexicon[word] for *_, word in self._word_matcher.find_matches(text)}

        def get_priority(labelled_pair: tuple[EntityPair, str]) -> tuple[bool, int]:
            """Prefers a class that has a word in `text`, and then the earliest class in the lexicon."""
            _, relation = labelled_pair
            return relation not in expressed_relations, self._relations.index(relation)

        for names, (first, second) in closest_mentions.items():
            if len(names) == 2 and (labelled_pairs := self._labelled_pairs_by_names.get(names)):
                pair, relation = min(labelled_pairs, key=get_priority)
                head, tail = (first, second) if first[2] == pair.head else (second, first)
                yield _build_row(head, tail, relation, text)

    def _sample_negative_rows(self, text: str, mentions: list[NameMatch]) -> list[dict[str, Any]]:
        row_by_names = {}
        for index, first in enumerate(mentions):
            for second in mentions[index + 1 : index + 1 + NEGATIVE_PAIR_WINDOW]:
                names = frozenset((first[2], second[2]))
                is_unknown_pair = len(names) == 2 and names not in self._labelled_pairs_by_names
                if is_unknown_pair and not self._has_relation_word(text, first, second):
                    head, tail = self._rng.sample((first, second), 2)
                    row_by_names[names] = _build_row(head, tail, NO_RELATION_LABEL, text)
        return self._rng.sample(list(row_by_names.values()), min(len(row_by_names), MAX_NEGATIVES_PER_SENTENCE))

    def _has_relation_word(self, text: str, first: NameMatch, second: NameMatch) -> bool:
        """Detects likely false negatives such as X的妻子Y, because the known pairs are incomplete."""
        (_, first_end, _), (second_start, second_end, _) = first, second
        infix, suffix = text[first_end:second_start], text[second_end : second_end + _SUFFIX_LENGTH]
        if any(self._name_matcher.find_matches(infix)) or re.search("[，；].*[，；]", infix):
            return False
        return any(self._word_matcher.find_matches(infix)) or any(self._word_matcher.find_matches(suffix))


def _build_row(head: NameMatch, tail: NameMatch, relation: str, text: str) -> dict[str, Any]:
    (head_start, _, head_name), (tail_start, _, tail_name) = head, tail
    return {
        "head": head_name,
        "tail": tail_name,
        "relation": relation,
        "text": text,
        "head_start": head_start,
        "tail_start": tail_start,
    }
