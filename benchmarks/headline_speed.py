"""Compares the speed of training the paper preset, and of generation with a trained run, with plain Keras baselines.

python -m benchmarks.headline_speed RUN --train train.jsonl --test test.jsonl
"""

import argparse
import itertools
import tempfile
import time
from pathlib import Path

import numpy as np

import headline
from benchmarks.harness.speed import print_columns, time_command, time_function, write_command_inputs
from benchmarks.harness.timing import PENTAD_COMMAND, measure_best_seconds, run_in_new_process
from headline.config import resolve_config
from headline.data.examples import Article, read_labelled
from pentad.runtime.startup import initialize_tensorflow

TIMED_BATCH_COUNT = 40
EAGER_SINGLE_COUNT, EAGER_BATCHED_COUNT = 20, 256
ARTICLES_PER_LONG_TEXT = 20


def time_training(articles: list[Article]) -> dict[str, str]:
    """Returns table cells with the training throughput of the paper preset and of plain Keras on `articles`."""
    initialize_tensorflow(enable_onednn=True)
    from benchmarks.baselines.headline_keras import measure_keras_training_rate
    from headline.preprocessing.preprocessor import Preprocessor
    from headline.training.setup import prepare_training
    from headline.training.trainer import HeadlineTrainer
    from pentad.layers.fused_lstm import set_fused_lstm

    config = resolve_config("paper", None, {})
    module, train_examples, validation_examples = prepare_training(config, Preprocessor(config), articles, articles[:1])
    set_fused_lstm(module.model, True)
    trainer = HeadlineTrainer(
        config, module.model, module.vocabulary, train_examples, validation_examples, lambda _: {}
    )
    step_times = []
    for batch in trainer.build_dataset(1)[0].take(TIMED_BATCH_COUNT + 1):
        trainer.train_step(batch, 0).numpy()
        step_times.append(time.perf_counter())
    # The baseline pads to the 99th percentile of title length, not to the maximum.
    title_length = int(np.percentile(np.count_nonzero(train_examples.title_keys, axis=1), 99))
    keras_rate = measure_keras_training_rate(config, module.vocabulary.size, title_length)
    return {
        "training, paper preset, articles/s": f"{config.batch_size / np.diff(step_times).mean():.0f}",
        "training, plain Keras, articles/s": f"{keras_rate:.0f}",
    }


def time_generation(run_path: Path, texts: list[str]) -> dict[str, str]:
    """Returns table cells with the generation speed of the run `run_path` on `texts`, in a graph and eagerly."""
    import tensorflow as tf

    from benchmarks.baselines.headline_keras import EagerGenerator

    predictor, saved_model = headline.load(run_path), tf.saved_model.load(str(run_path / "saved_model"))
    signature, generate_eagerly = saved_model.signatures["serving_default"], EagerGenerator(run_path).generate_headlines
    single_texts, batched_texts = texts[:EAGER_SINGLE_COUNT], texts[:EAGER_BATCHED_COUNT]
    assert generate_eagerly(single_texts, 32) == [row["headline"] for row in predictor.predict(single_texts)]
    long_texts = ["\n".join(group) for group in itertools.batched(texts, ARTICLES_PER_LONG_TEXT, strict=False)]
    workloads = {
        "Python, long articles/s": (long_texts, lambda: predictor.predict(long_texts)),
        "eager, one article at a time, rows/s": (single_texts, lambda: generate_eagerly(single_texts, 1)),
        "eager, in batches of 32, rows/s": (batched_texts, lambda: generate_eagerly(batched_texts, 32)),
        "syllables, rows/s": (texts, lambda: list(map(headline.split_syllables, texts))),
    }
    rates = {label: len(inputs) / measure_best_seconds(function, 1) for label, (inputs, function) in workloads.items()}
    return {
        **time_function("Python", predictor.predict, texts),
        **time_function("SavedModel", lambda batch: signature(text=tf.constant(batch))["headline"].numpy(), texts),
        **{label: f"{rate:,.1f}" for label, rate in rates.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    for split in ("train", "test"):
        parser.add_argument(f"--{split}", required=True)
    args = parser.parse_args()
    test_articles = read_labelled(args.test)
    with tempfile.TemporaryDirectory() as temporary_directory:
        write_command_inputs([article.row.fields for article in test_articles], Path(temporary_directory))
        cells = time_command(Path(temporary_directory), *PENTAD_COMMAND, "headline", "predict", args.run)
    # Training enables oneDNN and prediction does not, so they need separate processes.
    cells |= run_in_new_process(time_training, read_labelled(args.train))
    initialize_tensorflow()
    cells |= time_generation(args.run, [article.text for article in test_articles])
    print_columns({"value": cells})


if __name__ == "__main__":
    main()
