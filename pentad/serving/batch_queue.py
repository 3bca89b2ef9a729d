"""A thread-safe queue that groups pending requests into batches.

After a batch completes, the queue lingers briefly so that its clients can send their next requests. It then partitions
the requests among the idle threads by row length, because a batch costs as much as if every row were as long as its
longest. At low concurrency it never lingers.
"""

import asyncio
import collections
import dataclasses
import threading
import time

from pentad.artifacts.signatures import Signature
from pentad.serving.request_parser import NamedArrays
from pentad.serving.response_encoder import JSONColumns

MAX_BATCH_ROWS = 256
MAX_BATCH_BYTES = 200_000
IDLE_LINGER_SECONDS = 0.008  # Measured from the completion of the last batch, when no batch is running.
MAX_LINGER_SECONDS = 0.025  # Measured from the arrival of the oldest request.
# The batch with the longest rows gets this multiple of an equal partition. The many short requests then complete
# first, and their responses are sent while the long ones run.
LONG_BATCH_SIZE_FACTOR = 1.2


@dataclasses.dataclass(slots=True, eq=False)
class PendingRequest:
    """A request, or one chunk of a large request, that waits for a worker thread.

    Attributes:
        signature: The signature to run.
        inputs: The input arrays.
        batch_key: Requests with equal keys can be batched together. If None, the request runs alone.
        row_count: The length of the first axis of the inputs.
        byte_count: The total size of the inputs.
        is_continuation: Whether this is a chunk after the first, which is exempt from the queue timeout.
        future: Receives the outputs or the exception.
        arrival_time: The creation time, on the `time.monotonic` clock.
    """

    signature: Signature
    inputs: NamedArrays
    batch_key: object = None
    row_count: int = 1
    byte_count: int = 1
    is_continuation: bool = False
    future: asyncio.Future[JSONColumns] = dataclasses.field(default_factory=asyncio.Future)
    arrival_time: float = dataclasses.field(default_factory=time.monotonic)


class BatchQueue:
    """Distributes pending requests as batches to `thread_count` worker threads."""

    def __init__(self, thread_count: int) -> None:
        self._thread_count = self._idle_thread_count = thread_count
        self._pending_requests: list[PendingRequest] = []
        self._running_request_count = 0
        # The number of in-flight requests at the completion of each recent batch.
        self._concurrency_history = collections.deque([0], maxlen=2 * thread_count)
        # Lingering ends when this many requests are pending, so 0 disables it.
        self._expected_request_count = 0
        self._last_dispatch_time = self._last_completion_time = 0.0
        self._condition = threading.Condition(threading.Lock())
        self._is_closed = False

    def __len__(self) -> int:
        return len(self._pending_requests)

    def put(self, request: PendingRequest) -> None:
        """Appends `request` without blocking."""
        with self._condition:
            self._pending_requests.append(request)
            pending_count = len(self._pending_requests)
            if pending_count == 1 or pending_count >= self._expected_request_count or not request.batch_key:
                self._condition.notify()

    def get_batch(self) -> list[PendingRequest]:
        """Blocks until a batch is ready, and returns it. The caller must then pass it to `complete_batch`.

        The result is empty once the queue is closed and drained.
        """
        with self._condition:
            while self._pending_requests or not self._is_closed:
                if not self._pending_requests:
                    self._condition.wait()
                elif (linger_seconds := self._compute_linger_deadline() - time.monotonic()) > 0:
                    self._condition.wait(linger_seconds)
                else:
                    return self._take_batch()
        return []

    def complete_batch(self, batch: list[PendingRequest]) -> None:
        """Records that `batch` has run and its thread is idle, and updates the concurrency estimate."""
        with self._condition:
            self._concurrency_history.append(self._running_request_count + len(self._pending_requests))
            peak_concurrency = max(self._concurrency_history)
            self._expected_request_count = peak_concurrency if peak_concurrency > 2 * self._thread_count else 0
            self._running_request_count -= len(batch)
            self._idle_thread_count += 1
            self._last_completion_time = time.monotonic()

    def close(self) -> None:
        """Makes `get_batch` return an empty list once no request is pending."""
        with self._condition:
            self._is_closed = True
            self._condition.notify_all()

    def _compute_linger_deadline(self) -> float:
        """Returns the `time.monotonic` value until which to wait for more requests, or 0 to dispatch now."""
        oldest_request = self._pending_requests[0]
        if (
            not oldest_request.batch_key
            or oldest_request.arrival_time < self._last_dispatch_time
            or len(self._pending_requests) >= self._expected_request_count
        ):
            return 0
        deadline = oldest_request.arrival_time + MAX_LINGER_SECONDS
        if self._running_request_count:
            return deadline
        return min(deadline, self._last_completion_time + IDLE_LINGER_SECONDS)

    def _take_batch(self) -> list[PendingRequest]:
        """Removes and returns the oldest requests that have one batch key.

        If other threads are idle, this thread takes the requests with the longest rows and leaves the rest to them.
        """
        oldest_request, *newer_requests = self._pending_requests
        batch, row_count, byte_count = [oldest_request], oldest_request.row_count, oldest_request.byte_count
        if oldest_request.batch_key:
            for request in newer_requests:
                if (
                    request.batch_key == oldest_request.batch_key
                    and row_count + request.row_count <= MAX_BATCH_ROWS
                    and byte_count + request.byte_count <= MAX_BATCH_BYTES
                ):
                    batch.append(request)
                    row_count += request.row_count
                    byte_count += request.byte_count
        if self._idle_thread_count > 1:
            batch.sort(key=lambda request: -request.byte_count / request.row_count)
            excess_bytes = byte_count - LONG_BATCH_SIZE_FACTOR * byte_count / self._idle_thread_count
            # Removes the shortest request while that brings the batch closer to its target size.
            while len(batch) > 1 and (excess_bytes := excess_bytes - batch[-1].byte_count) > -batch[-1].byte_count / 2:
                batch.pop()
        taken_requests = set(batch)
        self._pending_requests = [request for request in self._pending_requests if request not in taken_requests]
        self._running_request_count += len(batch)
        self._idle_thread_count -= 1
        self._last_dispatch_time = time.monotonic()
        if self._pending_requests:
            self._condition.notify()
        return batch
