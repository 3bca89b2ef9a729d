"""The Dask cluster that `--cluster` connects to, or that `--workers` starts locally."""

import contextlib
import dataclasses
import importlib.util
import logging
import tempfile
from collections.abc import Iterator
from importlib import metadata
from typing import Any

from pentad.console import log
from pentad.errors import InputError, check_at_least_one

CONNECT_TIMEOUT_SECONDS = 10
WORKER_TIMEOUT_SECONDS = 120


@dataclasses.dataclass(frozen=True)
class DaskCluster:
    """An optional Dask cluster. An instance is falsy if neither attribute is set.

    Attributes:
        address: The address of a running scheduler.
        worker_count: The number of local worker processes to start instead.
    """

    address: str | None = None
    worker_count: int | None = None

    def __post_init__(self) -> None:
        check_at_least_one("--workers", self.worker_count)
        if self.address is not None and self.worker_count:
            raise InputError("Pass either --cluster ADDRESS or --workers N, not both.")
        if self and importlib.util.find_spec("distributed") is None:
            raise InputError("--cluster and --workers require Dask. Install it with `pip install -e '.[cluster]'`.")

    def __bool__(self) -> bool:
        return bool(self.address or self.worker_count)

    @contextlib.contextmanager
    def open_client(self) -> Iterator[Any]:
        """Yields a `distributed.Client`, and translates cluster failures in the block to `InputError`.

        Dask recomputes the tasks of a lost worker only if their inputs were submitted, so do not scatter data.
        """
        import distributed

        with contextlib.ExitStack() as stack:
            scheduler = self.address or self._start_local_cluster(stack)
            client = stack.enter_context(_connect_client(scheduler, self.worker_count or 1))
            log.info(f"Using a Dask cluster of {len(client.nthreads())} workers.")
            try:
                yield client
            except distributed.KilledWorker:
                raise InputError("Several Dask workers died on the same task. Increase their memory.") from None
            except distributed.client.FutureCancelledError, distributed.comm.CommClosedError:
                raise InputError("The Dask scheduler has stopped. Restart it, then rerun this command.") from None

    def _start_local_cluster(self, stack: contextlib.ExitStack) -> Any:
        from distributed import LocalCluster

        cluster = LocalCluster(
            n_workers=self.worker_count,
            threads_per_worker=1,
            host="127.0.0.1",
            # A scheduler executes arbitrary code, so TLS must keep other local users from connecting to it.
            protocol="tls://",
            security=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            # With a memory limit, workers would spill the user's text to files that remain after a crash.
            memory_limit=None,
            local_directory=stack.enter_context(tempfile.TemporaryDirectory(prefix="pentad-")),
            silence_logs=logging.CRITICAL,
        )
        return stack.enter_context(cluster)


def _connect_client(scheduler: Any, min_workers: int) -> Any:
    """Connects to `scheduler`, an address or a `LocalCluster`, waits for `min_workers`, and checks their version."""
    from distributed import Client

    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"Cannot connect to a Dask scheduler at {scheduler}: {error}. Check --cluster.") from None
    try:
        client.wait_for_workers(min_workers, WORKER_TIMEOUT_SECONDS)
        worker_versions = client.run(metadata.version, "pentad", on_error="return")
    except TimeoutError:
        worker_versions = {}
    local_version = metadata.version("pentad")
    if not worker_versions or any(version != local_version for version in worker_versions.values()):
        client.close()
        raise InputError(f"The cluster at {scheduler} needs workers, each with pentad {local_version}.")
    return client
