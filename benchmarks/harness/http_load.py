"""Starts a server on loopback, and generates closed-loop HTTP load on it."""

import asyncio
import contextlib
import dataclasses
import json
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pentad.tables import TableSchema, read_table

# Receives the index of a request, and the status, header block and body of its response.
type ResponseCheck = Callable[[int, int, bytes, bytes], None]


@dataclasses.dataclass(frozen=True)
class ServerProcess:
    """A running server."""

    port: int
    pid: int
    startup_seconds: float

    def read_resident_megabytes(self) -> float:
        """Returns the resident set size, on Linux."""
        return int(Path(f"/proc/{self.pid}/statm").read_text().split()[1]) * 4096 / 1e6


@contextlib.contextmanager
def start_server(*module_args: object) -> Iterator[ServerProcess]:
    """Runs `python -m` with `module_args` during the block. The server must print its URL to standard error."""
    start_time = time.perf_counter()
    command = [sys.executable, "-m", *map(str, module_args)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        try:
            url_match = next(filter(None, (re.search(r"http://127.0.0.1:(\d+)/", line) for line in process.stderr)))
            threading.Thread(target=process.stderr.read, daemon=True).start()
            yield ServerProcess(int(url_match[1]), process.pid, time.perf_counter() - start_time)
        finally:
            process.terminate()


def read_instances(path: Path, fields: Sequence[str]) -> list[dict[str, str]]:
    """Returns the columns `fields` of each row of the table `path`."""
    schema = TableSchema(aliases=dict.fromkeys(fields, ()), required_fields=fields)
    return [dict(row.fields) for row in read_table(path, schema)]


def encode_post_request(path: str, body: Any) -> bytes:
    """Returns a raw HTTP request for `path`. A `bytes` `body` is sent unchanged, and any other as JSON."""
    data = body if isinstance(body, bytes) else json.dumps(body, ensure_ascii=False).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(data)}"
    return f"{head}\r\n\r\n".encode() + data


async def generate_load(
    port: int, requests: Sequence[bytes], client_count: int, duration_seconds: float, check_response: ResponseCheck
) -> dict[str, float]:
    """Cycles through `requests` from clients that each wait for a response before their next request.

    Args:
        port: The server's loopback port.
        requests: Raw HTTP requests.
        client_count: The number of concurrent connections.
        duration_seconds: The time after which no new request is sent.
        check_response: Called with every response.

    Returns:
        The throughput `per_second`, and the latencies `p50_ms` and `p99_ms`.
    """
    latencies: list[float] = []
    start_time = time.perf_counter()

    async def run_client(client_index: int) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        request_index = client_index % len(requests)
        while (send_time := time.perf_counter()) < start_time + duration_seconds:
            writer.write(requests[request_index])
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(head.partition(b"content-length: ")[2].partition(b"\r")[0]))
            latencies.append(time.perf_counter() - send_time)
            check_response(request_index, int(head[9:12]), head, body)
            request_index = (request_index + client_count) % len(requests)
        writer.close()

    await asyncio.gather(*map(run_client, range(client_count)))
    p50_ms, p99_ms = np.percentile(latencies, [50, 99]) * 1000
    return {"per_second": len(latencies) / (time.perf_counter() - start_time), "p50_ms": p50_ms, "p99_ms": p99_ms}
