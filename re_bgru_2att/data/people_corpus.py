"""Builds the `people` data set from the project's annotations and the upstream paragraphs that they refer to.

`wiki_people.jsonl` has model-labelled annotations of Wikipedia paragraphs, by upstream id and character offsets, and
none of their text. `written_documents.jsonl` has model-written texts about invented people, in the same form.
"""

import collections
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pentad.atomic_files import read_json, write_text
from pentad.data.resources import get_resource_path


def prepare_people(directory: Path) -> dict[str, Path]:
    """Writes the splits to `directory`, which has the upstream SQuAD-style files, and returns their paths."""
    text_by_id = {
        paragraph["id"]: paragraph["context"]
        for pattern in ("cmrc2018_*.json", "DRCD_*.json")
        for path in directory.glob(pattern)
        for article in read_json(path)["data"]
        for paragraph in article["paragraphs"]
    }
    return write_people_splits(text_by_id, directory)


def write_people_splits(text_by_id: Mapping[str, str], directory: Path) -> dict[str, Path]:
    """Writes `train`, `dev` and `unlabelled` to `directory` with the texts in `text_by_id`, and returns the paths."""
    records_by_split: dict[str, list[dict[str, Any]]] = {"train": [], "dev": [], "unlabelled": []}
    for annotation in iter_annotations("wiki_people.jsonl"):
        text, split = text_by_id[annotation["id"]], annotation["split"]
        labels = {} if split == "unlabelled" else expand_annotation(text, annotation)
        records_by_split[split].append({"id": annotation["id"], "text": text, **labels})
    for annotation in iter_annotations("written_documents.jsonl"):
        records_by_split["train"].append(
            {"text": annotation["text"], **expand_annotation(annotation["text"], annotation)}
        )
    paths = {split: directory / f"{split}.jsonl" for split in records_by_split}
    for split, records in records_by_split.items():
        write_text(paths[split], "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records))
    return paths


def iter_annotations(file_name: str) -> Iterator[dict[str, Any]]:
    """Yields the records of the JSON Lines file `file_name` in this package."""
    return map(json.loads, get_resource_path("re_bgru_2att.data", file_name).read_text("utf-8").splitlines())


def expand_annotation(text: str, annotation: Mapping[str, Any]) -> dict[str, Any]:
    """Replaces the indices in `annotation` with the strings of `text`, as `parse_document` reads them.

    A mention is `[start, end, person]`, with people numbered by first mention. A triple is `[head, tail, relation]`,
    optionally followed by the start and the end of its relation word. An optional person is `[start, end]`.
    """
    mentions = annotation.get("mentions", [])
    names_by_person: dict[int, list[str]] = {}
    for start, end, person in mentions:
        names_by_person.setdefault(person, []).append(text[start:end])
    # Triples refer to a person by the first name, so that is the longest one that no other person has.
    owner_counts = collections.Counter(name for names in names_by_person.values() for name in set(names))
    people = [
        sorted(dict.fromkeys(names), key=lambda name: (owner_counts[name], -len(name)))
        for names in names_by_person.values()
    ]
    triples = {
        key: [
            [people[head][0], people[tail][0], relation, *([text[slice(*word)]] if word else [])]
            for head, tail, relation, *word in annotation.get(key, [])
        ]
        for key in ("triples", "optional")
    }
    optional_people = [text[start:end] for start, end in annotation.get("optional_people", [])]
    return {"people": people, "mentions": mentions, **triples, "optional_people": optional_people}
