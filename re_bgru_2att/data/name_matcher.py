"""Finds the occurrences of known names in a text with an Aho-Corasick automaton."""

from collections.abc import Iterable, Iterator

from ahocorasick_rs import AhoCorasick, MatchKind

# The start, the exclusive end and the name of one occurrence.
type NameMatch = tuple[int, int, str]


class NameMatcher:
    """Matches `names` with leftmost-longest semantics, so 王明 is not matched inside 王明华 if both are given."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = [name for name in names if name]
        self._automaton = AhoCorasick(map(_replace_surrogates, self.names), matchkind=MatchKind.LeftmostLongest)

    def find_matches(self, text: str) -> Iterator[NameMatch]:
        """Yields the non-overlapping occurrences in `text`, in order."""
        matches = self._automaton.find_matches_as_indexes(_replace_surrogates(text))
        return ((start, end, self.names[name_index]) for name_index, start, end in matches)


def _replace_surrogates(text: str) -> str:
    """Replaces each lone surrogate, which the automaton rejects, with one "?", so that offsets are preserved."""
    return text.encode(errors="replace").decode()
