"""Compares speed with jieba + fastText and SnowNLP: prediction from raw text through each interface.

python -m benchmarks.sentiment_speed --data weibo2018 [--rows 1000000] [--run GENERAL_RUN]

`time_fasttext`, `time_snownlp`, `time_pentad` and `time_run` are systems for `compare_systems`.
"""

import argparse
import functools
import itertools
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import sentiment
from benchmarks.harness.speed import Rows, compare_systems, time_command, time_function
from benchmarks.harness.timing import PENTAD_COMMAND, measure_best_seconds, run_process
from pentad.data.loading import DataSources
from pentad.tables import write_table
from sentiment.task import TASK_SPEC

SNOWNLP_ROW_COUNT = 200
POSTS_PER_LONG_TEXT = 30


def _get_texts(rows: Rows) -> list[str]:
    return [row["text"] for row in rows]


def _time_long_texts(predict: Callable[[list[str]], object], texts: list[str]) -> dict[str, str]:
    groups = itertools.batched(texts, POSTS_PER_LONG_TEXT, strict=False)
    long_texts = ["".join(group).replace("//@", "@") for group in groups][:100]
    return {"Python, long texts/s": f"{len(long_texts) / measure_best_seconds(lambda: predict(long_texts), 2):,.0f}"}


def time_fasttext(_: None, train_rows: Rows, test_rows: Rows, directory: Path) -> dict[str, str]:
    """Times fastText on jieba words."""
    from benchmarks.baselines.sentiment_tools import predict_fasttext, train_fasttext

    model, model_path = train_fasttext(train_rows, 1), directory / "fasttext.bin"
    model.save_model(str(model_path))
    predict, texts = functools.partial(predict_fasttext, model), _get_texts(test_rows)
    return {
        **time_function("Python", predict, texts),
        **_time_long_texts(predict, texts),
        **time_command(directory, sys.executable, "-m", "benchmarks.baselines.sentiment_tools", model_path),
    }


def time_snownlp(_: None, train_rows: Rows, test_rows: Rows, directory: Path) -> dict[str, str]:
    """Times SnowNLP on about `SNOWNLP_ROW_COUNT` of `test_rows`."""
    from benchmarks.baselines.sentiment_tools import predict_snownlp

    stride = max(len(test_rows) // SNOWNLP_ROW_COUNT, 1)
    return time_function("Python", predict_snownlp, _get_texts(test_rows[::stride]))


def time_pentad(preset: str, train_rows: Rows, test_rows: Rows, directory: Path) -> dict[str, str]:
    """Times pentad's `preset`."""
    sentiment.fit(train_rows, out=directory / preset, preset=preset, epochs=1, vector_epochs=1)
    return time_run(directory / preset, train_rows, test_rows, directory)


def time_run(run_path: Path, train_rows: Rows, test_rows: Rows, directory: Path) -> dict[str, str]:
    """Times the trained model in `run_path`."""
    predictor, texts = sentiment.load(run_path), _get_texts(test_rows)
    import tensorflow as tf

    saved_model = tf.saved_model.load(str(run_path / "saved_model"))
    signature = saved_model.signatures["serving_default"]
    predict_aspects = functools.partial(predictor.predict, aspects=True)
    return {
        **time_function("Python", predictor.predict, texts),
        **_time_long_texts(predictor.predict, texts),
        **time_function("Python, explained", lambda batch: predictor.predict(batch, explain=True), texts[:2000]),
        **(time_function("Python, aspects", predict_aspects, texts[:2000]) if predictor.card.get("aspects") else {}),
        **time_function("SavedModel", lambda batch: signature(text=tf.constant(batch))["predicted"].numpy(), texts),
        **time_command(directory, *PENTAD_COMMAND, "sentiment", "predict", run_path),
    }


def time_streaming(train_rows: Rows, test_rows: Rows, max_row_count: int) -> None:
    """Prints the command's time and memory on `max_row_count` rows and on a tenth; memory should be constant."""
    with tempfile.TemporaryDirectory() as directory:
        run_path, input_path, output_path = (Path(directory, name) for name in ("run", "in.csv", "out.csv"))
        write_table(train_rows, input_path)
        task_command = (*PENTAD_COMMAND, "sentiment")
        run_process(*task_command, "train", "--train", input_path, "--set", "epochs=1", "--out", run_path)
        for row_count in (max_row_count // 10, max_row_count):
            write_table(itertools.islice(itertools.cycle(test_rows), row_count), input_path)
            result = run_process(*task_command, "predict", run_path, input_path, "--out", output_path)
            print(f"{row_count:,} rows, CSV to CSV: {result.seconds:.0f} s, {result.peak_gigabytes:.2f} GB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "train", "test"):
        parser.add_argument(f"--{name}")
    parser.add_argument("--rows", type=int, help="also stream a file of this many rows, and one of a tenth as many")
    parser.add_argument("--run", type=Path, help="time only this trained model, beside fastText")
    args = parser.parse_args()
    examples = TASK_SPEC.load_splits(DataSources(dataset_name=args.data, train=args.train, test=args.test)).examples
    train_rows = [post.row.fields for post in examples["train"]]
    # Speed does not depend on whether a text was trained on, and the test set alone is too small to time.
    test_rows = [post.row.fields for post in examples["test"]] + train_rows
    systems: dict[str, Any] = {"jieba + fastText": (time_fasttext, None)}
    if args.run:
        systems[args.run.name] = (time_run, args.run)
    else:
        systems["SnowNLP"] = (time_snownlp, None)
        systems |= {f"pentad, {preset}": (time_pentad, preset) for preset in ("paper", "default")}
    compare_systems(systems, train_rows, test_rows)
    if args.rows:
        time_streaming(train_rows, test_rows, args.rows)


if __name__ == "__main__":
    main()
