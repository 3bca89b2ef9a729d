"""One-dimensional arrays in a temporary file that several threads share."""

import dataclasses
import os
import tempfile
import threading
from typing import Self

import numpy as np


class DiskArrayStore:
    """An unnamed temporary file of arrays, so that the user's text is deleted however the process exits.

    It is a context manager. Its arrays are readable until the block exits.
    """

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115 - closed by `__exit__`.
        self.lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.file.close()

    def add_array(self, array: np.ndarray) -> "DiskArray":
        """Appends the one-dimensional `array` to the file and returns its handle."""
        with self.lock:
            disk_array = DiskArray(self, self.file.seek(0, os.SEEK_END), len(array), array.dtype)
            self.file.write(np.ascontiguousarray(array).data)
        return disk_array


@dataclasses.dataclass(frozen=True, slots=True)
class DiskArray:
    """A handle to `length` elements of `dtype` at `byte_offset` in the file of `store`."""

    store: DiskArrayStore
    byte_offset: int
    length: int
    dtype: np.dtype

    def read(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Returns the elements `[start:stop]`."""
        array = np.empty(len(range(self.length)[start:stop]), self.dtype)
        with self.store.lock:
            self.store.file.seek(self.byte_offset + start * self.dtype.itemsize)
            self.store.file.readinto(array.data)
        return array

    def write(self, array: np.ndarray) -> None:
        """Overwrites the elements with `array`, which must have the same length and dtype."""
        with self.store.lock:
            self.store.file.seek(self.byte_offset)
            self.store.file.write(array.data)
