"""Streams decompressed bytes and decoded lines from a file or standard input."""

import contextlib
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import chardet

from pentad.atomic_files import PathLike
from pentad.errors import InputError

DETECTED_ENCODINGS = ["utf-8", "utf-8-sig", "gb18030", "utf-16", "cp1252"]
MAX_INPUT_BYTES = 2**30
PEEK_BUFFER_BYTES = 2**18
_GZIP_MAGIC_BYTES = b"\x1f\x8b"


class _BlockingReader(io.RawIOBase):
    """Blocks until the buffer is full or the stream ends, so that `peek` on a pipe returns `PEEK_BUFFER_BYTES`."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self.stream.readinto(buffer)


@contextlib.contextmanager
def open_binary_stream(source: PathLike, source_name: str, preload: bool) -> Iterator[io.BufferedReader]:
    """Opens `source` as a peekable byte stream, and decompresses it if it is gzipped.

    Args:
        source: A path, or "-" for standard input.
        source_name: The name of the source in error messages.
        preload: Whether to read all bytes at once, so that an oversized input is rejected before any processing.

    Raises:
        InputError: If opening, reading or decompressing fails, also within the block.
    """
    try:
        with contextlib.nullcontext(sys.stdin.buffer) if source == "-" else Path(source).open("rb") as file:
            stream = _make_peekable(file)
            if stream.peek().startswith(_GZIP_MAGIC_BYTES):
                stream = _make_peekable(gzip.GzipFile(fileobj=stream))
            yield _make_peekable(io.BytesIO(read_all_bytes(stream, source_name))) if preload else stream
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{source_name} cannot be read: {reason}. Pass the path of a complete file.") from None


def _make_peekable(stream: Any) -> io.BufferedReader:
    return io.BufferedReader(_BlockingReader(stream), PEEK_BUFFER_BYTES)


def read_all_bytes(stream: IO[bytes], source_name: str) -> bytes:
    """Returns the rest of `stream`. Raises `InputError` naming `source_name` if it exceeds `MAX_INPUT_BYTES`."""
    data = stream.read(MAX_INPUT_BYTES + 1)
    _check_size(len(data), source_name)
    return data


def join_lines(lines: Iterator[str], source_name: str) -> str:
    """Concatenates `lines`. Raises `InputError` naming `source_name` if the length exceeds `MAX_INPUT_BYTES`."""
    buffer = io.StringIO(newline="")
    for line in lines:
        buffer.write(line)
        _check_size(buffer.tell(), source_name)
    return buffer.getvalue()


def _check_size(size: int, source_name: str) -> None:
    if size > MAX_INPUT_BYTES:
        raise InputError(f"{source_name} has more than 1 GiB that must be read at once. Split it into smaller files.")


def decode_lines(stream: io.BufferedReader, source_name: str, encoding: str | None) -> Iterator[str]:
    """Yields the strictly decoded lines of `stream`, with their line endings and without a BOM.

    Args:
        stream: A stream from `open_binary_stream`.
        source_name: The name of the source in error messages.
        encoding: The text encoding. If None, one of `DETECTED_ENCODINGS` is detected from the first bytes.
    """
    encoding = encoding or chardet.detect(stream.peek(), include_encodings=DETECTED_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(f"{source_name} is not text, or its encoding is unknown. Specify it with --encoding.")
    line_number = 1
    try:
        text_stream = io.TextIOWrapper(stream, encoding, newline="")
        while line := text_stream.readline(MAX_INPUT_BYTES + 1):
            _check_size(len(line), source_name)
            yield line if line_number > 1 else line.removeprefix("\ufeff")
            line_number += 1
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line_number += error.object.count(b"\n", 0, error.start)
        raise InputError(
            f"{source_name}, row {line_number}: not valid {encoding}. "
            "Save it as UTF-8, or specify its encoding with --encoding."
        ) from None
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Try utf-8, gb18030, big5 or utf-16.") from None


def read_text(path: PathLike, encoding: str | None = None) -> str:
    """Returns the decompressed text of the file at `path`. If `encoding` is None, it is detected."""
    with open_binary_stream(path, str(path), preload=False) as stream:
        return join_lines(decode_lines(stream, str(path), encoding), str(path))
