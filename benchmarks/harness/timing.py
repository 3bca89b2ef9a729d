"""Measures the time of calls, and the time and peak memory of processes."""

import concurrent.futures
import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

PENTAD_COMMAND = (sys.executable, "-m", "pentad")


class ProcessResult(NamedTuple):
    """The standard output, wall time and peak resident memory of a finished process."""

    stdout: str
    seconds: float
    peak_gigabytes: float


def measure_best_seconds(function: Callable[[], object], repeat_count: int = 3) -> float:
    """Returns the shortest of `repeat_count` calls of `function`, after one warm-up call."""
    function()
    durations = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start_time)
    return min(durations)


def run_in_new_process[Result](function: Callable[..., Result], *args: object) -> Result:
    """Returns `function(*args)` from a spawned process, which isolates its threads and global settings."""
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        return executor.submit(function, *args).result()


def read_peak_gigabytes(pid: int) -> float:
    """Returns the peak resident memory of the running process `pid`, on Linux."""
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e9


def run_process(*command: object, keep_output: bool = True) -> ProcessResult:
    """Runs and measures `command`, and exits if it fails. Without `keep_output`, standard output is discarded."""
    start_time = time.perf_counter()
    stdout = subprocess.PIPE if keep_output else subprocess.DEVNULL
    process = subprocess.Popen(list(map(str, command)), stdout=stdout, text=True)
    output = process.stdout.read() if process.stdout else ""
    _, wait_status, usage = os.wait4(process.pid, 0)
    if wait_status:
        raise SystemExit(f"Command failed: {command}")
    return ProcessResult(output, time.perf_counter() - start_time, usage.ru_maxrss * 1024 / 1e9)
