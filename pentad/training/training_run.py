"""The life cycle of a training run: lock the directory, train, evaluate, save and report."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any, Protocol, Self

import keras
import pydantic
import tensorflow as tf

from pentad.artifacts.history import History
from pentad.artifacts.integrity import compute_fingerprint
from pentad.artifacts.run_locking import DataDescription, lock_run_directory
from pentad.atomic_files import atomic_path
from pentad.console import log
from pentad.errors import InputError
from pentad.reporting.html_report import Section, write_report
from pentad.runtime.time_budget import TimeBudget
from pentad.training.context import TrainingContext
from pentad.training.distribution import broadcast_from_chief, check_equal_across_workers
from pentad.training.loop import train_epochs
from pentad.training.summary_writer import SummaryWriter
from pentad.training.trainer import Trainer


class ExportModule(Protocol):
    """A task's end-to-end inference module, from raw inputs to predictions."""

    def save(self, directory: Path, metadata: Mapping[str, Any]) -> None:
        """Writes the module as a SavedModel with `metadata` to `directory`."""


class TrainingRun:
    """A context manager that owns a run directory while a task's pipeline fills it.

    Entering it locks the directory, writes `config.json` and activates the distribution context. The pipeline then
    calls `train_model`, `evaluate_splits` and `save_model`, writes its own files, and calls `finish_run`.

    Args:
        context: The output directory, time budget and devices.
        config: The task's settings.
        data_description: The hashes of the run's inputs, which must be unchanged on resume.

    Attributes:
        metrics: The content of `metrics.json`. `evaluate_splits` adds to it, and so may the pipeline.
    """

    def __init__(self, context: TrainingContext, config: pydantic.BaseModel, data_description: DataDescription) -> None:
        self._context, self._data_description = context, data_description
        self.directory, self.time_budget, self.device = context.run_directory, context.time_budget, context.device
        self.settings = config.model_dump()
        self.metrics: dict[str, Any] = {}
        self._summary_writer: SummaryWriter | None = None

    def __enter__(self) -> Self:
        self._scope = self._enter_scope()
        self._scope.__enter__()
        return self

    def __exit__(
        self, error_type: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._scope.__exit__(error_type, error, traceback)

    @property
    def summary_writer(self) -> SummaryWriter:
        """The writer of the main model's TensorBoard summaries, opened on first use."""
        self._summary_writer = self._summary_writer or SummaryWriter(self.directory.tensorboard_path, self.settings)
        return self._summary_writer

    def train_model(
        self,
        trainer: Trainer[Any, Any],
        *,
        patience: int | None = None,
        finalization_epochs: float = 0,
        time_budget: TimeBudget | None = None,
        stage: str | None = None,
        checkpoint_name: str | None = None,
        restore_only: bool = False,
    ) -> History:
        """Trains or resumes `trainer.model`, leaves it with the weights of the best epoch, and returns the history.

        Args:
            trainer: The model, its data and its training step.
            patience: The early stopping patience in epochs, or None for no early stopping.
            finalization_epochs: The cost of the evaluation that follows, in training epochs.
            time_budget: A part of the run's budget, or None for all of it.
            stage: The name of an auxiliary model, which gets its own checkpoint and TensorBoard subdirectory. None is
                the main model.
            checkpoint_name: The stem of the checkpoint file, if it differs from `stage`.
            restore_only: Whether to restore the best weights from the checkpoint without further training.
        """
        checkpoint_path = self.directory.checkpoint_path
        with contextlib.ExitStack() as stack:
            if stage is None:
                summary_writer = self.summary_writer
            else:
                summary_writer = SummaryWriter(self.directory.tensorboard_path / stage, self.settings)
                stack.callback(summary_writer.close)
            return train_epochs(
                trainer,
                epoch_count=0 if restore_only else trainer.epoch_count,
                patience=trainer.epoch_count if patience is None else patience,
                time_budget=time_budget or self.time_budget,
                finalization_epochs=finalization_epochs,
                checkpoint_path=checkpoint_path.with_stem(checkpoint_name or stage or checkpoint_path.stem),
                summary_writer=summary_writer,
            )

    def evaluate_splits[Examples](
        self,
        compute_metrics: Callable[[Examples], Mapping[str, Any]],
        examples_by_split: Mapping[str, Examples],
        overlaps: Mapping[str, Mapping[str, float]],
    ) -> None:
        """Sets `metrics[split]` for each split in `examples_by_split` to its metrics and its entry in `overlaps`."""
        for split, examples in examples_by_split.items():
            self.metrics[split] = {**compute_metrics(examples), "overlap": overlaps[split]}

    def select_metrics(self, metric_names: Sequence[str]) -> dict[str, dict[str, Any]]:
        """Returns the `metric_names` of each evaluated split, for the `scores` in the model's metadata."""
        splits = [split for split in self.metrics if split in ("dev", "test")]
        return {split: {name: self.metrics[split][name] for name in metric_names} for split in splits}

    def save_model(self, keras_model: keras.Model, export_module: ExportModule, metadata: Mapping[str, Any]) -> None:
        """Atomically writes `keras_model` as `model.keras`, and `export_module` with `metadata` as the SavedModel.

        Call it before overwriting any other file of the run, because it invalidates the metrics of a finished run.
        """
        log.info("Saving the model.")
        self.directory.invalidate_metrics()
        with atomic_path(self.directory.keras_model_path) as temporary_path:
            keras_model.save(temporary_path)
        with atomic_path(self.directory.saved_model_path) as temporary_path:
            export_module.save(temporary_path, metadata)

    def finish_run(self, report_title: str, metadata: Mapping[str, Any], sections: Sequence[Section]) -> None:
        """Writes `report.html` from `report_title`, `metadata` and `sections`, and then `metrics.json`."""
        write_report(self.directory.report_path, report_title, metadata, self.settings, sections)
        self.directory.mark_finished(self.metrics, self.time_budget.elapsed_seconds)

    @contextlib.contextmanager
    def _enter_scope(self) -> Iterator[None]:
        context, distribution = self._context, self._context.distribution
        log.info(f"Device: {distribution}")
        try:
            with (
                lock_run_directory(self.directory, context.task, self.settings, self._data_description, context.resume),
                distribution.enter_scope(),
            ):
                hashes = sorted((name, description["sha256"]) for name, description in self._data_description.items())
                check_equal_across_workers(compute_fingerprint([self.settings, hashes]), "data and settings")
                try:
                    yield
                finally:
                    if self._summary_writer:
                        self._summary_writer.close()
                broadcast_from_chief(None)  # A barrier: no worker may exit while another one still needs it.
        except (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError) as error:
            if not distribution.is_multi_worker:
                raise
            raise InputError("Another worker has stopped. Restart all workers with --resume.") from error
