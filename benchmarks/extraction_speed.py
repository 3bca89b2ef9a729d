"""Compares the speed of `extract`, through each interface, with that of `jieba.posseg`.

python -m benchmarks.extraction_speed RUN rows.tsv names.bio [--copies 10]
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import re_bgru_2att
from benchmarks.baselines.jieba_posseg import find_names
from benchmarks.harness.speed import print_columns
from benchmarks.harness.timing import PENTAD_COMMAND, measure_best_seconds, run_process
from pentad.artifacts.loading import find_saved_model
from re_bgru_2att.data.examples import stream_examples
from re_bgru_2att.ner.conll import is_tagged_file, read_tagged_sentences

MAX_WARM_TEXTS = 3000


def time_commands(run_path: str, texts: list[str], copy_count: int) -> dict[str, str]:
    """Returns table cells with each command's time and memory on one of `texts`, all, and `copy_count` copies."""
    commands = {
        "jieba": [sys.executable, "-m", "benchmarks.baselines.jieba_posseg"],
        "pentad": [*PENTAD_COMMAND, "relation", "extract", run_path],
    }
    cells = {}
    with tempfile.TemporaryDirectory() as temporary_directory:
        for size, lines in {"1 text": texts[:1], "all": texts, f"{copy_count} copies": texts * copy_count}.items():
            input_path = Path(temporary_directory, "texts.txt")
            input_path.write_text("\n\n".join(lines), "utf-8")
            cells[f"characters, {size}"] = f"{sum(map(len, lines)):,}"
            for name, command in commands.items():
                process = run_process(*command, input_path, keep_output=False)
                cells[f"{name} command, {size}"] = f"{process.seconds:.1f} s, {process.peak_gigabytes:.2f} GB"
    return cells


def time_extraction(name: str, extract: Callable[[list[str]], object], texts: list[str]) -> dict[str, str]:
    """Returns table cells, labelled `name`, with the throughput of `extract` on `texts` and its one-text latency."""
    batch_seconds = measure_best_seconds(lambda: extract(texts), 2)
    single_texts = texts[:100]
    text_seconds = measure_best_seconds(lambda: [extract([text]) for text in single_texts], 2) / len(single_texts)
    return {
        f"{name}, characters/s": f"{sum(map(len, texts)) / batch_seconds:,.0f}",
        f"{name}, 1 text, ms": f"{1000 * text_seconds:.1f}",
    }


def read_distinct_texts(path: str) -> list[str]:
    """Returns the distinct texts of the relation table or tagged file `path`."""
    examples: Any = read_tagged_sentences(path) if is_tagged_file(path, None) else stream_examples(path)
    return list(dict.fromkeys(example.text for example in examples))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("files", nargs="+", help="relation rows, or BIO or BMES tags")
    parser.add_argument("--copies", type=int, default=10)
    args = parser.parse_args()
    # Commands run before TensorFlow is imported, because a child's peak memory includes that of its parent.
    columns = {path: time_commands(args.run, read_distinct_texts(path), args.copies) for path in args.files}

    predictor = re_bgru_2att.load(args.run)
    import tensorflow as tf

    saved_model = tf.saved_model.load(find_saved_model(args.run, "relation")[0])
    for path, cells in columns.items():
        texts = read_distinct_texts(path)[:MAX_WARM_TEXTS]
        cells |= time_extraction("jieba", find_names, texts) | time_extraction("Python", predictor.extract, texts)
        cells |= time_extraction(
            "SavedModel", lambda batch: saved_model.signatures["extract"](text=tf.constant(batch)), texts
        )
    print_columns(columns)


if __name__ == "__main__":
    main()
