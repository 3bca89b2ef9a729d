"""Dynamic batching: worker threads run concurrent requests as one batch, and a large request as several chunks."""

import asyncio
import itertools
import math
import os
import threading
import time
from collections.abc import Awaitable, Callable, Collection, Iterator

import numpy as np

from pentad.artifacts.signatures import Signature
from pentad.serving.batch_queue import MAX_BATCH_BYTES, BatchQueue, PendingRequest
from pentad.serving.http_error import HTTPError
from pentad.serving.limits import Limits
from pentad.serving.request_parser import NamedArrays
from pentad.serving.response_encoder import JSONColumns, encode_arrays

CPU_COUNT = os.process_cpu_count() or 1
THREADS_PER_QUEUE = min(CPU_COUNT, 4)
MIN_CHUNK_BYTES = 4000  # A smaller chunk is not worth a separate model call.

type _BatchResults = list[tuple[PendingRequest, JSONColumns | Exception]]


class Batcher:
    """Runs the requests for one model on worker threads.

    A request that runs alone may take seconds, so such requests have a separate queue and separate threads, and never
    block a small request.

    Args:
        run_signature: Runs a signature on input arrays and returns its output arrays. It must be thread-safe.
        batchable_signatures: The names of the signatures whose requests may be merged or split.
        limits: Provides `max_queue` and `max_wait`.
        record_batch_size: Is called with the number of requests in each batch.
    """

    def __init__(
        self,
        run_signature: Callable[[Signature, NamedArrays], NamedArrays],
        batchable_signatures: Collection[str],
        limits: Limits,
        record_batch_size: Callable[[int], object],
    ) -> None:
        self._run_signature = run_signature
        self._batchable_signatures = batchable_signatures
        self._limits = limits
        self._record_batch_size = record_batch_size
        self._batched_queue = BatchQueue(THREADS_PER_QUEUE)
        self._unbatched_queue = BatchQueue(THREADS_PER_QUEUE)
        self._threads = [
            threading.Thread(target=self._run_worker, args=[queue], daemon=True)
            for _ in range(THREADS_PER_QUEUE)
            for queue in (self._batched_queue, self._unbatched_queue)
        ]
        for thread in self._threads:
            thread.start()

    def count_queued_requests(self) -> int:
        """Returns the total length of both queues."""
        return len(self._batched_queue) + len(self._unbatched_queue)

    def submit(self, signature: Signature, inputs: NamedArrays) -> Awaitable[JSONColumns]:
        """Enqueues a request synchronously. Call it on the event loop.

        Args:
            signature: The signature to run.
            inputs: One array per input, either of shape `(rows, ...)` or a scalar that applies to all rows.

        Returns:
            An awaitable of the encoded outputs. It raises the model's error, or `HTTPError` 504 on a queue timeout.

        Raises:
            HTTPError: 400 if the inputs of a batchable signature differ in row count; 503 if the queue is full.
        """
        if signature.name not in self._batchable_signatures:
            return self._enqueue_request(self._unbatched_queue, PendingRequest(signature, inputs))
        row_counts, byte_count, batch_key = set(), 1, list[object]([signature.name])
        for array in inputs.values():
            batch_key.append(array.shape[1:] if array.shape else array.item())
            if array.shape:
                row_counts.add(len(array))
                byte_count += sum(map(len, array.flat)) if array.dtype.hasobject else array.nbytes
        if len(row_counts) > 1:
            raise HTTPError("Every input must be a list with one item for each row.")
        row_count = max(row_counts, default=0)
        if row_count and byte_count < 2 * MIN_CHUNK_BYTES:
            request = PendingRequest(signature, inputs, batch_key, row_count, byte_count)
            return self._enqueue_request(self._batched_queue, request)
        first_chunk, *later_chunks = _split_request(signature, inputs, row_count, byte_count)
        self._enqueue_request(self._unbatched_queue, first_chunk)
        if not later_chunks:
            return first_chunk.future
        for chunk in later_chunks:
            self._unbatched_queue.put(chunk)
        return _gather_chunks([chunk.future for chunk in (first_chunk, *later_chunks)])

    def close(self) -> None:
        """Blocks until every queued request has run and the threads have exited."""
        self._batched_queue.close()
        self._unbatched_queue.close()
        for thread in self._threads:
            thread.join()

    def _enqueue_request(self, queue: BatchQueue, request: PendingRequest) -> asyncio.Future[JSONColumns]:
        if len(queue) >= self._limits.max_queue:
            raise HTTPError("The model's queue is full. Retry later, or raise --max-queue.", 503)
        queue.put(request)
        return request.future

    def _run_worker(self, queue: BatchQueue) -> None:
        while batch := queue.get_batch():
            results = self._process_batch(batch)
            queue.complete_batch(batch)
            batch[0].future.get_loop().call_soon_threadsafe(_resolve_futures, results)
            del batch, results  # An idle thread must not keep references to users' texts.

    def _process_batch(self, batch: list[PendingRequest]) -> _BatchResults:
        """Fails the requests that timed out, drops the cancelled ones, and runs the rest."""
        min_arrival_time = time.monotonic() - self._limits.max_wait
        active_requests: list[PendingRequest] = []
        results: _BatchResults = []
        for request in batch:
            if request.arrival_time < min_arrival_time and not request.is_continuation:
                message = f"The request timed out after {self._limits.max_wait} seconds in the model's queue."
                results.append((request, HTTPError(message, 504)))
            elif not request.future.cancelled():
                active_requests.append(request)
        if active_requests:
            results += self._run_with_bisection(active_requests)
        return results

    def _run_with_bisection(self, batch: list[PendingRequest]) -> _BatchResults:
        """Runs `batch`. If it fails, retries each half, so that only the failing request gets the error."""
        try:
            return list(zip(batch, self._run_batch(batch), strict=True))
        except Exception as error:
            if len(batch) == 1:
                return [(batch[0], error)]
        midpoint = len(batch) // 2
        return self._run_with_bisection(batch[:midpoint]) + self._run_with_bisection(batch[midpoint:])

    def _run_batch(self, batch: list[PendingRequest]) -> list[JSONColumns]:
        self._record_batch_size(len(batch))
        first_request = batch[0]
        if len(batch) == 1:
            return [encode_arrays(self._run_signature(first_request.signature, first_request.inputs))]
        # A scalar input applies to all rows. It is part of the batch key, so it is equal in all requests.
        inputs = {
            name: np.concatenate([request.inputs[name] for request in batch]) if array.shape else array
            for name, array in first_request.inputs.items()
        }
        outputs = self._run_signature(first_request.signature, inputs)
        row_splits = [0, *itertools.accumulate(request.row_count for request in batch)]
        if any(array.shape[:1] != (row_splits[-1],) for array in outputs.values()):
            raise ValueError("An output does not have one row for each input row.")
        columns = encode_arrays(outputs).items()
        return [{name: rows[start:end] for name, rows in columns} for start, end in itertools.pairwise(row_splits)]


def _split_request(
    signature: Signature, inputs: NamedArrays, row_count: int, byte_count: int
) -> Iterator[PendingRequest]:
    """Yields the same number of chunks for each thread, none much larger than `MAX_BATCH_BYTES`."""
    chunks_per_thread = math.ceil(byte_count / MAX_BATCH_BYTES / THREADS_PER_QUEUE)
    chunk_count = max(min(row_count, byte_count // MIN_CHUNK_BYTES, THREADS_PER_QUEUE * chunks_per_thread), 1)
    for start, end in itertools.pairwise(row_count * index // chunk_count for index in range(chunk_count + 1)):
        chunk_inputs = {name: array[start:end] if array.shape else array for name, array in inputs.items()}
        yield PendingRequest(signature, chunk_inputs, is_continuation=start > 0)


async def _gather_chunks(futures: list[asyncio.Future[JSONColumns]]) -> JSONColumns:
    try:
        chunk_outputs = await asyncio.gather(*futures)
    finally:
        for future in futures:  # If one chunk fails, the others need not run.
            future.cancel()
    return {name: [row for outputs in chunk_outputs for row in outputs[name]] for name in chunk_outputs[0]}


def _resolve_futures(results: _BatchResults) -> None:
    for request, result in results:
        if request.future.cancelled():
            continue
        if isinstance(result, Exception):
            request.future.set_exception(result)
        else:
            request.future.set_result(result)
