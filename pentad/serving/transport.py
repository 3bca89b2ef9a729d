"""HTTP I/O over ASGI: receives request bodies within size and time limits, and sends JSON responses.

`Request` and `JSONResponse` replace Starlette's classes, whose overhead matters at thousands of requests per second.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import orjson
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from pentad.serving.http_error import HTTPError
from pentad.serving.limits import MAX_BUFFERED_BODIES, Limits


class Request:
    """The method, path, query string and headers of the ASGI `scope`, and the channel `receive` of its body."""

    __slots__ = ("headers", "method", "path", "query_string", "receive")

    def __init__(self, scope: Scope, receive: Receive) -> None:
        self.method: str = scope["method"]
        self.path: str = scope["path"]
        self.query_string: bytes = scope["query_string"]
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        self.receive = receive


class JSONResponse(NamedTuple):
    """An ASGI application that sends `content` as JSON, with `status_code` and the additional `headers`."""

    content: Any
    status_code: int = 200
    headers: Sequence[tuple[bytes, bytes]] = ()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body = orjson.dumps(self.content)
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body)), *self.headers]
        await send({"type": "http.response.start", "status": self.status_code, "headers": headers})
        await send({"type": "http.response.body", "body": body})


async def stream_body(
    request: Request, write_chunk: Callable[[bytes], object], max_bytes: int, option_name: str, timeout_seconds: int
) -> None:
    """Passes the body of a request to a callback, chunk by chunk.

    Args:
        request: The request to read.
        write_chunk: Is called with each chunk.
        max_bytes: The limit on both the declared and the received size.
        option_name: The option that sets `max_bytes`, for the error message.
        timeout_seconds: The time limit. It starts after the first chunk, which is nearly always the whole body.

    Raises:
        HTTPError: 408 on a timeout; 413 if the body exceeds `max_bytes`.
        ClientDisconnect: If the client closes the connection.
    """
    declared_bytes = int(request.headers.get(b"content-length", 0))
    received_bytes, deadline = 0, 0.0
    while max(received_bytes, declared_bytes) <= max_bytes:
        try:
            next_message = request.receive()
            message = await (asyncio.wait_for(next_message, deadline - time.monotonic()) if deadline else next_message)
        except TimeoutError:
            raise HTTPError(f"The body was not received within {timeout_seconds} seconds.", 408) from None
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        received_bytes += len(message["body"])
        if received_bytes <= max_bytes:
            write_chunk(message["body"])
            if not message["more_body"]:
                return
        deadline = deadline or time.monotonic() + timeout_seconds
    raise HTTPError(f"The body exceeds {max_bytes:,} bytes. Send less per request, or raise {option_name}.", 413)


class BodyReader:
    """Reads bodies into memory within `limits`, and bounds the total size of the bodies of in-flight requests."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._buffered_bytes = 0

    async def read_body(self, request: Request, buffer: bytearray) -> None:
        """Appends the body of `request` to `buffer`, which must be passed to `release_body` even if this raises.

        Raises:
            HTTPError: 503 if the total size is at its limit; otherwise as `stream_body`.
        """
        limits = self._limits

        def append_chunk(chunk: bytes) -> None:
            if self._buffered_bytes + len(chunk) > MAX_BUFFERED_BODIES * limits.max_body:
                raise HTTPError("Too many large requests are in flight. Retry later.", 503)
            buffer.extend(chunk)
            self._buffered_bytes += len(chunk)

        await stream_body(request, append_chunk, limits.max_body, "--max-body", limits.max_wait)

    def release_body(self, buffer: bytearray) -> None:
        """Subtracts the size of `buffer` from the total."""
        self._buffered_bytes -= len(buffer)
