"""Maps the spellings of a character to one form, so that they cannot change the result of extraction."""

from pentad.text.normalization import normalize_and_simplify_text

# The separators that publishers use between the parts of a foreign name. The first is the standard one.
NAME_DOTS = "·•‧・･∙⋅⸱᛫\u0387．﹒"
_DOT_TABLE = dict.fromkeys(map(ord, NAME_DOTS), NAME_DOTS[0])


def fold_text(text: str) -> str:
    """Returns `text` in lower-case, half-width, simplified characters with one name dot, with the same length."""
    return normalize_and_simplify_text(text.translate(_DOT_TABLE))
