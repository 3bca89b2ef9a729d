"""Compares the plain, distilled and encoder runs of one task: their test scores, and their speed on the same rows.

python -m benchmarks.teaching relation --train train.jsonl --test test.jsonl RUN...
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.harness.speed import Rows
from benchmarks.harness.timing import PENTAD_COMMAND, measure_best_seconds, run_in_new_process, run_process
from pentad.artifacts.run_directory import RunDirectory
from pentad.atomic_files import read_json
from pentad.reporting.comparison_table import format_markdown_table
from pentad.tables import write_table
from pentad.task import TextTaskSpec
from re_bgru_2att.task import TASK_SPEC as RELATION_SPEC
from sentiment.task import TASK_SPEC as SENTIMENT_SPEC

TASK_SPECS: dict[str, TextTaskSpec[Any, Any]] = {"relation": RELATION_SPEC, "sentiment": SENTIMENT_SPEC}
SINGLE_ROW_CALLS = 10


def measure_run(task: str, run_path: Path, timed_rows: Rows, unseen_rows: Rows) -> dict[str, str]:
    """Returns table cells with a run's test score, its score on any `unseen_rows`, and its speed on `timed_rows`."""
    spec, run_directory = TASK_SPECS[task], RunDirectory(run_path)
    predictor, metric_name = spec.load_predictor(run_path), spec.promotion_metric
    from pentad.artifacts.saved_model import load_saved_model
    from pentad.tensor_ops import to_string_tensor

    signature = load_saved_model(run_directory.saved_model_path, "/CPU:0").signatures["serving_default"]
    input_names = signature.structured_input_signature[1]
    inputs = {name: to_string_tensor([row[name] for row in timed_rows]) for name in input_names}
    repeat_count = 1 if "encoder" in predictor.card else 5
    test_score = read_json(run_directory.metrics_path)["test"][metric_name]
    cells = {"run": run_path.name, metric_name: f"{100 * test_score:.1f}"}
    if unseen_rows:
        cells["on new texts"] = f"{100 * predictor.evaluate(unseen_rows)[metric_name]:.1f}"
    functions = {"Python": lambda: predictor.predict(timed_rows), "SavedModel": lambda: signature(**inputs)}
    for interface, function in functions.items():
        cells[f"{interface}, rows/s"] = f"{len(timed_rows) / measure_best_seconds(function, repeat_count):,.1f}"
    start_time = time.perf_counter()
    for row in timed_rows[:SINGLE_ROW_CALLS]:
        predictor.predict([row])
    return {**cells, "Python, 1 row, ms": f"{1000 * (time.perf_counter() - start_time) / SINGLE_ROW_CALLS:.0f}"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASK_SPECS)
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN", help="runs that were trained with this --test")
    parser.add_argument("--test", required=True)
    parser.add_argument("--train", help="also evaluate the test rows whose text is not in this file")
    parser.add_argument("--rows", type=int, default=100, help="the number of rows to time")
    args = parser.parse_args()
    spec = TASK_SPECS[args.task]
    test_rows = [example.row.fields for example in spec.read_labelled(args.test, None, None)]
    train_texts = {example.text for example in spec.read_labelled(args.train, None, None)} if args.train else set()
    timed_rows = test_rows[: args.rows]
    unseen_rows = [row for row in test_rows if train_texts and row["text"] not in train_texts]

    table = []
    with tempfile.TemporaryDirectory() as temporary_directory:
        write_table(timed_rows, input_path := Path(temporary_directory, "rows.jsonl"))
        for run_path in args.runs:
            cells = run_in_new_process(measure_run, args.task, run_path, timed_rows, unseen_rows)
            process = run_process(*PENTAD_COMMAND, args.task, "predict", run_path, input_path)
            table.append({**cells, "command, s": f"{process.seconds:.1f}", "peak GB": f"{process.peak_gigabytes:.1f}"})
    print(format_markdown_table(table))


if __name__ == "__main__":
    main()
