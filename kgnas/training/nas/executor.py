"""The jobs that evaluate search candidates, and their execution in this process or on Dask workers.

A worker imports this module before it calls `initialize_tensorflow`, so the module must not import TensorFlow.
"""

import contextlib
import dataclasses
import functools
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kgnas.config import GraphConfig
from kgnas.data.knowledge_graph import KnowledgeGraph
from kgnas.modeling.search_space import Architecture
from kgnas.training.nas.controller import Controller
from pentad.runtime.dask_cluster import DaskCluster
from pentad.runtime.devices import is_gpu_device
from pentad.runtime.startup import initialize_tensorflow
from pentad.runtime.time_budget import TimeBudget

if TYPE_CHECKING:
    from kgnas.training.nas.evaluator import CandidateEvaluator

# A score is None if the architecture diverged.
type ArchitectureScores = dict[Architecture, float | None]
# Takes a job function and its arguments after the evaluator, any of which may be a future. Returns a future.
type SubmitFunction = Callable[..., Any]

_evaluator_lock = threading.Lock()  # The threads of a worker share one supernet.


class MicroSelection(NamedTuple):
    """The `architecture` that the one-shot stage selected, and the state of the `micro_controller` after it."""

    architecture: Architecture
    micro_controller: Controller


def select_architecture(
    evaluator: "CandidateEvaluator", macro_choices: Sequence[int], previous: MicroSelection, seed: Sequence[int]
) -> MicroSelection:
    """Runs the one-shot stage for `macro_choices` with the random `seed`, on a copy of the `previous` controller."""
    micro_controller = dataclasses.replace(previous.micro_controller)
    architecture = evaluator.select_micro_choices(macro_choices, micro_controller, np.random.default_rng(seed))
    return MicroSelection(architecture, micro_controller)


def score_architecture(evaluator: "CandidateEvaluator", architecture: Architecture) -> ArchitectureScores:
    """Runs the stand-alone stage for `architecture`."""
    return {architecture: evaluator.score_architecture(architecture)}


def score_selection(
    evaluator: "CandidateEvaluator", selection: MicroSelection, skipped_architecture: Architecture | None
) -> ArchitectureScores:
    """Runs the stand-alone stage for `selection`, unless it is `skipped_architecture`, which another job scores."""
    if selection.architecture == skipped_architecture:
        return {}
    return score_architecture(evaluator, selection.architecture)


@contextlib.contextmanager
def open_executor(
    config: GraphConfig, graph: KnowledgeGraph, time_budget: TimeBudget, cluster: DaskCluster, device: str
) -> Iterator[SubmitFunction]:
    """Yields a function that submits a job and returns a future with a `result(timeout)` method.

    Args:
        config: The run's settings.
        graph: The data.
        time_budget: The time budget of the search.
        cluster: The cluster to run jobs on. If it is falsy, a job runs in this process when its result is requested.
        device: This process's TensorFlow device. Workers use a GPU only if it is one.
    """
    from kgnas.training.nas.evaluator import CandidateEvaluator

    evaluator = CandidateEvaluator(config, graph, time_budget)
    if not cluster:
        yield lambda job, *args: _LazyFuture(job, (evaluator, *args))
        return
    with cluster.open_client() as client:
        worker_device = "auto" if is_gpu_device(device) else "cpu"
        setup = client.submit(_WorkerSetup, uuid.uuid4().hex, config, graph, evaluator.initial_values, worker_device)
        yield lambda job, *args: client.submit(_run_on_worker, setup, time_budget.remaining_seconds, job, *args)


@dataclasses.dataclass
class _LazyFuture:
    """A future that calls `function` on the first request for its result."""

    function: Callable[..., Any]
    args: Sequence[Any]

    def result(self, timeout: float | None = None) -> Any:
        return self._value

    @functools.cached_property
    def _value(self) -> Any:
        return self.function(*(arg.result() if isinstance(arg, _LazyFuture) else arg for arg in self.args))


@dataclasses.dataclass(frozen=True)
class _WorkerSetup:
    """What a worker builds its evaluator from. Instances are compared and hashed by `search_id` alone."""

    search_id: str
    config: GraphConfig = dataclasses.field(compare=False)
    graph: KnowledgeGraph = dataclasses.field(compare=False)
    # A worker cannot reproduce these from the seed: Keras initializers use the global `random`, as Dask's threads do.
    initial_values: list[np.ndarray] = dataclasses.field(compare=False)
    device: str = dataclasses.field(compare=False)


def _run_on_worker(setup: _WorkerSetup, remaining_seconds: float, job: Callable[..., Any], *args: Any) -> Any:
    with _evaluator_lock:
        device = initialize_tensorflow(setup.device, enable_onednn=True)
        from pentad.training.distribution import DistributionContext

        with DistributionContext(device).enter_scope():
            evaluator = _get_worker_evaluator(setup)
            evaluator.time_budget = TimeBudget.from_seconds(remaining_seconds)
            return job(evaluator, *args)


@functools.lru_cache(maxsize=1)
def _get_worker_evaluator(setup: _WorkerSetup) -> "CandidateEvaluator":
    from kgnas.training.nas.evaluator import CandidateEvaluator

    evaluator = CandidateEvaluator(setup.config, setup.graph, TimeBudget())
    evaluator.initial_values = setup.initial_values
    return evaluator
