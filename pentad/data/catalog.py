"""Named public data sets, downloaded from pinned URLs, verified by SHA-256 and cached."""

import dataclasses
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import metadata
from pathlib import Path

from pentad.atomic_files import write_text
from pentad.console import log, track_progress
from pentad.errors import InputError

NO_LICENCE_TERMS = "No licence is stated upstream; check with its authors before any use but research."


@dataclasses.dataclass(frozen=True)
class Download:
    """A remote file and its expected SHA-256."""

    url: str
    sha256: str

    @property
    def file_name(self) -> str:
        return self.url.rpartition("/")[2]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Dataset:
    """A public data set.

    Attributes:
        name: The value of `--data`.
        summary: Its description in `pentad data list`.
        terms: Its licence terms, which are logged on every use.
        downloads: Its upstream files.
        prepare_splits: Takes the directory of verified downloads, and returns the file of each split.
        components: The other data sets that `prepare_splits` fetches.
    """

    name: str
    summary: str
    terms: str
    downloads: tuple[Download, ...]
    prepare_splits: Callable[[Path], Mapping[str, Path]]
    components: tuple["Dataset", ...] = ()

    @property
    def cache_directory(self) -> Path:
        return get_cache_directory() / self.name

    @property
    def is_cached(self) -> bool:
        has_files = all((self.cache_directory / download.file_name).is_file() for download in self.downloads)
        return has_files and all(component.is_cached for component in self.components)

    def fetch_splits(self) -> Mapping[str, Path]:
        """Downloads the files that are not cached, and returns the file of each split."""
        import pooch

        log.warning(f"{self.name}: {self.terms}")
        pooch.get_logger().setLevel("WARNING")
        for download in track_progress(self.downloads, f"Fetching {self.name}", len(self.downloads)):
            try:
                pooch.retrieve(download.url, f"sha256:{download.sha256}", download.file_name, self.cache_directory)
            except (OSError, ValueError) as error:
                reason = "its sha256 differs" if type(error) is ValueError else type(error).__name__
                raise InputError(
                    f"{self.name}: could not fetch {download.url} ({reason}). Save that file "
                    f"(sha256 {download.sha256}) as {self.cache_directory / download.file_name} and try again."
                ) from None
        return self.prepare_splits(self.cache_directory)


def get_cache_directory() -> Path:
    """Returns the directory of downloaded data sets and trained recipes: `PENTAD_DATA`, or the user's cache."""
    import pooch

    return Path(os.environ.get("PENTAD_DATA") or pooch.os_cache("pentad")).expanduser()


def list_github_downloads(
    repository: str, commit: str, directory: str, sha256_by_file: Mapping[str, str]
) -> tuple[Download, ...]:
    """Returns a `Download` for each file in `sha256_by_file`, from `directory` of a GitHub `repository` at `commit`."""
    base_url = f"https://raw.githubusercontent.com/{repository}/{commit}/{directory}".rstrip("/")
    return tuple(Download(f"{base_url}/{file_name}", sha256) for file_name, sha256 in sha256_by_file.items())


def write_splits(
    directory: Path, fields: Sequence[str], **rows_by_split: Iterable[Iterable[object]]
) -> dict[str, Path]:
    """Writes each split's rows to `directory/SPLIT.jsonl` with the keys `fields`, and returns the paths by split."""
    for split, rows in rows_by_split.items():
        lines = (json.dumps(dict(zip(fields, row, strict=True)), ensure_ascii=False) + "\n" for row in rows)
        write_text(directory / f"{split}.jsonl", "".join(lines))
    return {split: directory / f"{split}.jsonl" for split in rows_by_split}


def list_datasets() -> list[tuple[str, Dataset]]:
    """Returns every data set in the `pentad.datasets` entry point group, with its task name."""
    entry_points = metadata.entry_points(group="pentad.datasets")
    return [(entry_point.name, dataset) for entry_point in entry_points for dataset in entry_point.load()]


def find_dataset(name: str, task: str | None = None) -> Dataset:
    """Returns the data set `name` of `task`, or of any task if `task` is None. Raises `InputError` if there is none."""
    datasets = {dataset.name: dataset for dataset_task, dataset in list_datasets() if task in (None, dataset_task)}
    if name not in datasets:
        raise InputError(f"Unknown data set {name!r}. Choose one of: {', '.join(datasets)}; or pass --train FILE.")
    return datasets[name]
