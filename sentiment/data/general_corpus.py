"""Mixes public, model-written and generated rows into the splits of the `general` recipe."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pentad.data.catalog import write_splits
from sentiment.data.aspects import ASPECTS_SPLIT, read_aspect_posts
from sentiment.data.conversion import (
    BINARY_LABEL_MAP,
    EWECT_POLARITY_MAP,
    FIELDS,
    AspectText,
    LabelledText,
    hash_text,
    read_mapped_rows,
)
from sentiment.data.examples import Post
from sentiment.data.generation import OpinionGenerator
from sentiment.data.labelled_sentences import find_labelled_sentences
from sentiment.data.polarity import NEGATIVE, NEUTRAL, POLARITIES, POSITIVE
from sentiment.data.written_rows import read_written_aspect_posts, read_written_posts


class SourceSample(NamedTuple):
    """What is used of a data set: up to `rows_per_label` rows of each of `labels`, of up to `max_length` characters."""

    rows_per_label: int
    max_length: int
    labels: Sequence[str] = POLARITIES


EMOTION_SOURCE, ASPECT_SOURCE = "ewect", "absa4"
SOURCE_SAMPLES = {
    EMOTION_SOURCE: SourceSample(20_000, 1000),
    "weibo2018": SourceSample(500, 100),
    "shopping10": SourceSample(15_000, 250),
    # Three stars mean a mixed opinion, whereas neutral means none.
    "asap": SourceSample(1000, 250, (POSITIVE, NEGATIVE)),
    "douban": SourceSample(1000, 100),
    "questions": SourceSample(2000, 100),
    ASPECT_SOURCE: SourceSample(1500, 100),
}
VALIDATION_FRACTION = 0.1
GENERATED_OPINION_COUNT = 7000
USES_PER_WORD = 3
GENERATED_CONTRAST_COUNT = 1500
GENERATED_REVIEW_COUNT = 2000
MAX_CONTRASTED_LENGTH = 16
_LABEL_MAP = {polarity: polarity for polarity in POLARITIES} | BINARY_LABEL_MAP | EWECT_POLARITY_MAP
# The emotion of a post is its subclass, so that the model can learn where posts and reviews differ.
_SUBCLASS_BY_EMOTION = {"happy": "happy", "angry": "angry", "sad": "sad", "fear": "sad", "neutral": "calm"}
_CLAUSE_PATTERN = re.compile(r"[^\s，。！？；,!?;]+")

# The files of each split.
type SourcePaths = Mapping[str, Sequence[Path]]


def write_general_splits(paths_by_source: Mapping[str, SourcePaths], directory: Path) -> dict[str, Path]:
    """Writes the `train`, `dev` and `aspects` splits to `directory`, and returns their paths.

    Args:
        paths_by_source: The files of each data set in `SOURCE_SAMPLES`, and as `aspects` those with the opinion targets
            of `ASPECT_SOURCE`. No text of a `dev` or `test` file is trained on.
        directory: The output directory.
    """
    training_rows, validation_rows, held_out_texts = [], [], set()
    aspect_posts = [post for path in paths_by_source[ASPECT_SOURCE][ASPECTS_SPLIT] for post in read_aspect_posts(path)]
    aspect_rows = list(map(_get_aspect_text, [*aspect_posts, *read_written_aspect_posts()]))
    for name, sample in SOURCE_SAMPLES.items():
        rows = {
            split: [row for path in paths_by_source[name].get(split, ()) for row in read_mapped_rows(path, _LABEL_MAP)]
            for split in ("train", "dev", "test")
        }
        held_out_texts |= {text for text, _ in rows["dev"] + rows["test"]}
        training_rows += _sample_rows(rows["train"], sample)
        validation_count = round(VALIDATION_FRACTION * sample.rows_per_label)
        validation_rows += _sample_rows(rows["dev"], sample._replace(rows_per_label=validation_count))
        aspect_rows += find_labelled_sentences(text for text, _ in rows["train"])

    written_rows: list[LabelledText] = []
    for post in read_written_posts():
        is_validation = hash_text(post.text) < VALIDATION_FRACTION * 2**64
        (validation_rows if is_validation else written_rows).append((post.text, post.label))
    training_rows += written_rows + [row for aspect_row in aspect_rows for row in _iter_labelled_clauses(*aspect_row)]

    generator, neutral_texts = OpinionGenerator(seed=0), [text for text, label in written_rows if label == NEUTRAL]
    training_rows += [generator.generate_opinion()[:2] for _ in range(GENERATED_OPINION_COUNT)]
    training_rows += generator.generate_word_uses(neutral_texts, USES_PER_WORD)
    short_rows = [row for row in training_rows if len(row[0]) <= MAX_CONTRASTED_LENGTH]
    training_rows += generator.generate_contrasts(short_rows, GENERATED_CONTRAST_COUNT)
    aspect_rows += [generator.generate_review(neutral_texts) for _ in range(GENERATED_REVIEW_COUNT)]

    held_out_texts |= {text for text, _ in validation_rows}
    emotion_paths = paths_by_source[EMOTION_SOURCE]["train"]
    subclass_by_text = dict(row for path in emotion_paths for row in read_mapped_rows(path, _SUBCLASS_BY_EMOTION))
    training_records = [
        (text, label, subclass_by_text.get(text, ""))
        for text, label in dict.fromkeys(training_rows)
        if text not in held_out_texts
    ]
    return {
        **write_splits(directory, (*FIELDS, "subclass"), train=training_records),
        **write_splits(directory, FIELDS, dev=validation_rows),
        **write_splits(directory, ("text", "aspects"), **{ASPECTS_SPLIT: aspect_rows}),
    }


def _sample_rows(rows: Sequence[LabelledText], sample: SourceSample) -> list[LabelledText]:
    eligible_rows = sorted((row for row in rows if len(row[0]) <= sample.max_length), key=lambda row: hash_text(row[0]))
    rows_by_label = ([row for row in eligible_rows if row[1] == label] for label in sample.labels)
    return [row for label_rows in rows_by_label for row in label_rows[: sample.rows_per_label]]


def _get_aspect_text(post: Post) -> AspectText:
    return post.text, [(post.text[start:end], label) for start, end, label in post.aspects]


def _iter_labelled_clauses(text: str, aspects: Sequence[tuple[str, str]]) -> Iterator[LabelledText]:
    """Yields each clause of `text` whose targets in `aspects` have one label, and do not end the clause."""
    for clause in _CLAUSE_PATTERN.findall(text):
        labels = {label for target, label in aspects if target in clause[:-1] and text.count(target) == 1}
        if len(labels) == 1:
            yield clause, labels.pop()
