"""Stores crawled pages in a JSON Lines file or in MongoDB, deduplicated by URL and by text."""

import contextlib
import hashlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, Protocol

import filelock

from pentad.databases import PAGES_COLLECTION, open_mongo_database
from pentad.errors import InputError

_RECORD_PREFIX = b'{"url": "'

type Page = Mapping[str, Any]


class PageStore(Protocol):
    """An append-only collection of pages that several crawler processes may share."""

    def add_page(self, page: Page) -> bool:
        """Stores `page` unless its URL or its text is already stored, and returns whether it did."""

    def is_empty(self) -> bool:
        """Returns whether no page is stored."""


def compute_digest(text: str) -> str:
    """Returns 32 hexadecimal digits of the SHA-256 of `text` without its whitespace."""
    return hashlib.sha256("".join(text.split()).encode(errors="replace")).hexdigest()[:32]


class JsonLinesPageStore:
    """A `PageStore` in `file`, which is `path` opened for reading and appending.

    Before each write, a process acquires a file lock and indexes the records that other processes have appended.
    """

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path = path
        self._file = file
        self._lock = filelock.FileLock(path.with_name(f".{path.name}.lock"))
        self._known_digests: set[str] = set()
        self._read_offset = 0
        self._line_count = 0
        with self._lock:
            self._index_new_records()

    def add_page(self, page: Page) -> bool:
        with self._lock:
            self._index_new_records()
            if is_new := self._known_digests.isdisjoint(_compute_page_digests(page)):
                self._file.write(json.dumps(page, ensure_ascii=False).encode(errors="replace") + b"\n")
                self._file.flush()
            return is_new

    def is_empty(self) -> bool:
        with self._lock:
            self._index_new_records()
        return not self._known_digests

    def _index_new_records(self) -> None:
        self._file.seek(self._read_offset)
        for line in iter(self._file.readline, b""):
            self._line_count += 1
            try:
                self._known_digests.update(_compute_page_digests(json.loads(line)) if line.strip() else ())
            except ValueError, TypeError, KeyError, AttributeError:
                if line.endswith(b"\n") or not _RECORD_PREFIX.startswith(line[: len(_RECORD_PREFIX)]):
                    raise InputError(
                        f"{self._path}, row {self._line_count}: not a crawled page. "
                        "Fix that row, or pass a new file to --out."
                    ) from None
                # A crawler was killed while writing this record. Its request is unfinished and will be repeated.
                self._file.truncate(self._read_offset)
            else:
                if not line.endswith(b"\n"):  # An editor removed the final newline.
                    self._file.write(b"\n")
                    self._file.flush()
                self._read_offset = self._file.tell()


def _compute_page_digests(page: Page) -> tuple[str, str]:
    return compute_digest(page["url"]), compute_digest(page["text"])


class MongoPageStore:
    """A `PageStore` in `collection`, with the text's digest as `_id` and a unique index on `url`."""

    def __init__(self, collection: Any) -> None:
        self._collection = collection
        collection.create_index("url", unique=True)

    def add_page(self, page: Page) -> bool:
        from pymongo.errors import DuplicateKeyError

        try:
            self._collection.insert_one({"_id": compute_digest(page["text"]), **page})
        except DuplicateKeyError:
            return False
        return True

    def is_empty(self) -> bool:
        return self._collection.find_one() is None


@contextlib.contextmanager
def open_json_lines_store(path: Path) -> Iterator[PageStore]:
    """Opens or creates the store at `path`. Raises `InputError` if the file contains anything but crawled pages."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        yield JsonLinesPageStore(path, file)


@contextlib.contextmanager
def open_mongo_store(url: str) -> Iterator[PageStore]:
    """Opens the store in the collection `PAGES_COLLECTION` of the database at `url`."""
    with open_mongo_database(url) as database:
        yield MongoPageStore(database[PAGES_COLLECTION])
