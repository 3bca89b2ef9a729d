"""Loads the NER data set that `--names` specifies."""

import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pentad.artifacts.integrity import compute_fingerprint
from pentad.atomic_files import PathLike
from pentad.data.catalog import find_dataset
from pentad.errors import InputError
from re_bgru_2att.config import TASK_NAME, RelationConfig
from re_bgru_2att.data.catalog import NER_DATASET_NAMES
from re_bgru_2att.ner.conll import TaggedSentence, read_tagged_sentences

_FILE_PATTERN_BY_SPLIT = {"train": "train", "dev": "dev|valid", "test": "test"}


@dataclasses.dataclass(frozen=True)
class NerDataset:
    """Completely annotated sentences.

    Attributes:
        name: The name of the public data set, the directory or the file.
        splits: The sentences of `train` and, where given, of `dev` and `test`.
    """

    name: str
    splits: dict[str, list[TaggedSentence]]

    def describe_inputs(self) -> dict[str, dict[str, Any]]:
        """Returns the `names` entry of the `data` section of `config.json`."""
        contents = {split: [sentence.content for sentence in sentences] for split, sentences in self.splits.items()}
        row_count = len(self.splits["train"])
        return {"names": {"name": self.name, "rows": row_count, "sha256": compute_fingerprint(contents)}}


def load_ner_dataset(source: PathLike, config: RelationConfig, encoding: str | None) -> NerDataset:
    """Reads the value of `--names`.

    Args:
        source: A BIO or BMES file, a directory with one for each split, or the name of a public data set.
        config: The run's settings, in which the tagger must be enabled.
        encoding: The encoding of the files, or None to detect it.
    """
    path = Path(source)
    if config.name_epochs == 0:
        raise InputError("--names has no effect, because name_epochs=0 disables the tagger. Remove one of them.")
    if path.is_dir():
        path_by_split = _find_split_files(path)
    elif str(source) in NER_DATASET_NAMES and not path.exists():
        path_by_split = find_dataset(str(source), TASK_NAME).fetch_splits()
    else:
        path_by_split = {"train": path}
    splits = {split: read_tagged_sentences(split_path, encoding) for split, split_path in path_by_split.items()}
    return NerDataset(path.name, splits)


def check_has_tagger(metadata: Mapping[str, Any]) -> None:
    """Raises `InputError` if the model that `metadata` describes was trained without a tagger."""
    if "names" not in metadata:
        raise InputError("This model has no name tagger. To process raw text, retrain it without name_epochs=0.")


def _find_split_files(directory: Path) -> Mapping[str, Path]:
    path_by_split = {}
    for split, pattern in _FILE_PATTERN_BY_SPLIT.items():
        paths = [path for path in sorted(directory.glob("[!.]*")) if re.search(pattern, path.name, re.IGNORECASE)]
        if len(paths) > 1 or (split == "train" and not paths):
            raise InputError(
                f"{directory} has {len(paths)} files with {split!r} in their names. Pass a single file to --names."
            )
        if paths:
            path_by_split[split] = paths[0]
    return path_by_split
