"""Derives headline forms by affix stripping: `melancarkan` becomes `lancarkan`, `lancar` or `melancar`."""

import re
from collections.abc import Mapping

from headline.malay.word_lists import SHORT_FORMS

FORM_COUNT = 4  # Including the unchanged word, which is the first form.
MIN_STEM_LENGTH = 4

# Each allomorph of the active prefix meN- in its context, and the stem-initial consonants that nasal substitution
# may have deleted.
_ACTIVE_PREFIX_ALLOMORPHS = [
    ("meny(?=[aeiou])", ("s", "ny")),
    ("meng(?=[aeiou])", ("", "k")),
    ("menge", ("",)),
    ("meng(?=[ghk])", ("",)),
    ("men(?=[aeiou])", ("t", "n")),
    ("men(?=[cdjzst])", ("",)),
    ("mem(?=[aeiou])", ("p", "m")),
    ("mem(?=[bfpv])", ("",)),
    ("me(?=[lrwy])", ("",)),
]
# The passive prefix di- is never stripped, because that would swap the agent and the patient.
_BER_PREFIX = re.compile("ber|be(?=kerja)")
# The suffix -i is stripped only together with a prefix, since many roots end in that letter.
_SUFFIX = re.compile("kan(nya)?$|nya$")


def derive_headline_forms(word: str, word_counts: Mapping[str, int]) -> list[str]:
    """Returns `word` without its prefix, without its prefix and suffix, and without its suffix.

    Args:
        word: A lowercase word.
        word_counts: The frequency of each word in the training data. Only attested forms are returned, which also
            resolves the consonant that meN- has deleted.

    Returns:
        The three forms, with "" for one that does not exist or is a duplicate.
    """
    if word in SHORT_FORMS:
        return ["", "", SHORT_FORMS[word] if SHORT_FORMS[word] in word_counts else ""]
    stems = _strip_active_prefix(word)
    if prefix := _BER_PREFIX.match(word):
        stems.append(word[prefix.end() :])
    unprefixed = max(stems, key=lambda stem: (word_counts.get(f"di{stem}", 0), word_counts.get(stem, 0)), default="")
    root = unprefixed[:-1] if unprefixed.endswith("i") else _SUFFIX.sub("", unprefixed)
    unsuffixed = _SUFFIX.sub("", word) if is_derived_verb(word, word_counts) else word.removesuffix("nya")
    forms = [unprefixed, root, unsuffixed]
    return [
        form if form in word_counts and len(form) >= MIN_STEM_LENGTH and form not in (word, *forms[:index]) else ""
        for index, form in enumerate(forms)
    ]


def is_derived_verb(word: str, word_counts: Mapping[str, int]) -> bool:
    """Returns whether `word` has the prefix meN- or di-, and a stem that ends in -kan or is attested in `word_counts`.

    The condition on the stem excludes words such as `menteri` and `dinding`.
    """
    if word.startswith("di"):
        return len(word) >= 2 + MIN_STEM_LENGTH and (word.endswith("kan") or word[2:] in word_counts)
    return any(
        len(stem) >= MIN_STEM_LENGTH and (stem.endswith("kan") or f"di{stem}" in word_counts or stem in word_counts)
        for stem in _strip_active_prefix(word)
    )


def _strip_active_prefix(word: str) -> list[str]:
    """Returns every stem from which meN- could derive `word`."""
    return [
        consonant + word[prefix.end() :]
        for pattern, deleted_consonants in _ACTIVE_PREFIX_ALLOMORPHS
        if (prefix := re.match(pattern, word))
        for consonant in deleted_consonants
    ]
