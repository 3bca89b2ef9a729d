"""Runs a model over a stream of chunks in parallel, and counts the rows that fail."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from pentad.console import log, track_progress
from pentad.runtime.thread_pool import map_in_threads

type Outputs = dict[str, np.ndarray]


class RowErrorCounter:
    """Counts the rows that could not be scored, across chunks."""

    def __init__(self) -> None:
        self._error_count = self._row_count = 0
        self._first_error = ""

    def add_rows(self, rows: Sequence[Any], errors: np.ndarray) -> "RowErrorCounter":
        """Counts `rows`, and returns this counter.

        Args:
            rows: `Row` objects, or examples with a `row` attribute.
            errors: `(len(rows),)` UTF-8 messages; empty for a row that was scored.
        """
        failed_indices = np.flatnonzero(errors != b"").tolist()
        if failed_indices and not self._first_error:
            index = failed_indices[0]
            row = getattr(rows[index], "row", rows[index])
            self._first_error = f"{row.location}: {errors[index].decode(errors='replace')}"
        self._error_count += len(failed_indices)
        self._row_count += len(rows)
        return self

    def log_summary(self) -> None:
        """Logs a warning with the counts and the first error, if any row failed."""
        if self._error_count:
            log.warning(
                f"{self._error_count} of {self._row_count} rows could not be scored. The first is {self._first_error}."
            )


def call_on_device(function: Any, device: str, *args: Any, **kwargs: Any) -> Outputs:
    """Calls a `tf.function` that returns a dict of tensors on `device`, and returns the outputs as NumPy arrays."""
    with tf.device(device):
        return {name: tensor.numpy() for name, tensor in function(*args, **kwargs).items()}


def predict_chunks[Chunk: Sequence[Any]](
    chunks: Iterable[Chunk], predict_chunk: Callable[[Chunk], Outputs], description: str
) -> Iterator[tuple[Chunk, Outputs]]:
    """Yields each chunk with its outputs, in order, and logs a summary of row errors at the end.

    Chunks run concurrently with each other and with the caller's I/O, because a small model cannot saturate two cores.

    Args:
        chunks: Sequences of rows or examples.
        predict_chunk: Returns a chunk's outputs, which must include a `(rows,)` `error` array.
        description: The label of the progress bar.
    """

    def run_chunk(chunk: Chunk) -> tuple[Chunk, Outputs]:
        return chunk, predict_chunk(chunk)

    error_counter, chunks = RowErrorCounter(), iter(chunks)
    # The first chunk runs alone, because concurrent first calls would each optimize the graph.
    results = itertools.chain(map(run_chunk, itertools.islice(chunks, 1)), map_in_threads(run_chunk, chunks))
    for chunk, outputs in track_progress(results, description, skip_first=True):
        error_counter.add_rows(chunk, outputs["error"])
        yield chunk, outputs
    error_counter.log_summary()
