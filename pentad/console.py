"""Logging and progress bars, both on standard error."""

import contextlib
import itertools
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence

log = logging.getLogger("pentad")


def configure_logging() -> None:
    """Sends INFO and higher records to standard error. Only commands call this; library users configure `logging`."""
    log.handlers = [logging.StreamHandler(sys.stderr)]
    log.setLevel(logging.INFO)
    log.propagate = False


@contextlib.contextmanager
def use_log_level(level: int) -> Iterator[None]:
    """Sets the logger's level to `level` for the duration of the block."""
    previous_level = log.level
    log.setLevel(level)
    try:
        yield
    finally:
        log.setLevel(previous_level)


def track_progress[Item](
    items: Iterable[Item], description: str, total: int | None = None, skip_first: bool = False
) -> Iterator[Item]:
    """Yields `items`, and draws a progress bar if standard error is a terminal.

    Args:
        items: The items to iterate over.
        description: The label of the bar.
        total: The number of items, if known.
        skip_first: Whether to start the bar at the second item, so that a single item draws none.
    """
    if not sys.stderr.isatty():
        yield from items
        return
    if skip_first:
        items = iter(items)
        yield from itertools.islice(items, 1)
        if not (second_item := list(itertools.islice(items, 1))):
            return
        items = itertools.chain(second_item, items)
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress_bar:
        yield from progress_bar.track(items, total=total, description=description)


def log_progress(message: str) -> None:
    """Logs `message` only if standard error is not a terminal, where no progress bar is drawn."""
    if not sys.stderr.isatty():
        log.info(message)


def format_truncated_list(items: Sequence[object], limit: int = 10, separator: str = ", ") -> str:
    """Returns the first `limit` of `items` joined by `separator`, followed by the count of omitted items."""
    joined = separator.join(str(item) for item in items[:limit])
    return joined if len(items) <= limit else f"{joined}{separator}and {len(items) - limit} more"
