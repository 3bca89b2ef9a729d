"""Starts Redis and MongoDB servers on loopback."""

import contextlib
import shutil
import socket
import subprocess
import time

import pytest

SERVER_STARTUP_TIMEOUT_SECONDS = 30


@contextlib.contextmanager
def start_database_server(program, *arguments):
    """Yields the loopback port of `program` once it accepts connections."""
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    with subprocess.Popen([program, "--port", str(port), *arguments], stdout=subprocess.DEVNULL) as process:
        try:
            wait_for_port(port)
            yield port
        finally:
            process.kill()


def wait_for_port(port):
    deadline = time.monotonic() + SERVER_STARTUP_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    pytest.fail(f"Port {port} accepted no connection within {SERVER_STARTUP_TIMEOUT_SECONDS} s.")
