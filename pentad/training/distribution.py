"""Data-parallel training across devices and workers.

Every worker runs the whole training pipeline. Any value that can differ between workers, such as the time, a stored
file or a score, must be broadcast from the chief: otherwise their control flow diverges and they deadlock.
"""

import contextlib
import contextvars
import dataclasses
import functools
import itertools
import json
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from pentad.console import log
from pentad.errors import InputError
from pentad.runtime.cluster_spec import ClusterSpec
from pentad.runtime.devices import is_gpu_device

MAX_MESSAGE_BYTES = 2**25


@dataclasses.dataclass(frozen=True)
class DistributionContext:
    """The devices and workers that train one model.

    Attributes:
        device: The device that stores this worker's weights.
        mixed_precision: Whether training steps run in mixed precision.
        strategy: The `tf.distribute.Strategy` whose replicas each process a shard of every batch; None for one device.
        cluster_spec: The number of workers, and the role of this one.
    """

    device: str = "/CPU:0"
    mixed_precision: bool = False
    strategy: Any = None
    cluster_spec: ClusterSpec = dataclasses.field(default_factory=ClusterSpec)

    @classmethod
    def from_device(cls, device: str, precision: str, cluster_spec: ClusterSpec) -> "DistributionContext":
        """Returns a context over all devices of the type of `device`, on all workers. `precision` is `--precision`."""
        device_type = "GPU" if is_gpu_device(device) else "CPU"
        if cluster_spec.worker_count > 1:
            strategy = _create_multi_worker_strategy(device_type, cluster_spec.worker_count)
        elif len(local_devices := tf.config.list_logical_devices(device_type)) > 1:
            strategy = tf.distribute.MirroredStrategy(local_devices, tf.distribute.ReductionToOneDevice())
        else:
            strategy = None
        mixed_precision = precision == "mixed" or (precision == "auto" and device_type == "GPU")
        return cls(device, mixed_precision, strategy, cluster_spec)

    def __str__(self) -> str:
        replicas = f" of {self.strategy.num_replicas_in_sync} devices" if self.strategy else ""
        workers = f" on {self.cluster_spec.worker_count} workers" if self.is_multi_worker else ""
        precision = ", in mixed precision" if self.mixed_precision else ""
        return f"{self.device.strip('/')}{replicas}{workers}{precision}"

    @property
    def is_multi_worker(self) -> bool:
        return self.cluster_spec.worker_count > 1

    @contextlib.contextmanager
    def enter_scope(self) -> Iterator[None]:
        """Makes this the result of `get_distribution`, and `device` the default device, in the block."""
        with _current_distribution.set(self), tf.device(self.device):
            yield


_current_distribution = contextvars.ContextVar[DistributionContext]("distribution")


def get_distribution() -> DistributionContext:
    """Returns the context whose scope is active, or a single-CPU context."""
    return _current_distribution.get(None) or DistributionContext()


def broadcast_from_chief(value: Any) -> Any:
    """Returns the chief worker's `value` on every worker.

    `value` must be JSON-serializable. All workers must call this in the same order.
    """
    if not get_distribution().is_multi_worker:
        return value
    return json.loads(broadcast_bytes(json.dumps(value).encode()))


def run_on_chief(function: Callable[[], Any]) -> Any:
    """Calls `function` on the chief's first device only, and returns its JSON-serializable result on every worker."""
    distribution = get_distribution()
    with DistributionContext(distribution.device).enter_scope():
        result = function() if distribution.cluster_spec.is_chief else None
    return broadcast_from_chief(result)


def check_equal_across_workers(value: Any, description: str) -> None:
    """Raises `InputError` on every worker if `value` differs on any. `description` names it in the message."""
    distribution = get_distribution()
    if not distribution.is_multi_worker:
        return
    if _all_reduce_sum([broadcast_from_chief(value) != value], distribution.strategy.num_replicas_in_sync)[0]:
        raise InputError(f"The workers do not all have the same {description}. Use the same command and files on each.")


def broadcast_bytes(data: bytes) -> bytes:
    """Returns the chief's `data` on every worker.

    `tf.distribute` has no public broadcast, so this is an all-reduce to which only replica 0 contributes.
    """
    byte_count, messages = int(_all_reduce_sum([len(data)], replica_count=1)[0]), []
    for start, stop in itertools.pairwise([*range(0, byte_count, MAX_MESSAGE_BYTES), byte_count]):
        padded_size = -((start - stop) // 8) * 8
        values = np.frombuffer(data[start:stop].ljust(padded_size), np.int64)
        messages.append(_all_reduce_sum(values, replica_count=1).tobytes()[: stop - start])
    return b"".join(messages)


def _all_reduce_sum(values: Any, replica_count: int) -> np.ndarray:
    """Sums `values` over the first `replica_count` replicas. TensorFlow crashes if `values` is empty."""
    all_reduce = _trace_all_reduce(get_distribution().strategy)
    return all_reduce(np.asarray(values, np.int64), np.int32(replica_count)).numpy()


@functools.cache
def _trace_all_reduce(strategy: Any) -> Any:
    def all_reduce(values: tf.Tensor, replica_count: tf.Tensor) -> tf.Tensor:
        def mask_values() -> tf.Tensor:
            replica_id = tf.distribute.get_replica_context().replica_id_in_sync_group
            return values * tf.cast(replica_id < replica_count, tf.int64)

        return strategy.reduce("SUM", strategy.run(mask_values), axis=None)

    return tf.function(all_reduce, [tf.TensorSpec([None], tf.int64), tf.TensorSpec([], tf.int32)], autograph=False)


@functools.cache
def _create_multi_worker_strategy(device_type: str, worker_count: int) -> Any:
    log.warning(f"Waiting for all {worker_count} workers in TF_CONFIG.")
    try:
        if device_type == "CPU":
            tf.config.set_visible_devices([], "GPU")
        return tf.distribute.MultiWorkerMirroredStrategy()
    except (RuntimeError, ValueError, tf.errors.OpError) as error:
        raise InputError(
            f"Cannot connect the workers in TF_CONFIG: {str(error).splitlines()[0]} Check their addresses, and "
            "that this process has not initialized TensorFlow before."
        ) from None
