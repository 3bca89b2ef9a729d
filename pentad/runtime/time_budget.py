"""The wall-clock limit that `--minutes` sets."""

import math
import time

from pentad.errors import InputError


class TimeBudget:
    """A wall-clock limit that starts at construction.

    Args:
        minutes: The limit, or None for an unlimited budget.
    """

    def __init__(self, minutes: float | None = None) -> None:
        if minutes is not None and not minutes > 0:
            raise InputError(f"--minutes must be above 0, not {minutes}.")
        self._start_time = time.monotonic()
        self.total_seconds = math.inf if minutes is None else 60 * minutes

    @classmethod
    def from_seconds(cls, seconds: float) -> "TimeBudget":
        """Returns a budget of `seconds`, which may be zero or negative."""
        budget = cls()
        budget.total_seconds = seconds
        return budget

    def allocate_fraction(self, fraction: float) -> "TimeBudget":
        """Returns a budget that starts now and has `fraction` of the remaining time."""
        return TimeBudget.from_seconds(fraction * self.remaining_seconds)

    @property
    def is_limited(self) -> bool:
        return self.total_seconds < math.inf

    @property
    def elapsed_seconds(self) -> float:
        return time.monotonic() - self._start_time

    @property
    def remaining_seconds(self) -> float:
        return self.total_seconds - self.elapsed_seconds
