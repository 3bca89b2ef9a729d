"""The public data sets for `--data` and `--names`."""

import hashlib
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from pentad.atomic_files import write_text
from pentad.data.catalog import NO_LICENCE_TERMS, Dataset, list_github_downloads, write_splits
from re_bgru_2att.data.examples import read_labelled_examples
from re_bgru_2att.data.people_corpus import prepare_people

_FIELDS = ("head", "tail", "relation", "text")
# A GitHub repository and its pinned commit.
_EXTRACTION_REVISION = "crownpku/Information-Extraction-Chinese", "cc81efe99b56d280f475ae7c28d0c0ad44c6d383"
_SMALL_CORPUS_REVISION = "crownpku/Small-Chinese-Corpus", "9b7c78f87b9c01f49988650b83584584f58e202f"


def prepare_percent4(directory: Path) -> dict[str, Path]:
    """Writes the author's split, pandas' `sample(frac=0.8, random_state=1024)`, to `directory`; returns the paths."""
    examples = read_labelled_examples(directory / "人物关系表.xlsx")
    rows = [[getattr(example, field) for field in _FIELDS] for example in examples]
    order, train_size = np.random.RandomState(1024).permutation(len(rows)), round(0.8 * len(rows))
    train_rows = (rows[index] for index in order[:train_size])
    test_rows = (rows[index] for index in sorted(order[train_size:]))
    return write_splits(directory, _FIELDS, train=train_rows, test=test_rows)


def prepare_distant55k(directory: Path) -> dict[str, Path]:
    """Splits the archive in `directory` by a hash of the unordered pair, and returns the path of each split.

    A fifth of the pairs are the test set. A split by row would measure only memorization.
    """
    lines = _read_largest_member(directory / "test.txt.zip").split("\n")
    rows_by_split: dict[str, list[list[str]]] = {"train": [], "test": []}
    for row in (line.rstrip("\r").split("\t" if "\t" in line else None, 3) for line in lines if line.strip()):
        digest = hashlib.sha256("\t".join(sorted(row[:2])).encode()).hexdigest()
        rows_by_split["test" if int(digest[:8], 16) % 10 < 2 else "train"].append(row)
    return write_splits(directory, _FIELDS, **rows_by_split)


def prepare_names_news(directory: Path) -> dict[str, Path]:
    """Extracts the training file from its archive in `directory`, and returns the path of each split."""
    write_text(directory / "example.train", _read_largest_member(directory / "example.train.zip"))
    return {split: directory / f"example.{split}" for split in ("train", "dev", "test")}


def _make_split_locator(**file_names: str) -> Callable[[Path], Mapping[str, Path]]:
    """Returns the `prepare_splits` function of a data set whose downloaded files need no conversion."""
    return lambda directory: {split: directory / file_name for split, file_name in file_names.items()}


def _read_largest_member(archive_path: Path) -> str:
    with zipfile.ZipFile(archive_path) as archive:
        return archive.read(max(archive.infolist(), key=lambda member: member.file_size)).decode("utf-8-sig")


_RELATION_DATASETS = [
    Dataset(
        name="bgru-sample",
        summary="1,000 train and 100 test rows, 12 relations between people, by distant supervision",
        terms=f"From crownpku/Information-Extraction-Chinese. {NO_LICENCE_TERMS}",
        downloads=list_github_downloads(
            *_EXTRACTION_REVISION,
            "RE_BGRU_2ATT/origin_data",
            {
                "train.txt": "b1b8420043faf23669317727a5820dd9595164fb3cc3821eab728de9fb861da2",
                "test.txt": "e2964d927623e67f60b87b68f03b6ddb3839c624765dc1a019c5412f4d55bfcf",
            },
        ),
        prepare_splits=_make_split_locator(train="train.txt", test="test.txt"),
    ),
    Dataset(
        name="percent4",
        summary="3,105 train and 776 test rows, 14 relations between people, labelled by its author",
        terms=f"From percent4/people_relation_extract. {NO_LICENCE_TERMS}",
        downloads=list_github_downloads(
            "percent4/people_relation_extract",
            "20c6af80c27078a176caef45445a8366e56c135c",
            "data",
            {"人物关系表.xlsx": "a4c125d36809596396708e4824ee6e349b74567e1025cfceee3d6c84d612f352"},
        ),
        prepare_splits=prepare_percent4,
    ),
    Dataset(
        name="distant55k",
        summary="44,071 train and 11,539 test rows, 12 relations between people, by distant supervision",
        terms=f"From crownpku/Small-Chinese-Corpus. {NO_LICENCE_TERMS}",
        downloads=list_github_downloads(
            *_SMALL_CORPUS_REVISION,
            "relation_multiple_chi",
            {"test.txt.zip": "4c6a4b0c3f6e6d0208562d2883ef2783cb7052b503f024c2a27866c9eed9d53f"},
        ),
        prepare_splits=prepare_distant55k,
    ),
    Dataset(
        name="finre",
        summary="13,486 train, 1,489 dev and 3,727 test rows, 44 relations between companies, labelled by its authors",
        terms="From thunlp/Chinese_NRE, under the MIT licence.",
        downloads=list_github_downloads(
            "thunlp/Chinese_NRE",
            "2cd47e6dc1b95e8ca3e93b5b8567666c37c5d654",
            "data/FinRE",
            {
                "train.txt": "1dc75af255bb2da7e3c01952f1b97b20fe3f4b5f06f307d9d265843345898267",
                "valid.txt": "94842290437ca421cf93b544a4caf8f3e9355ffe754ac04780a072dcb984c72c",
                "test.txt": "f8bfff9691ccdea0fd4e0fcdb38c3cf7c41d75a1f9e5e3e84818e87370258151",
            },
        ),
        prepare_splits=_make_split_locator(train="train.txt", dev="valid.txt", test="test.txt"),
    ),
]

_PEOPLE_DOWNLOADS = list_github_downloads(
    "ymcui/cmrc2018",
    "c0eb1b6ba219847457e6af3180da722bbeb656af",
    "squad-style-data",
    {
        "cmrc2018_train.json": "5497aa2f81908e31d6b0e27d99b1f90ab63a8f58fa92fffe5d17cf62eba0c212",
        "cmrc2018_dev.json": "e9ff74231f05c230c6fa88b84441ee334d97234cbb610991cd94b82db00c7f1f",
        "cmrc2018_trial.json": "f3fae95b57da8e03afb2b57467dd221417060ef4d82db13bf22fc88589f3a6f3",
    },
) + list_github_downloads(
    "DRCKnowledgeTeam/DRCD",
    "b944790de5af02c5fbb7cd9cb1473d27d169eebf",
    "",
    {
        "DRCD_training.json": "5e6268091ab98f0bb858f03c77fba85e23b31e49a91638e4f22d0d8ec703f79a",
        "DRCD_dev.json": "e236df03861ba241bd7b29628cd48b3b8e339c60137e041a4358b5320ed61928",
        "DRCD_test.json": "d9de0b4d247a8391ac8daee6c02c2c8272b75562a1e2377b50ae04ecc09a7438",
    },
)
_PEOPLE_SUMMARIES = {
    "people": "2,193 train and 151 dev documents with model-labelled people and relations; trains the accurate extract",
    "people-fast": "the same documents; distils a small, fast model from the people model",
}
_DOCUMENT_DATASETS = [
    Dataset(
        name=name,
        summary=summary,
        terms="Chinese Wikipedia text from ymcui/cmrc2018 (CC BY-SA 4.0) and DRCKnowledgeTeam/DRCD (CC BY-SA 3.0).",
        downloads=_PEOPLE_DOWNLOADS,
        prepare_splits=prepare_people,
    )
    for name, summary in _PEOPLE_SUMMARIES.items()
]

_NER_DATASETS = [
    Dataset(
        name="names-news",
        summary="for --names: 20,864 train, 2,318 dev and 4,636 test sentences of news, with BIO tags",
        terms=f"From crownpku/Small-Chinese-Corpus and crownpku/Information-Extraction-Chinese. {NO_LICENCE_TERMS}",
        downloads=list_github_downloads(
            *_SMALL_CORPUS_REVISION,
            "NER_chi",
            {"example.train.zip": "ff7bd097be8a7680e62bc63a5ef235af8d3487b6b77e98746d9f8baf89179282"},
        )
        + list_github_downloads(
            *_EXTRACTION_REVISION,
            "NER_IDCNN_CRF/data",
            {
                "example.dev": "7d8e6fcd1745e6adcb99d90307d84c3a0f9f8ff5ee6fe62ca27646cb765fc38a",
                "example.test": "233299005f941a4b055e38aadcf3ee853e44bc1f88166078d3b52b26b77ea362",
            },
        ),
        prepare_splits=prepare_names_news,
    ),
    Dataset(
        name="names-resume",
        summary="for --names: 3,821 train, 463 dev and 477 test sentences of CVs, labelled by its authors in BMES",
        terms=f"From jiesutd/LatticeLSTM. {NO_LICENCE_TERMS}",
        downloads=list_github_downloads(
            "jiesutd/LatticeLSTM",
            "24d17f4270f11d2f75046789d8b67eaa2b907dce",
            "ResumeNER",
            {
                "train.char.bmes": "93b9bb0be5dd4730121587f9dc1378de3fbbe55cba1c575edec271f822c27be7",
                "dev.char.bmes": "1b0d67153e6e8543e9444936ed1b107bd843078c282533898085e1a9aa293952",
                "test.char.bmes": "c4a9f42622819a4b59f66e184d446ebfa89b2f1dbba06e11d70675e59fe7e79b",
            },
        ),
        prepare_splits=_make_split_locator(train="train.char.bmes", dev="dev.char.bmes", test="test.char.bmes"),
    ),
]

NER_DATASET_NAMES = [dataset.name for dataset in _NER_DATASETS]
DATASETS = [*_DOCUMENT_DATASETS, *_RELATION_DATASETS, *_NER_DATASETS]
