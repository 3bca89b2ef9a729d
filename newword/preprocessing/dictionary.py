"""jieba's dictionary as arrays of symbols."""

import dataclasses
import functools

import numpy as np

from newword.preprocessing.symbol_encoding import FIRST_HAN_SYMBOL, normalize_code_points
from pentad.text.chinese_resources import MAX_WORD_LENGTH, load_jieba_dictionary, load_stopwords

# The jieba tags of each word category. Categories have distinct character distributions, and the last one takes all
# other tags. The keys are feature names that are stored in `model.json`.
WORD_CATEGORY_TAGS = {"person": ("nr", "nrfg"), "foreign_name": ("nrt",), "place": ("ns",), "common_word": ()}
WORD_CATEGORY_COUNT = len(WORD_CATEGORY_TAGS)
# Prepositions, conjunctions, adverbs, pronouns and particles.
_FUNCTION_WORD_TAGS = ("p", "c", "d", "r", "u", "uj", "ul")


@dataclasses.dataclass(frozen=True)
class Dictionary:
    """The dictionary's words. The arrays describe only those that consist entirely of Han characters.

    Attributes:
        symbols: The concatenated symbols of the words.
        lengths: Shape `(words,)`. The number of symbols of each.
        counts: Shape `(words,)`. jieba's count of each.
        categories: Shape `(words,)`. Indices into `WORD_CATEGORY_TAGS`.
        is_function_word: Shape `(words,)`.
        non_han_words: The words with Latin letters, such as T恤, and the most common English words.
    """

    symbols: np.ndarray
    lengths: np.ndarray
    counts: np.ndarray
    categories: np.ndarray
    is_function_word: np.ndarray
    non_han_words: list[str]

    @functools.cached_property
    def starts(self) -> np.ndarray:
        """The index in `symbols` of each word's first symbol."""
        return self.lengths.cumsum() - self.lengths


@functools.cache
def load_dictionary() -> Dictionary:
    """Returns jieba's default dictionary, which is loaded once per process."""
    entries = load_jieba_dictionary()
    lengths = np.strings.str_len(entries["word"])
    code_points = entries["word"].view((np.int32, MAX_WORD_LENGTH))
    symbols = normalize_code_points(code_points[code_points > 0])
    is_han = np.ones(len(entries), bool)
    is_han[lengths.cumsum().searchsorted(np.flatnonzero(symbols < FIRST_HAN_SYMBOL), "right")] = False
    categories = np.select(
        [np.isin(entries["tag"], tags) for tags in WORD_CATEGORY_TAGS.values()],
        range(WORD_CATEGORY_COUNT),
        WORD_CATEGORY_COUNT - 1,
    )
    return Dictionary(
        symbols=symbols[np.repeat(is_han, lengths)],
        lengths=lengths[is_han].astype(np.int8),
        counts=entries["count"][is_han],
        categories=categories[is_han].astype(np.int8),
        is_function_word=np.isin(entries["tag"], _FUNCTION_WORD_TAGS)[is_han],
        non_han_words=[*entries["word"][~is_han].tolist(), *filter(str.isascii, load_stopwords("zh.baidu"))],
    )
