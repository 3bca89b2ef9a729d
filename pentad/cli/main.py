"""The entry point of the `pentad` command. It imports the handlers of the selected command only."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import metadata

from pentad.cli.data import add_data_commands
from pentad.console import configure_logging
from pentad.errors import InputError, is_disk_full_error
from pentad.plugins import load_task_plugins

INTERRUPTED_EXIT_STATUS = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command line `argv`, by default `sys.argv[1:]`, and returns its exit status."""
    argv = sys.argv[1:] if argv is None else list(argv)
    _configure_process()
    args = build_parser(argv[0] if argv else None).parse_args(argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    resume_hint = " Repeat the command with --resume to continue." if "resume" in args else ""
    try:
        args.handler(args)
        sys.stdout.flush()
    except BrokenPipeError:  # The consumer, such as `head`, closed the pipe.
        _discard_stdout()
    except KeyboardInterrupt:
        print(f"pentad: interrupted.{resume_hint}", file=sys.stderr)
        return INTERRUPTED_EXIT_STATUS
    except Exception as error:
        if is_disk_full_error(error):
            _discard_stdout()
            sys.unraisablehook = lambda _: None  # A partially written file raises again in its finalizer.
            message = f"the disk is full. Completed files are intact. Free some space.{resume_hint}"
        elif isinstance(error, InputError | OSError):
            message = str(error)
        else:
            raise
        print(f"pentad: {message}", file=sys.stderr)
        return error.exit_status if isinstance(error, InputError) else InputError.exit_status
    return 0


def build_parser(selected_command: str | None) -> argparse.ArgumentParser:
    """Returns a parser that lists every top-level command, and has the arguments of `selected_command`."""
    parser = argparse.ArgumentParser(prog="pentad", description="Text-mining models that train on a laptop.")
    parser.add_argument("--version", action="version", version=metadata.version("pentad"))
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, plugin in load_task_plugins().items():
        task_parser = subparsers.add_parser(name, help=plugin.summary)
        if name == selected_command:
            plugin.add_commands(task_parser.add_subparsers(required=True, metavar="COMMAND"))

    crawl_parser = subparsers.add_parser("crawl", help="crawl web pages and store their title, date and main text")
    if selected_command == "crawl":
        from pentad.cli.crawl import add_crawl_arguments

        add_crawl_arguments(crawl_parser)

    serve_parser = subparsers.add_parser("serve", help="serve exported models through a REST API and a web page")
    if selected_command == "serve":
        from pentad.cli.serve import add_serve_arguments

        add_serve_arguments(serve_parser)

    data_parser = subparsers.add_parser("data", help="list and download public data sets")
    add_data_commands(data_parser.add_subparsers(required=True, metavar="COMMAND"))
    return parser


def _configure_process() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # JSON Lines is UTF-8 in every locale.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    configure_logging()
    warnings.simplefilter("ignore", SyntaxWarning)  # Compiling jieba's source emits some.
    # TensorFlow and a large table create millions of objects that live until exit, so cycle collection finds little.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def _discard_stdout() -> None:
    """Redirects standard output to the null device, so that the flush at exit does not fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
