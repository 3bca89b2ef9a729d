"""Declares a task's commands without importing their handlers, so that `--help` loads no large library."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

from pentad.cli import arguments


class CommandGroup[Handlers]:
    """The subcommands of one task.

    Args:
        subparsers: The argparse action to add them to.
        load_handlers: Imports and returns the object whose methods run them. It is called after parsing.
    """

    def __init__(self, subparsers: Any, load_handlers: Callable[[], Handlers]) -> None:
        self._subparsers, self._load_handlers = subparsers, load_handlers

    def add_command(
        self, name: str, summary: str, select_handler: Callable[[Handlers], Callable[[argparse.Namespace], None]]
    ) -> argparse.ArgumentParser:
        """Adds a command with no arguments, and returns its parser.

        Args:
            name: The command name.
            summary: Its help text.
            select_handler: Returns its method of the handlers, such as `lambda handlers: handlers.run_predict`.
        """
        parser = self._subparsers.add_parser(name, help=summary, description=summary)
        parser.set_defaults(handler=lambda args: select_handler(self._load_handlers())(args))
        return parser


class TaskHandlers(Protocol):
    """The handlers of `TaskCommands`. Even a type-only import of it would link `newword` to TensorFlow."""

    def run_train(self, args: argparse.Namespace) -> None: ...

    def run_evaluate(self, args: argparse.Namespace) -> None: ...

    def run_export(self, args: argparse.Namespace) -> None: ...

    def run_compare(self, args: argparse.Namespace) -> None: ...


class TaskCommandGroup[Handlers: TaskHandlers](CommandGroup[Handlers]):
    """The subcommands of a neural network task. Each method returns the parser, for the task's own arguments."""

    def add_model_command(
        self, name: str, summary: str, select_handler: Callable[[Handlers], Callable[[argparse.Namespace], None]]
    ) -> argparse.ArgumentParser:
        """Like `add_command`, with the `RUN`, reader and device arguments of a command that loads a model."""
        parser = self.add_command(name, summary, select_handler)
        _add_run_argument(parser)
        arguments.add_reader_arguments(parser)
        arguments.add_device_argument(parser)
        return parser

    def add_train_command(
        self,
        summary: str = "Train a model and write its run directory.",
        extra_presets: Sequence[str] = (),
        **train_options: Any,
    ) -> argparse.ArgumentParser:
        """Adds `train`. `extra_presets` extend `--preset`, and `train_options` go to `add_argument("--train")`."""
        parser = self.add_command("train", summary, lambda handlers: handlers.run_train)
        arguments.add_training_arguments(parser, **train_options)
        arguments.add_preset_argument(parser, extra_presets)
        return parser

    def add_evaluate_command(
        self, summary: str = "Evaluate a model on labelled rows.", input_description: str = "labelled rows"
    ) -> argparse.ArgumentParser:
        """Adds `evaluate`. `input_description` is the help text of its input path."""
        parser = self.add_model_command("evaluate", summary, lambda handlers: handlers.run_evaluate)
        arguments.add_evaluation_arguments(parser, input_description)
        return parser

    def add_export_command(self) -> argparse.ArgumentParser:
        """Adds `export`."""
        summary = "Export a model as the next numbered version, for `pentad serve` or TensorFlow Serving."
        parser = self.add_command("export", summary, lambda handlers: handlers.run_export)
        _add_run_argument(parser)
        parser.add_argument(
            "--to", type=Path, required=True, metavar="MODELS/NAME", help="the directory of numbered versions"
        )
        parser.add_argument(
            "--if-better", metavar="TEST", help="publish only if it scores higher than the live version on this file"
        )
        parser.add_argument(
            "--allow-changes", action="store_true", help="with --if-better, accept different labels or signatures"
        )
        arguments.add_reader_arguments(parser)
        return parser

    def add_compare_command(self, summary: str, **train_options: Any) -> argparse.ArgumentParser:
        """Adds `compare`. `train_options` go to `add_argument("--train")`."""
        parser = self.add_command("compare", summary, lambda handlers: handlers.run_compare)
        arguments.add_training_arguments(parser, **train_options)
        arguments.add_seeds_argument(parser)
        return parser


def _add_run_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run", type=Path, metavar="RUN", help="a run directory, an export, or a recipe if the task has any"
    )
