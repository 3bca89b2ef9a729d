"""`is_disk_full_error` matches message text, so these tests fail if a library changes its wording."""

import contextlib
import sqlite3
from pathlib import Path

import h5py
import numpy as np
import pytest
import tensorflow as tf
import xlsxwriter

from pentad import InputError
from pentad.errors import is_disk_full_error

FULL_DEVICE = "/dev/full"


def write_with_tensorflow():
    tf.io.write_file(FULL_DEVICE, b"0" * 100_000)


def write_with_hdf5():
    with h5py.File(FULL_DEVICE, "w") as file:
        file["values"] = np.zeros(100_000)


def write_with_xlsxwriter():
    xlsxwriter.Workbook(FULL_DEVICE).close()


def write_with_sqlite():
    with contextlib.closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript("PRAGMA max_page_count = 1; CREATE TABLE pages (url)")


@pytest.mark.skipif(not Path(FULL_DEVICE).exists(), reason="needs /dev/full")
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    "write_file", [write_with_tensorflow, write_with_hdf5, write_with_xlsxwriter, write_with_sqlite]
)
def test_library_error_is_recognized_as_full_disk(write_file):
    with pytest.raises(check=is_disk_full_error):
        write_file()


def test_other_errors_are_not_recognized_as_full_disk():
    assert not is_disk_full_error(PermissionError(13, "Permission denied"))
    assert not is_disk_full_error(InputError("Row 1: 'No space left on device' is not a label."))
