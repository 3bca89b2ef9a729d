"""Converts a time budget into training progress."""

from pentad.artifacts.history import History
from pentad.runtime.time_budget import TimeBudget
from pentad.training.distribution import broadcast_from_chief

# Saving a model is dominated by tracing, as the first training step is, and takes about this many times as long.
SAVE_COST_IN_FIRST_STEPS = 5


class DeadlineTracker:
    """Tracks how much of the time for training has been used, after a reserve for finishing the run.

    Args:
        time_budget: The time for training and for finishing the run.
        finalization_epochs: The cost of the evaluation that follows training, in training epochs.

    Attributes:
        used_fraction: The chief's used fraction of the time, from 0 to 1; always 0 for an unlimited budget.
    """

    def __init__(self, time_budget: TimeBudget, finalization_epochs: float) -> None:
        self.time_budget, self._finalization_epochs = time_budget, finalization_epochs
        self.used_fraction = 0.0
        self._start_seconds = time_budget.elapsed_seconds
        self._first_step_seconds, self._step_count = 0.0, 0
        self._is_limited = broadcast_from_chief(time_budget.is_limited)

    @property
    def is_expired(self) -> bool:
        return self.used_fraction >= 1

    def record_step(self, steps_per_epoch: int) -> None:
        """Updates `used_fraction` after one training step of an epoch with `steps_per_epoch` steps."""
        elapsed_seconds = self.time_budget.elapsed_seconds - self._start_seconds
        self._first_step_seconds = self._first_step_seconds or elapsed_seconds
        self._step_count += 1
        epoch_seconds = (elapsed_seconds - self._first_step_seconds) / self._step_count * steps_per_epoch
        reserve = SAVE_COST_IN_FIRST_STEPS * self._first_step_seconds + self._finalization_epochs * epoch_seconds
        if self._is_limited:
            available_seconds = max(self.time_budget.remaining_seconds - reserve, 0)
            self.used_fraction = broadcast_from_chief(elapsed_seconds / (elapsed_seconds + available_seconds))


def estimate_refit_seconds(history: History) -> float:
    """Returns the approximate time to retrain up to `history.best_epoch` on slightly more data, and to save."""
    epoch_seconds = [epoch["seconds"] for epoch in history.epochs]
    return 1.2 * sum(epoch_seconds[: history.best_epoch]) + SAVE_COST_IN_FIRST_STEPS * epoch_seconds[0]
