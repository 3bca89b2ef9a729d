"""The training loop, with early stopping, a deadline and resumable checkpoints."""

import contextlib
import itertools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from pentad.artifacts.history import History
from pentad.console import log, log_progress, track_progress
from pentad.errors import DivergedError
from pentad.runtime.time_budget import TimeBudget
from pentad.training.checkpoints import Checkpoint
from pentad.training.deadline import DeadlineTracker
from pentad.training.distribution import broadcast_from_chief, get_distribution
from pentad.training.mixed_precision import mixed_precision_scope
from pentad.training.summary_writer import SummaryWriter
from pentad.training.trainer import Trainer

# A checkpoint is written after each epoch, and at this interval within one.
CHECKPOINT_INTERVAL_SECONDS = 60


def train_epochs(
    trainer: Trainer[Any, Any],
    *,
    epoch_count: int,
    patience: int,
    time_budget: TimeBudget,
    finalization_epochs: float,
    checkpoint_path: Path,
    summary_writer: SummaryWriter,
) -> History:
    """Trains `trainer.model`, and leaves it with the weights of the best epoch.

    Args:
        trainer: The model, its data and its training step.
        epoch_count: The maximum number of epochs.
        patience: The number of epochs without a better validation score after which training stops early.
        time_budget: The time for training and for finishing the run. The schedule is shortened to fit it.
        finalization_epochs: The cost of the evaluation that follows training, in training epochs.
        checkpoint_path: The checkpoint file. Training resumes from it if it exists.
        summary_writer: Receives the metrics of each epoch.

    Returns:
        The history, including the epochs before a resume.

    Raises:
        DivergedError: If a loss is not finite.
    """
    checkpoint = Checkpoint(checkpoint_path, trainer.model, trainer.optimizer.variables)
    history = checkpoint.history
    deadline = DeadlineTracker(time_budget, finalization_epochs)
    for epoch in range(len(history.epochs) + 1, epoch_count + 1):
        if epoch - history.best_epoch > patience:
            log.info(f"Stopping early: no improvement for {patience} epochs.")
            break
        start_seconds = time_budget.elapsed_seconds
        loss = _train_epoch(trainer, epoch, epoch_count, deadline, history.batch_losses, checkpoint.save)
        history.batch_losses = []
        with trainer.optimizer.use_ema_weights():
            metrics = {"loss": loss, **broadcast_from_chief(trainer.compute_validation_metrics())}
            if metrics["score"] >= history.best_score:
                history.best_epoch, history.best_score = epoch, metrics["score"]
                checkpoint.record_best_weights()
        history.epochs.append({**metrics, "seconds": time_budget.elapsed_seconds - start_seconds})
        checkpoint.save()
        summary_writer.write_epoch_metrics(metrics, epoch)
        summary = "  ".join(f"{name} {value:.3f}" for name, value in metrics.items())
        log.info(f"Epoch {epoch}/{epoch_count}  {summary}  {time_budget.elapsed_seconds - start_seconds:.0f} s")
        if deadline.is_expired:
            log.info("Stopping: the time limit is reached.")
            break
    log.info(f"Restoring the weights of epoch {history.best_epoch}.")
    checkpoint.restore_best_weights()
    return history


def train_until_epoch(trainer: Trainer[Any, Any], last_epoch: int) -> None:
    """Runs epochs 1 to `last_epoch` of the trainer's schedule without validation, and keeps the final EMA weights."""
    deadline = DeadlineTracker(TimeBudget(), finalization_epochs=0)
    Checkpoint(None, trainer.model, trainer.optimizer.variables)  # Broadcasts the chief's initial weights.
    for epoch in range(1, last_epoch + 1):
        _train_epoch(trainer, epoch, trainer.epoch_count, deadline, [], None)
    with trainer.optimizer.use_ema_weights():
        weights = trainer.model.get_weights()
    trainer.model.set_weights(weights)


def _train_epoch(
    trainer: Trainer[Any, Any],
    epoch: int,
    epoch_count: int,
    deadline: DeadlineTracker,
    batch_losses: list[float],
    save_checkpoint: Callable[[], None] | None,
) -> float:
    """Skips the first `len(batch_losses)` batches, appends the loss of each other one, and returns the mean."""
    batches, batch_count = trainer.build_dataset(epoch)
    remaining_batches = itertools.islice(batches, len(batch_losses), None)
    time_budget, distribution, label = deadline.time_budget, get_distribution(), f"Epoch {epoch}/{epoch_count}"
    last_save_seconds = time_budget.elapsed_seconds
    with mixed_precision_scope(distribution.device) if distribution.mixed_precision else contextlib.nullcontext():
        for batch in track_progress(remaining_batches, label, batch_count - len(batch_losses)):
            progress = max((epoch - 1 + (len(batch_losses) + 1) / batch_count) / epoch_count, deadline.used_fraction)
            batch_losses.append(float(trainer.train_step(batch, min(progress, 1.0))))
            if not math.isfinite(batch_losses[-1]):
                alternative = " or --precision float32" if distribution.mixed_precision else ""
                raise DivergedError(
                    f"Training diverged in epoch {epoch}. Start a new run with a lower learning_rate{alternative}."
                )
            deadline.record_step(batch_count)
            if deadline.is_expired:
                break
            if save_checkpoint and time_budget.elapsed_seconds - last_save_seconds > CHECKPOINT_INTERVAL_SECONDS:
                save_checkpoint()
                last_save_seconds = time_budget.elapsed_seconds
                log_progress(
                    f"{label}  batch {len(batch_losses):,} of {batch_count:,}  loss {np.mean(batch_losses):.3f}"
                )
    return float(np.mean(batch_losses))
