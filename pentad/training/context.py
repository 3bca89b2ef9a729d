"""The output directory, time budget and devices of a training run. Importing this does not import TensorFlow."""

import contextlib
import dataclasses
import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from pentad.artifacts.run_directory import RunDirectory
from pentad.artifacts.run_locking import select_writable_directory
from pentad.atomic_files import PathLike
from pentad.console import use_log_level
from pentad.errors import InputError
from pentad.runtime.cluster_spec import ClusterSpec
from pentad.runtime.devices import PRECISIONS
from pentad.runtime.startup import initialize_tensorflow
from pentad.runtime.time_budget import TimeBudget

if TYPE_CHECKING:
    from pentad.training.distribution import DistributionContext


@dataclasses.dataclass(frozen=True)
class TrainingContext:
    """Everything that a training pipeline needs besides its data and settings."""

    task: str
    run_directory: RunDirectory
    time_budget: TimeBudget
    resume: bool
    distribution: "DistributionContext"

    @property
    def device(self) -> str:
        return self.distribution.device


@dataclasses.dataclass(frozen=True)
class TrainingPlan:
    """A `TrainingContext` before TensorFlow is imported, so that invalid arguments fail quickly."""

    task: str
    run_directory: RunDirectory
    time_budget: TimeBudget
    resume: bool
    cluster_spec: ClusterSpec

    def create_context(self, device: str, precision: str, enable_onednn: bool = False) -> TrainingContext:
        """Initializes TensorFlow and returns the context. The arguments are those of `initialize_distribution`."""
        distribution = initialize_distribution(device, precision, enable_onednn, self.cluster_spec)
        return TrainingContext(self.task, self.run_directory, self.time_budget, self.resume, distribution)


@contextlib.contextmanager
def plan_training(
    task: str, output_directory: PathLike | None, minutes: float | None, resume: bool
) -> Iterator[TrainingPlan]:
    """Starts the time budget, selects the run directory, and yields the plan.

    A worker other than the chief gets a temporary directory, and logs only warnings, for the duration of the block.

    Args:
        task: The task name.
        output_directory: The value of `--out`.
        minutes: The value of `--minutes`.
        resume: The value of `--resume`.
    """
    time_budget, cluster_spec = TimeBudget(minutes), ClusterSpec.from_environment()
    if cluster_spec.is_chief:
        run_directory = select_writable_directory(output_directory, task, resume)
        yield TrainingPlan(task, run_directory, time_budget, resume, cluster_spec)
        return
    with tempfile.TemporaryDirectory(prefix="pentad-") as temporary_directory, use_log_level(logging.WARNING):
        yield TrainingPlan(task, RunDirectory(Path(temporary_directory)), time_budget, resume, cluster_spec)


def initialize_distribution(
    device: str, precision: str, enable_onednn: bool = False, cluster_spec: ClusterSpec | None = None
) -> "DistributionContext":
    """Initializes TensorFlow, and returns the context over all devices that training will use.

    Args:
        device: The value of `--device`.
        precision: The value of `--precision`.
        enable_onednn: Whether the model is dominated by large matrix multiplications.
        cluster_spec: The workers to connect to, or None for this process alone.
    """
    if precision not in PRECISIONS:
        raise InputError(f"Unknown precision {precision!r}. Choose one of: {', '.join(PRECISIONS)}.")
    device = initialize_tensorflow(device, enable_onednn or precision == "mixed")
    from pentad.training.distribution import DistributionContext

    return DistributionContext.from_device(device, precision, cluster_spec or ClusterSpec())
