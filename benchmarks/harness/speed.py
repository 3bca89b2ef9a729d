"""Times prediction functions and commands, and compares systems in one table."""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from benchmarks.harness.timing import measure_best_seconds, run_in_new_process, run_process
from pentad.reporting.comparison_table import format_markdown_table
from pentad.tables import write_table

type Rows = list[dict[str, str]]


def time_function(name: str, predict: Callable[[Any], object], rows: list[Any]) -> dict[str, str]:
    """Returns table cells, labelled `name`, with the throughput of `predict` on `rows` and its one-row latency."""
    batch_seconds = measure_best_seconds(lambda: predict(rows), 2)
    single_rows = rows[:100]
    row_seconds = measure_best_seconds(lambda: [predict([row]) for row in single_rows]) / len(single_rows)
    return {f"{name}, rows/s": f"{len(rows) / batch_seconds:,.0f}", f"{name}, 1 row, ms": f"{1000 * row_seconds:.1f}"}


def write_command_inputs(rows: Rows, directory: Path) -> None:
    """Writes the first of `rows`, and all of them, to the files in `directory` that `time_command` reads."""
    write_table(rows[:1], directory / "1 row.jsonl")
    write_table(rows, directory / "all rows.jsonl")


def time_command(directory: Path, *command: object) -> dict[str, str]:
    """Returns table cells with the wall time of `command` on each file of `write_command_inputs` in `directory`."""
    seconds_by_size = {
        size: min(run_process(*command, directory / f"{size}.jsonl").seconds for _ in range(2))
        for size in ("1 row", "all rows")
    }
    return {f"command, {size}, s": f"{seconds:.1f}" for size, seconds in seconds_by_size.items()}


def print_columns(columns: Mapping[str, Mapping[str, str]]) -> None:
    """Prints a Markdown table with one column per entry of `columns`, whose values are cells by row label."""
    labels = max(columns.values(), key=len)
    rows = [{"": label, **{name: cells.get(label, "") for name, cells in columns.items()}} for label in labels]
    print(format_markdown_table(rows))


def compare_systems(systems: Mapping[str, tuple[Any, Any]], train_rows: Rows, test_rows: Rows) -> None:
    """Times each system in its own process, and prints the table.

    Args:
        systems: A timing function and its variant, by name. The function takes the variant, `train_rows`,
            `test_rows` and a directory with the command inputs, and returns table cells.
        train_rows: The rows to train on.
        test_rows: The rows to predict.
    """
    columns = {}
    with tempfile.TemporaryDirectory() as temporary_directory:
        write_command_inputs(test_rows, Path(temporary_directory))
        for name, (time_system, variant) in systems.items():
            columns[name] = run_in_new_process(time_system, variant, train_rows, test_rows, Path(temporary_directory))
    print(f"{len(train_rows):,} training rows, {len(test_rows):,} rows to predict\n")
    print_columns(columns)
