"""ROUGE, as the rouge-score package computes it without stemming."""

import collections
import itertools
import re
from collections.abc import Hashable, Iterable, Sequence

ROUGE_METRICS = ("rouge1", "rouge2", "rougeL")
LEAD_WORD_COUNT = 15  # The lead baseline uses an article's first words as its headline.

# rouge-score keeps only a to z and digits. This also keeps the letters of other scripts, such as Jawi.
_TOKEN_PATTERN = re.compile(r"[a-z0-9]+|[^\W\x00-\u036f\u1d00-\u2bff\ua720-\ua7ff\ufb00-\ufb06\uff00-\uff5e]+")
_NGRAM_ORDERS = (1, 2, 1)  # Of each of `ROUGE_METRICS`.


def compute_rouge(references: Sequence[str], hypotheses: Sequence[str]) -> dict[str, float]:
    """Computes the mean ROUGE of `hypotheses`, each against the one of `references` at the same index.

    Returns:
        For each NAME in `ROUGE_METRICS`, the F1 as `NAME`, `NAME_precision` and `NAME_recall`, all from 0 to 1.
    """
    totals: dict[str, float] = collections.defaultdict(float)
    for text_pair in zip(references, hypotheses, strict=True):
        reference, hypothesis = (_TOKEN_PATTERN.findall(text.lower()) for text in text_pair)
        match_counts = (
            _count_overlap(reference, hypothesis),
            _count_overlap(itertools.pairwise(reference), itertools.pairwise(hypothesis)),
            _compute_lcs_length(reference, hypothesis),
        )
        for name, match_count, order in zip(ROUGE_METRICS, match_counts, _NGRAM_ORDERS, strict=True):
            reference_count, hypothesis_count = (max(len(tokens) - order + 1, 1) for tokens in (reference, hypothesis))
            totals[name] += 2 * match_count / (reference_count + hypothesis_count)
            totals[f"{name}_precision"] += match_count / hypothesis_count
            totals[f"{name}_recall"] += match_count / reference_count
    return {name: total / len(references) for name, total in totals.items()}


def _count_overlap(reference: Iterable[Hashable], hypothesis: Iterable[Hashable]) -> int:
    return (collections.Counter(reference) & collections.Counter(hypothesis)).total()


def _compute_lcs_length(reference: Sequence[str], hypothesis: Sequence[str]) -> int:
    """Returns the length of the longest common subsequence."""
    row = [0] * (len(hypothesis) + 1)
    for reference_token in reference:
        previous_row, row = row, [0]
        for index, token in enumerate(hypothesis):
            row.append(
                previous_row[index] + 1 if token == reference_token else max(previous_row[index + 1], row[index])
            )
    return row[-1]
