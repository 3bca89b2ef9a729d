"""Resolves the data arguments of a training command, and reads unlabelled data."""

import dataclasses
import itertools
import os
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pentad.atomic_files import PathLike
from pentad.console import log
from pentad.data.catalog import find_dataset
from pentad.errors import InputError
from pentad.tables import Source
from pentad.tables.reader import get_source_name


class PathList(tuple[PathLike, ...]):
    """Several files whose rows are concatenated."""

    __slots__ = ()


@dataclasses.dataclass(frozen=True, kw_only=True)
class DataSources:
    """The data arguments of `fit`. With neither `dataset_name` nor `train`, the built-in sample is used.

    Attributes:
        dataset_name: A public data set, instead of `train`, `dev` and `test`.
        train: The training set.
        dev: The validation set.
        test: The test set.
        extra_splits: The sources of a task's own splits, which replace those of the public data set.
        columns: The column name of each field that is not detected automatically.
        encoding: The encoding of the files, or None to detect it.
    """

    dataset_name: str | None = None
    train: Source | PathList | None = None
    dev: Source | None = None
    test: Source | None = None
    extra_splits: Mapping[str, Source | PathList] = dataclasses.field(default_factory=dict)
    columns: Mapping[str, str] | None = None
    encoding: str | None = None


def resolve_sources(
    sources: DataSources, task: str, sample_path: Path, sample_description: str
) -> tuple[dict[str, Any], str, bool]:
    """Determines the source of each split, and downloads a public data set if necessary.

    Args:
        sources: The user's arguments.
        task: The task whose public data sets `sources.dataset_name` may name.
        sample_path: The built-in sample.
        sample_description: A plural noun for the sample's rows, for the warning.

    Returns:
        The sources by split, the name of the data set, and whether it is the built-in sample.
    """
    arguments = {"train": sources.train, "dev": sources.dev, "test": sources.test}
    split_sources = {split: source for split, source in arguments.items() if source is not None}
    if sources.dataset_name is not None:
        if split_sources:
            raise InputError("Pass either --data NAME, or --train with --dev and --test, not both.")
        return dict(find_dataset(sources.dataset_name, task).fetch_splits()), sources.dataset_name, False
    if "train" in split_sources:
        return split_sources, get_source_basename(split_sources["train"]), False
    if split_sources:
        raise InputError("--dev and --test require --train FILE.")
    log.warning(f"No data given: training on the built-in sample of synthetic, model-labelled {sample_description}.")
    return {"train": sample_path}, "built-in sample", True


def combine_paths(source: Source | Sequence[PathLike] | None) -> Source | PathList | None:
    """Returns a list of several paths as a `PathList`, a list of one as that path, and any other `source` unchanged."""
    if isinstance(source, list | tuple) and source and all(isinstance(item, str | os.PathLike) for item in source):
        return source[0] if len(source) == 1 else PathList(source)
    return source


def get_source_basename(source: Source | PathList) -> str:
    """Returns the name that a run records for `source`. It omits the directory, which can identify the user."""
    return ", ".join(Path(get_source_name(part)).name for part in list_sources(source))


def list_sources(source: Source | PathList) -> list[Source]:
    """Returns the files of a `PathList`, or a list of any other `source`."""
    return list(source) if isinstance(source, PathList) else [source]


def prefetch_first_row[Item](rows: Iterator[Item]) -> Iterator[Item]:
    """Reads the first of `rows` immediately, so that an invalid header fails before TensorFlow is imported."""
    return itertools.chain(list(itertools.islice(rows, 1)), rows)


def read_unlabelled[Item](
    stream_examples: Callable[..., Iterable[Item]],
    source: Source,
    max_rows: int,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> list[Item]:
    """Returns a uniform random sample of the examples in `source`.

    Args:
        stream_examples: Takes a source, column overrides and an encoding, and yields examples.
        source: The unlabelled data.
        max_rows: The maximum sample size.
        columns: The column overrides of the labelled files. They apply only if `source` is unreadable without them.
        encoding: The encoding of `source`, or None to detect it.
    """
    try:
        return _sample_reservoir(stream_examples(source, None, encoding), max_rows, get_source_name(source))
    except InputError:
        if "text" not in (columns or {}) or (isinstance(source, str | os.PathLike) and source == "-"):
            raise
        return _sample_reservoir(stream_examples(source, columns, encoding), max_rows, get_source_name(source))


def _sample_reservoir[Item](items: Iterable[Item], max_rows: int, source_name: str) -> list[Item]:
    reservoir: list[Item] = []
    rng, row_count = random.Random(0), 0
    for row_count, item in enumerate(items, 1):
        if row_count <= max_rows:
            reservoir.append(item)
        elif (index := rng.randrange(row_count)) < max_rows:
            reservoir[index] = item
    if not reservoir:
        raise InputError(f"{source_name} has no rows. Pass a file of texts to --unlabelled.")
    if row_count > max_rows:
        log.warning(f"{source_name}: using {max_rows:,} of its {row_count:,} texts. Set unlabelled_rows to use more.")
    return reservoir
