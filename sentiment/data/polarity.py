"""The three polarity labels, and the ways in which users spell them."""

from pentad.data.labels import normalize_label

POSITIVE, NEGATIVE, NEUTRAL = POLARITIES = ("positive", "negative", "neutral")
OPPOSITE_POLARITY = {POSITIVE: NEGATIVE, NEGATIVE: POSITIVE}
# Numbers are not included, because data sets disagree on what 0, 1 and 2 mean.
POLARITY_SPELLINGS = {
    POSITIVE: (POSITIVE, "pos", "good", "正面", "正向", "积极", "好评", "正", "褒义"),
    NEGATIVE: (NEGATIVE, "neg", "bad", "负面", "负向", "消极", "差评", "负", "贬义"),
    NEUTRAL: (NEUTRAL, "neu", "none", "中性", "中立", "中评", "无情绪"),
}
_POLARITY_BY_SPELLING = {
    spelling: polarity for polarity, spellings in POLARITY_SPELLINGS.items() for spelling in spellings
}


def get_polarity(label: str) -> str | None:
    """Returns the one of `POLARITIES` that `label` spells, or None."""
    return _POLARITY_BY_SPELLING.get(normalize_label(label))
