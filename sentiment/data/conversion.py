"""Converts the upstream files of public data sets to JSON Lines splits."""

import collections
import csv
import hashlib
import io
import itertools
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from pentad.data.catalog import write_splits
from sentiment.data.aspects import ASPECTS_SPLIT
from sentiment.data.examples import read_labelled
from sentiment.data.polarity import NEGATIVE, NEUTRAL, POSITIVE

FIELDS = ("text", "label")
BINARY_LABEL_MAP = {"0": NEGATIVE, "1": POSITIVE}
# Surprise can be positive or negative, so its posts are dropped. The training file misspells neutral as `neural`.
EWECT_POLARITY_MAP = {"happy": POSITIVE, "neural": NEUTRAL, "neutral": NEUTRAL} | dict.fromkeys(
    ("angry", "sad", "fear"), NEGATIVE
)
# Hotels, books and computers are omitted because they repeat ChnSentiCorp, a common test set. The rows of the dairy
# category are Weibo posts about one brand.
SHOPPING_CATEGORIES = {
    "平板": "tablet",
    "手机": "phone",
    "水果": "fruit",
    "洗发水": "shampoo",
    "热水器": "water-heater",
    "衣服": "clothes",
}
_SPLIT_BY_DECILE = ("train",) * 7 + ("dev",) + ("test",) * 2
_LABEL_BY_STARS = {1: NEGATIVE, 2: NEGATIVE, 3: NEUTRAL, 4: POSITIVE, 5: POSITIVE}

# A text and its label.
type LabelledText = tuple[str, str]
# A text, and the target and the label of each opinion in it.
type AspectText = tuple[str, list[tuple[str, str]]]


def prepare_upstream_splits(
    directory: Path, file_names: Mapping[str, str], label_map: Mapping[str, str]
) -> dict[str, Path]:
    """Writes the split in each of `file_names` in `directory`, with the labels that `label_map` has, mapped."""
    rows_by_split = {
        split: read_mapped_rows(directory / file_name, label_map) for split, file_name in file_names.items()
    }
    return _write_disjoint_splits(directory, rows_by_split)


def read_mapped_rows(path: Path, label_map: Mapping[str, str]) -> list[LabelledText]:
    """Returns the non-empty rows of `path` whose label is a key of `label_map`, with the mapped label."""
    posts = read_labelled(path)
    return [(post.text, label_map[post.label]) for post in posts if post.label in label_map and post.text.strip()]


def prepare_shopping(directory: Path) -> dict[str, Path]:
    """Splits the reviews of `SHOPPING_CATEGORIES` in the archive in `directory`."""
    with zipfile.ZipFile(directory / "online_shopping_10_cats.zip") as archive:
        records = csv.reader(io.StringIO(archive.read("online_shopping_10_cats.csv").decode(), newline=""))
    rows = [(text, BINARY_LABEL_MAP[label]) for category, label, text in records if category in SHOPPING_CATEGORIES]
    return _split_by_hash(directory, rows)


def prepare_asap(directory: Path) -> dict[str, Path]:
    """Labels the reviews of each upstream split in `directory` by their stars."""
    rows_by_split = {}
    for split in ("train", "dev", "test"):
        with (directory / f"{split}.csv").open(encoding="utf-8-sig", newline="") as lines:
            rows_by_split[split] = [
                (
                    record["review"].replace("\\\\n", " ").replace("\\n", " "),
                    _LABEL_BY_STARS[int(float(record["star"]))],
                )
                for record in csv.DictReader(lines)
            ]
    return _write_disjoint_splits(directory, rows_by_split)


def prepare_douban(directory: Path) -> dict[str, Path]:
    """Splits the `label,text` lines in `directory`."""
    with (directory / "review.csv").open(encoding="utf-8", newline="") as lines:
        return _split_by_hash(directory, [(text, BINARY_LABEL_MAP[label]) for label, text in csv.reader(lines)])


def prepare_questions(directory: Path) -> dict[str, Path]:
    """Splits the first question of each pair in `directory`, labelled as neutral."""
    lines = [line for name in ("dev.tsv", "test.tsv") for line in (directory / name).read_text("utf-8").splitlines()]
    return _split_by_hash(directory, [(line.partition("\t")[0], NEUTRAL) for line in lines])


def prepare_absa(directory: Path) -> dict[str, Path]:
    """Writes the clauses in `directory` whose `aspects` all have one `label`. `train` is also the `aspects` split."""
    aspects_by_split: dict[str, dict[str, list[tuple[str, str]]]] = {"train": {}, "test": {}}
    for split, aspects_by_text in aspects_by_split.items():
        for path in sorted(directory.glob(f"*.{split}.txt")):
            lines = ("".join(line.split()) for line in path.read_text("utf-8").splitlines())
            for template, target, label in itertools.batched(lines, 3, strict=True):
                aspects = aspects_by_text.setdefault(template.replace("$T$", target), [])
                if "$T$" in template and (target, label.lower()) not in aspects:
                    aspects.append((target, label.lower()))
    rows_by_split = {
        split: [
            (text, aspects[0][1], aspects)
            for text, aspects in aspects_by_text.items()
            if len({label for _, label in aspects}) == 1 and (split == "test" or text not in aspects_by_split["test"])
        ]
        for split, aspects_by_text in aspects_by_split.items()
    }
    paths = write_splits(directory, (*FIELDS, "aspects"), **rows_by_split)
    return paths | {ASPECTS_SPLIT: paths["train"]}


def hash_text(text: str) -> int:
    """Returns a hash of `text` that is the same in every process, for splitting and sampling."""
    return int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest()[:8])


def _split_by_hash(directory: Path, rows: Iterable[LabelledText]) -> dict[str, Path]:
    """Writes the distinct texts of `rows` that have one label, split 70/10/20 by their hash."""
    labels_by_text = collections.defaultdict(set)
    for text, label in rows:
        labels_by_text[" ".join(text.split())].add(label)
    rows_by_split: dict[str, list[LabelledText]] = {split: [] for split in _SPLIT_BY_DECILE}
    for text, labels in labels_by_text.items():
        if text and len(labels) == 1:
            rows_by_split[_SPLIT_BY_DECILE[hash_text(text) % 10]].append((text, labels.pop()))
    return write_splits(directory, FIELDS, **rows_by_split)


def _write_disjoint_splits(directory: Path, rows_by_split: Mapping[str, list[LabelledText]]) -> dict[str, Path]:
    """Writes `rows_by_split` without the training texts that are duplicates or are held out."""
    held_out_texts = {text.strip() for split, rows in rows_by_split.items() if split != "train" for text, _ in rows}
    first_row_by_text: dict[str, LabelledText] = {}
    for text, label in rows_by_split["train"]:
        first_row_by_text.setdefault(text.strip(), (text, label))
    training_rows = [row for text, row in first_row_by_text.items() if text not in held_out_texts]
    return write_splits(directory, FIELDS, **{**rows_by_split, "train": training_rows})
