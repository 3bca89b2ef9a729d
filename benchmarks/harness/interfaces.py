"""Timers for a feature through each interface. Each runs in its own process, so that its peak memory is separate.

Every `open_*_timer` takes the feature, its run directory and a temporary directory, and yields a `Timer`.
"""

import concurrent.futures
import contextlib
import functools
import http.client
import importlib
import itertools
import json
import logging
import multiprocessing
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness.features import Feature
from benchmarks.harness.http_load import start_server
from benchmarks.harness.speed import Rows
from benchmarks.harness.timing import PENTAD_COMMAND, read_peak_gigabytes, run_process
from pentad.tables import write_table

# Predicts the rows, and returns the elapsed seconds and the peak GB so far.
type Timer = Callable[[Rows], tuple[float, float]]
type PredictFunction = Callable[[Rows], object]

# In a worker process, holds the function that its first call loaded.
_loaded_functions: list[PredictFunction] = []


@contextlib.contextmanager
def open_command_timer(feature: Feature, run_path: Path | None, temporary_directory: Path) -> Iterator[Timer]:
    """Yields a timer that starts a new `pentad` process for each call."""

    def time_command(rows: Rows) -> tuple[float, float]:
        write_table(rows, input_path := temporary_directory / "rows.csv")
        task, command_name, *flags = feature.command
        model_args = [run_path] if feature.signature else []
        result = run_process(*PENTAD_COMMAND, task, command_name, *model_args, input_path, *flags, keep_output=False)
        return result.seconds, result.peak_gigabytes

    yield time_command


@contextlib.contextmanager
def _open_worker_timer(
    load_function: Callable[..., Any], feature: Feature, run_path: Path | None, _: Path
) -> Iterator[Timer]:
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        yield lambda rows: executor.submit(_time_in_worker, load_function, feature, run_path, rows).result()


def _time_in_worker(
    load_function: Callable[..., Any], feature: Feature, run_path: Path | None, rows: Rows
) -> tuple[float, float]:
    start_time = time.perf_counter()
    if not _loaded_functions:
        _loaded_functions.append(load_function(feature, run_path))
    _loaded_functions[0](rows)
    return time.perf_counter() - start_time, read_peak_gigabytes(os.getpid())


def _load_python_function(feature: Feature, run_path: Path | None) -> PredictFunction:
    logging.disable()
    package = importlib.import_module(feature.package)
    target = package.load(run_path) if feature.signature else package
    return functools.partial(getattr(target, feature.method), **feature.keywords)


def _load_signature_function(feature: Feature, run_path: Path) -> PredictFunction:
    """Uses TensorFlow alone, as a user without pentad would."""
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    import tensorflow as tf

    saved_model = tf.saved_model.load(str(run_path / "saved_model"))

    def call_signature(columns: dict[str, list[str]]) -> object:
        inputs = {name: tf.constant(values) for name, values in columns.items()}
        return [tensor.numpy() for tensor in saved_model.signatures[feature.signature](**inputs).values()]

    return lambda rows: list(map(call_signature, _iter_request_columns(feature, rows)))


open_python_timer = functools.partial(_open_worker_timer, _load_python_function)
open_saved_model_timer = functools.partial(_open_worker_timer, _load_signature_function)


@contextlib.contextmanager
def open_http_timer(feature: Feature, run_path: Path, _: Path) -> Iterator[Timer]:
    """Yields a timer whose first call starts `pentad serve`."""
    with contextlib.ExitStack() as stack:
        get_server = functools.cache(
            lambda: stack.enter_context(start_server("pentad", "serve", run_path, "--port", 0))
        )

        def time_requests(rows: Rows) -> tuple[float, float]:
            start_time = time.perf_counter()
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", get_server().port)) as connection:
                for columns in _iter_request_columns(feature, rows):
                    body = json.dumps({"signature_name": feature.signature, "inputs": columns}, ensure_ascii=False)
                    connection.request("POST", f"/v1/models/{run_path.name}:predict", body.encode())
                    if "outputs" not in (response := json.load(connection.getresponse())):
                        raise SystemExit(f"The server returned {response}")
            return time.perf_counter() - start_time, read_peak_gigabytes(get_server().pid)

        yield time_requests


def _iter_request_columns(feature: Feature, rows: Rows) -> Iterator[dict[str, list[str]]]:
    for batch in itertools.batched(rows, feature.rows_per_request, strict=False):
        yield {field: [row[field] for row in batch] for field in feature.fields}
