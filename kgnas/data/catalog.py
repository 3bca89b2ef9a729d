"""The public data sets that `--data` can name."""

import functools
import tarfile
from pathlib import Path

from pentad.atomic_files import atomic_path
from pentad.data.catalog import Dataset, list_github_downloads

_FILE_NAMES_BY_SPLIT = {"train": "train.txt", "dev": "valid.txt", "test": "test.txt"}


def _extract_splits(directory: Path, archive_name: str) -> dict[str, Path]:
    with tarfile.open(directory / archive_name) as archive:
        for member in archive:
            file_name = Path(member.name).name
            if file_name in _FILE_NAMES_BY_SPLIT.values() and (stream := archive.extractfile(member)):
                with atomic_path(directory / file_name) as temporary_path:
                    temporary_path.write_bytes(stream.read())
    return {split: directory / file_name for split, file_name in _FILE_NAMES_BY_SPLIT.items()}


def _define_dataset(name: str, summary: str, upstream_source: str, sha256: str) -> Dataset:
    archive_name = f"{name}.tar.gz"
    return Dataset(
        name=name,
        summary=summary,
        terms=f"From TimDettmers/ConvE (MIT). Its triples are from {upstream_source}, whose own terms apply.",
        downloads=list_github_downloads(
            "TimDettmers/ConvE", "f3c0eb286025410fa5b4c04696c918264163d0ca", "", {archive_name: sha256}
        ),
        prepare_splits=functools.partial(_extract_splits, archive_name=archive_name),
    )


DATASETS = [
    _define_dataset(
        "WN18RR",
        "93,003 triples on 40,943 word senses, with 11 relations",
        "WordNet",
        "1eb9152f804c140d163462c0d49f65e5a0b30ab5fbb375c5e3353c11a6249060",
    ),
    _define_dataset(
        "FB15k-237",
        "310,116 triples on 14,541 people, films and places, with 237 relations",
        "Freebase",
        "311df7930f842a02979eaa7a802484a6afe62303c07f915f1e6edbc30cbe05e8",
    ),
    _define_dataset(
        "umls",
        "6,529 triples on 135 medical concepts, with 46 relations; recommended for a first run",
        "the UMLS semantic network",
        "26223aa91f0ec8db2324e0f489b9a4425e04d1d0df72ce5cfd62af4b91aee6fd",
    ),
    _define_dataset(
        "nations",
        "1,992 triples on 14 countries, with 55 relations",
        "Rummel's survey of nations",
        "feb3e3e027103089934ea7dfb67d2048d8a43e65d6757a86f2e037acb66f640b",
    ),
]
