"""Word and character statistics from jieba, which let the tagger learn from few annotated sentences."""

import dataclasses
import functools
import itertools
import warnings
from collections.abc import Sequence

import numpy as np

from pentad.text.chinese_resources import load_jieba_dictionary
from re_bgru_2att.ner.tag_ids import UNKNOWN_ID

# Coarse parts of speech. The person categories come first.
_PERSON, _FOREIGN_PERSON, _LOCATION, _OTHER_PROPER_NOUN, _NOUN, _VERB, _OTHER = range(7)
_CATEGORY_BY_POS_TAG = {
    "nr": _PERSON,
    "nrfg": _PERSON,
    "nrt": _FOREIGN_PERSON,
    "ns": _LOCATION,
    "nt": _OTHER_PROPER_NOUN,
    "nz": _OTHER_PROPER_NOUN,
    "j": _OTHER_PROPER_NOUN,
    "n": _NOUN,
    "v": _VERB,
    "vn": _VERB,
}
_FREQUENCY_BIN_EDGES = (4, 30, 500)
_FREQUENCY_BIN_COUNT = len(_FREQUENCY_BIN_EDGES) + 1
# The states of jieba's hidden Markov model whose emission probabilities are features: (BMES position, POS tag).
_HMM_STATES = [
    (position, pos_tag)
    for pos_tag, positions in (("nr", "BMES"), ("nrt", "BME"), ("ns", "BE"))
    for position in positions
]
_MIN_EMISSION_LOG_PROBABILITY = -14.0


@dataclasses.dataclass(frozen=True)
class Gazetteer:
    """A dictionary of words with their parts of speech and frequencies.

    Attributes:
        words: The words in ascending order of frequency, so that the more frequent one wins a hash collision.
        word_classes: `(words,)` ids from 1, each of which combines a part of speech and a frequency bin.
        word_counts: `(words,)` corpus frequencies.
        emission_log_probabilities: For each (BMES position, POS tag) state, the log probability of each character.
    """

    words: list[str]
    word_classes: np.ndarray
    word_counts: np.ndarray
    emission_log_probabilities: dict[tuple[str, str], dict[str, float]]

    @functools.cached_property
    def word_lengths(self) -> np.ndarray:
        """The `(words,)` lengths in characters."""
        return np.array([len(word) for word in self.words], int)

    def compute_character_features(self, characters: Sequence[str]) -> np.ndarray:
        """Returns a `(len(characters), CHARACTER_FEATURE_COUNT)` matrix.

        Its columns measure how frequent each character is at each position of a name, and in other words.
        """
        id_by_character = {character: index for index, character in enumerate(characters)}
        # These arrays have one element for each character of the concatenated words.
        character_ids = np.array([id_by_character.get(character, UNKNOWN_ID) for character in "".join(self.words)], int)
        word_indices = np.repeat(np.arange(len(self.words)), self.word_lengths)
        is_word_start, categories = np.diff(word_indices, prepend=-1) > 0, self._categories[word_indices]
        is_person, is_non_name = categories == _PERSON, categories > _FOREIGN_PERSON

        def compute_log_counts(mask: np.ndarray, word_weights: np.ndarray | None = None) -> np.ndarray:
            weights = mask if word_weights is None else mask * word_weights[word_indices]
            return np.log1p(np.bincount(character_ids, weights, len(characters)))

        def compute_emission_scores(state: tuple[str, str]) -> np.ndarray:
            emissions, floor = self.emission_log_probabilities.get(state, {}), _MIN_EMISSION_LOG_PROBABILITY
            return np.array([max(emissions.get(character, floor) - floor, 0) for character in characters])

        columns = [
            compute_log_counts(is_person & is_word_start),
            compute_log_counts(is_person & ~is_word_start),
            compute_log_counts(categories == _FOREIGN_PERSON),
            compute_log_counts(is_non_name),
            compute_log_counts(is_non_name, self.word_counts) / 2,
            compute_log_counts(self.word_lengths[word_indices] == 1, self.word_counts) / 2,
            *(compute_emission_scores(state) / 2 for state in _HMM_STATES),
            4.0 * np.array([character.isascii() and character.isalpha() for character in characters]),
        ]
        return np.stack(columns, axis=1).astype(np.float32) / 4

    def generate_names(self, count: int, rng: np.random.Generator) -> list[str]:
        """Returns `count` synthetic names, a third of two characters and the rest of three; none without `words`.

        Each character is drawn with `rng` from the emission distribution of its position in a name.
        """
        if not self.words:
            return []
        characters_by_position = []
        for position in "BME":
            characters, log_probabilities = zip(*self.emission_log_probabilities[position, "nr"].items(), strict=True)
            probabilities = np.exp(log_probabilities)
            characters_by_position.append(rng.choice(characters, count, p=probabilities / probabilities.sum()))
        middle_characters = characters_by_position[1]
        middle_characters[: count // 3] = ""
        return list(map("".join, zip(*characters_by_position, strict=True)))

    def sample_names(self, count: int, rng: np.random.Generator) -> list[str]:
        """Returns `count` names drawn from `words` with `rng`. An eighth are two foreign names joined by "·"."""
        foreign_names = self._sample_words(self._categories == _FOREIGN_PERSON, 0.5, count // 8 * 2, rng)
        # Most two-character entries that jieba tags as names are common words.
        is_long_name = (self._categories <= _FOREIGN_PERSON) & (self.word_lengths > 2)
        names = self._sample_words(is_long_name, 0.5, count - count // 8, rng)
        return [*map("·".join, itertools.batched(foreign_names, 2, strict=True)), *names]

    def sample_non_names(self, count: int, rng: np.random.Generator) -> list[str]:
        """Returns `count` words that are not person names, including locations, drawn with `rng`."""
        return self._sample_words(self._categories > _FOREIGN_PERSON, 0.75, count, rng)

    def _sample_words(self, mask: np.ndarray, exponent: float, count: int, rng: np.random.Generator) -> list[str]:
        """Draws from the words in `mask`, with probabilities proportional to `word_counts ** exponent`."""
        if not self.words:
            return []
        weights = mask * self.word_counts**exponent
        return [self.words[index] for index in rng.choice(len(weights), count, p=weights / weights.sum())]

    @property
    def _categories(self) -> np.ndarray:
        return (self.word_classes - 1) // _FREQUENCY_BIN_COUNT


EMPTY_GAZETTEER = Gazetteer([], np.zeros(0, int), np.zeros(0, int), {})


@functools.cache
def load_jieba_gazetteer() -> Gazetteer:
    """Returns jieba's dictionary together with the emission probabilities of its part-of-speech tagger."""
    with warnings.catch_warnings(action="ignore"):
        from jieba.posseg import prob_emit

    entries = load_jieba_dictionary()
    word_counts = entries["count"].astype(int)
    categories = np.array([_CATEGORY_BY_POS_TAG.get(pos_tag, _OTHER) for pos_tag in entries["tag"].tolist()])
    word_classes = 1 + categories * _FREQUENCY_BIN_COUNT + np.digitize(word_counts, _FREQUENCY_BIN_EDGES)
    order = np.argsort(word_counts, kind="stable")
    return Gazetteer(entries["word"][order].tolist(), word_classes[order], word_counts[order], prob_emit.P)
