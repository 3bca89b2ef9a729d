"""Discovery of the installed tasks through the `pentad.tasks` entry point group."""

from collections.abc import Callable, Sequence
from importlib import metadata
from typing import Any, NamedTuple


class TaskPlugin(NamedTuple):
    """What a task registers. Its module is imported for `pentad --help`, so it must import no large library.

    Attributes:
        summary: The task's line in `pentad --help`.
        add_commands: Adds the task's commands to an argparse subparsers action.
        signature_commands: Commands besides `predict` that the server may run on an uploaded file, each only for a
            model that has a signature of the same name.
    """

    summary: str
    add_commands: Callable[[Any], None]
    signature_commands: Sequence[str] = ()


def load_task_plugins() -> dict[str, TaskPlugin]:
    """Returns the installed tasks by name."""
    return {entry_point.name: entry_point.load() for entry_point in metadata.entry_points(group="pentad.tasks")}
