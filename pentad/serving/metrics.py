"""The server's Prometheus metrics. Only the name of a known model becomes a label, so clients cannot add series."""

import functools
from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_LATENCY_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30)
_BATCH_SIZE_BUCKETS = (1, 2, 4, 8, 16, 32, 64, 128)


class ServerMetrics:
    """The metrics of one server.

    Attributes:
        registry: Holds all metrics, and those of the process.
        batch_sizes: The histogram of requests per batch, by model name.
        load_failures: The counter of versions that failed to load, by model name.
    """

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        request_counts = Counter(
            "pentad_requests", "Predict requests by HTTP status", ["model", "status"], registry=registry
        )
        latencies = Histogram(
            "pentad_request_seconds", "Predict request latency", ["model"], buckets=_LATENCY_BUCKETS, registry=registry
        )
        self._get_request_counter = functools.cache(request_counts.labels)
        self._get_latency_histogram = functools.cache(latencies.labels)
        self.batch_sizes = Histogram(
            "pentad_batch_requests", "Requests per batch", ["model"], buckets=_BATCH_SIZE_BUCKETS, registry=registry
        )
        self.load_failures = Counter(
            "pentad_load_failures", "Versions that failed to load", ["model"], registry=registry
        )
        self._live_versions = Gauge("pentad_model_version", "The live version", ["model"], registry=registry)
        self._queue_lengths = Gauge("pentad_queued_requests", "Queued requests", ["model"], registry=registry)

    def set_model_gauges(self, model_name: str, version: int, count_queued_requests: Callable[[], int]) -> None:
        """Exposes `version` as the live version of `model_name`. `count_queued_requests` is called on each scrape."""
        self._live_versions.labels(model_name).set(version)
        self._queue_lengths.labels(model_name).set_function(count_queued_requests)

    def remove_model_gauges(self, model_name: str) -> None:
        """Removes the gauges of `model_name`, which is no longer served."""
        self._live_versions.remove(model_name)
        self._queue_lengths.remove(model_name)

    def record_request(self, model_name: str, status_code: int, elapsed_seconds: float) -> None:
        """Counts a predict request for `model_name` under `status_code`, and observes `elapsed_seconds`."""
        self._get_request_counter(model_name, status_code).inc()
        self._get_latency_histogram(model_name).observe(elapsed_seconds)
