"""Features of a candidate's characters: its likelihood as one word, relative to a sequence of dictionary words."""

import functools

import numpy as np

from newword.counting.candidates import Candidates, Columns
from newword.features.segmentation import COST_UNITS_PER_NAT, NON_WORD_COST
from newword.preprocessing.dictionary import WORD_CATEGORY_COUNT, WORD_CATEGORY_TAGS, Dictionary
from newword.preprocessing.symbol_encoding import FIRST_LATIN_SYMBOL
from pentad.text.chinese_resources import MAX_WORD_LENGTH

# Pseudo-counts with which a category's character distribution is smoothed towards that of all words, and a position
# class's distribution towards that of its category.
CATEGORY_PRIOR_STRENGTH, POSITION_PRIOR_STRENGTH = 500, 1000
_POSITION_CLASS_COUNT = 9


@functools.cache
def _get_position_classes(length: int) -> list[int]:
    """Returns the class of each position of a word: first, inner or last, for a `length` of 2, 3, or 4 and more."""
    first_class = 3 * (min(max(length, 2), 4) - 2)
    return [first_class, *[first_class + 1] * (length - 2), first_class + 2][:length]


class CharacterModel:
    """A generative model of the words of `dictionary`: P(category, length) and P(character | category, position)."""

    def __init__(self, dictionary: Dictionary) -> None:
        seen_symbols = np.flatnonzero(np.bincount(dictionary.symbols))
        # ID 0 is for symbols that no dictionary word contains, including all Latin words.
        self._character_ids = np.zeros(FIRST_LATIN_SYMBOL + 1, np.int32)
        self._character_ids[seen_symbols] = np.arange(1, len(seen_symbols) + 1)
        character_count = len(seen_symbols) + 1
        counts = np.zeros((WORD_CATEGORY_COUNT, _POSITION_CLASS_COUNT, character_count), np.int32)
        for length in range(2, MAX_WORD_LENGTH + 1):
            words = np.flatnonzero(dictionary.lengths == length)
            starts, categories = dictionary.starts[words], dictionary.categories[words].astype(np.int32)
            for offset, position_class in enumerate(_get_position_classes(length)):
                character_ids = self._character_ids[dictionary.symbols[starts + offset]]
                flat_indices = (categories * _POSITION_CLASS_COUNT + position_class) * character_count + character_ids
                np.add.at(counts.reshape(-1), flat_indices, np.int32(1))
        probabilities = _smooth_counts(counts.sum(axis=(0, 1)), 1 / character_count, character_count)
        probabilities = _smooth_counts(counts.sum(axis=1, keepdims=True), probabilities, CATEGORY_PRIOR_STRENGTH)
        probabilities = _smooth_counts(counts, probabilities, POSITION_PRIOR_STRENGTH)
        # Shape (position classes, characters, categories).
        self._character_log_probabilities = np.log(probabilities).astype(np.float32).transpose(1, 2, 0).copy()
        word_counts = np.bincount(
            dictionary.lengths * WORD_CATEGORY_COUNT + dictionary.categories,
            minlength=(MAX_WORD_LENGTH + 1) * WORD_CATEGORY_COUNT,
        ).reshape(-1, WORD_CATEGORY_COUNT)
        # Shape (lengths, categories).
        self._length_log_probabilities = np.log((word_counts + 1) / len(dictionary.lengths))

    def compute_log_probabilities(self, symbols_by_position: list[np.ndarray]) -> np.ndarray:
        """Returns the joint log probability of each n-gram and category, with shape `(ngrams, categories)`.

        The n-grams all have the same length. `symbols_by_position` has one array of shape `(ngrams,)` per position.
        """
        length = len(symbols_by_position)
        return self._length_log_probabilities[length] + sum(
            self._character_log_probabilities[position_class].take(
                self._character_ids.take(symbols, mode="clip"), axis=0
            )
            for position_class, symbols in zip(_get_position_classes(length), symbols_by_position, strict=True)
        )


def _smooth_counts(counts: np.ndarray, prior: np.ndarray | float, prior_strength: float) -> np.ndarray:
    return (counts + prior_strength * prior) / (counts.sum(axis=-1, keepdims=True) + prior_strength)


def compute_character_features(candidates: Candidates, dictionary: Dictionary, word_costs: np.ndarray) -> Columns:
    """Compares each of `candidates` with its best segmentation into words of `dictionary`, under `word_costs`.

    Returns:
        These columns, whose names are stored in `model.json`:

        - one per word category: the log odds of one new word of that category against the segmentation;
        - `pieces`: the number of words in the segmentation;
        - `lone_pieces`: the number of single-character words in it;
        - `grammar_pieces`: the number of function words in it, such as particles and pronouns;
        - `suffix`: see `_compute_suffix_log_odds`.
    """
    character_model, trie = CharacterModel(dictionary), candidates.trie
    is_function_word = np.zeros(trie.node_count, bool)
    is_function_word[trie.word_nodes[dictionary.is_function_word]] = True
    log_odds = np.zeros((WORD_CATEGORY_COUNT, len(candidates)), np.float32)
    word_counts = np.zeros((3, len(candidates)), np.int8)
    for length, rows in candidates.iter_length_slices():
        symbols_by_position = list(map(trie.get_last_symbols, candidates.get_prefix_nodes(length, rows)))
        path_costs, *word_counts[:, rows] = _segment_candidates(candidates, length, rows, word_costs, is_function_word)
        log_probabilities = character_model.compute_log_probabilities(symbols_by_position)
        log_odds[:, rows] = log_probabilities.T + path_costs / COST_UNITS_PER_NAT
    names = *WORD_CATEGORY_TAGS, "pieces", "lone_pieces", "grammar_pieces"
    columns = dict(zip(names, [*log_odds, *word_counts], strict=True))
    return columns | {"suffix": _compute_suffix_log_odds(candidates, dictionary, word_costs)}


def _segment_candidates(
    candidates: Candidates, length: int, rows: slice, word_costs: np.ndarray, is_function_word: np.ndarray
) -> list[np.ndarray]:
    """Returns the cost of each row's best path, and its numbers of words, single characters and function words."""
    # A path packs its cost above the three counts, of four bits each, so one addition updates all of them.
    best_paths = np.full((length + 1, rows.stop - rows.start), NON_WORD_COST << 12)
    best_paths[0] = 0
    for start, end, nodes in candidates.iter_substring_nodes(length, rows):
        single_character_count = 1 if end - start == 1 else 0
        edges = (
            word_costs[nodes].astype(np.int64) << 12 | 1 << 8 | single_character_count << 4 | is_function_word[nodes]
        )
        np.minimum(best_paths[end], best_paths[start] + edges, out=best_paths[end])
    return [best_paths[-1] >> 12, *(best_paths[-1] >> shift & 15 for shift in (8, 4, 0))]


def _compute_suffix_log_odds(candidates: Candidates, dictionary: Dictionary, word_costs: np.ndarray) -> np.ndarray:
    """Returns the log odds, clipped at 0, that the last character is a suffix rather than a separate word.

    It is 0 unless the candidate is a dictionary word followed by one character, as 射箭队 is.
    """
    trie = candidates.trie

    def is_word_plus_character(nodes: np.ndarray) -> np.ndarray:
        return (nodes >= trie.level_starts[3]) & (trie.dictionary_counts[trie.parents[nodes]] > 0)

    # Place names and common words, but not personal or foreign names.
    word_nodes = trie.word_nodes[dictionary.categories >= list(WORD_CATEGORY_TAGS).index("place")]
    suffix_symbols = trie.get_last_symbols(word_nodes[is_word_plus_character(word_nodes)])
    suffix_counts = np.bincount(suffix_symbols, minlength=trie.alphabet_size)
    last_symbols = trie.get_last_symbols(candidates.nodes)
    suffix_probabilities = np.maximum(suffix_counts[last_symbols], 1e-9) / max(suffix_counts.sum(), 1)
    log_odds = np.log(suffix_probabilities) + word_costs[last_symbols] / COST_UNITS_PER_NAT
    return np.maximum(log_odds, 0) * is_word_plus_character(candidates.nodes)
