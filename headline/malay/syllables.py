"""Rule-based syllabification of Malay words. The patterns are valid in both `re` and TensorFlow's RE2."""

import functools
import re
from collections.abc import Iterable

WORD_END_MARKER = "_"
SYLLABLE_SEPARATOR = " "

_VOWEL = "[aeiouàáâäèéêëìíîïòóôöùúûü]"
_CONSONANT_LETTER = "[b-df-hj-np-tv-zçñ]"
# A digraph is one consonant, so it is never split.
_CONSONANT = f"(?:ng|ny|sy|kh|gh|{_CONSONANT_LETTER})"
# The complex onsets of loanwords, which are recognized only after a closed syllable.
_ONSET_CLUSTER = "(?:[bdfgkpt]r|[bfgkp]l)"

# Each pattern matches a syllable boundary between its two groups. RE2 has no look-ahead, so one vowel cannot end a
# match and start the next; the affected patterns are applied twice.
_BOUNDARY_PATTERNS = [
    *[f"({_VOWEL})({_CONSONANT}{_VOWEL})"] * 2,
    *[f"({_VOWEL}{_CONSONANT})((?:{_CONSONANT}|{_ONSET_CLUSTER}){_VOWEL})"] * 2,
    *[f"({_VOWEL}{_CONSONANT}{{2}})({_CONSONANT}{{1,3}}{_VOWEL})"] * 2,
    # Adjacent vowels are split, except for a glide from i or u, and the diphthongs ai, au and oi in an open syllable.
    *["([aeo])([aeo])"] * 2,
    "(e)([iu])",
    "([ou])(u)",
    "(i)(i)",
    f"([ao])([iu]{_CONSONANT_LETTER})",
    f"({_VOWEL}{{2}})({_VOWEL})",
    "([a-z0-9][-'’])([a-z])",
]
SYLLABLE_REWRITES = [(f"(?i){pattern}", rf"\1{SYLLABLE_SEPARATOR}\2") for pattern in _BOUNDARY_PATTERNS]
_COMPILED_PATTERNS = [re.compile(pattern) for pattern, _ in SYLLABLE_REWRITES]


def split_syllables(text: str) -> list[str]:
    """Returns the syllables of `text`, with `_` after each word's last. Case, digits and punctuation are preserved."""
    return [syllable for word in text.split() for syllable in _syllabify_word(word)]


def join_syllables(syllables: Iterable[str]) -> str:
    """Inverts `split_syllables`: returns the words of `syllables`, delimited by single spaces."""
    pieces = (f"{syllable[:-1]} " if syllable.endswith(WORD_END_MARKER) else syllable for syllable in syllables)
    return "".join(pieces).rstrip(" ")


@functools.lru_cache(maxsize=100_000)
def _syllabify_word(word: str) -> list[str]:
    for pattern in _COMPILED_PATTERNS:
        word = pattern.sub(_insert_separator, word)
    return (word + WORD_END_MARKER).split(SYLLABLE_SEPARATOR)


def _insert_separator(match: re.Match[str]) -> str:
    return match[1] + SYLLABLE_SEPARATOR + match[2]
