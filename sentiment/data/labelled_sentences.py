"""Model-labelled opinion targets in sentences of public data sets. Only each sentence's hash is stored."""

import re
from collections.abc import Iterable

from pentad.data.resources import get_resource_path
from sentiment.data.conversion import AspectText, hash_text
from sentiment.data.polarity import NEGATIVE, POSITIVE

# Each line has the hexadecimal `hash_text` of a sentence, and `START:END` with a sign for each of its targets.
LABELS_PATH = get_resource_path("sentiment", "data/sentence_targets.tsv")
_SENTENCE_PATTERN = re.compile(r"[^。！!]+")
_TARGET_PATTERN = re.compile(r"(\d+):(\d+)([+-])")


def find_labelled_sentences(texts: Iterable[str]) -> list[AspectText]:
    """Returns the sentences of `texts`, without whitespace, that `LABELS_PATH` has, with their targets."""
    lines = (line.partition("\t") for line in LABELS_PATH.read_text("utf-8").splitlines())
    targets_by_hash = {int(sentence_hash, 16): targets for sentence_hash, _, targets in lines}
    sentences = dict.fromkeys(
        sentence for text in texts for sentence in _SENTENCE_PATTERN.findall("".join(text.split()))
    )
    rows = []
    for sentence in sentences:
        if (targets := targets_by_hash.get(hash_text(sentence))) is not None:
            aspects = [
                (sentence[int(start) : int(end)], POSITIVE if sign == "+" else NEGATIVE)
                for start, end, sign in _TARGET_PATTERN.findall(targets)
            ]
            rows.append((sentence, aspects))
    return rows
