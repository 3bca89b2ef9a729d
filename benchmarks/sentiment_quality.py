"""Compares the default model with NB-LR, fastText and SnowNLP: test scores, training time and peak memory.

python -m benchmarks.sentiment_quality --data ewect [--unlabelled posts.txt]
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from benchmarks.baselines.sentiment_tools import predict_fasttext, predict_snownlp, train_fasttext
from benchmarks.harness.quality import train_seeds
from pentad.data.labels import encode_labels
from pentad.data.loading import DataSources
from pentad.reporting.comparison_table import format_results_table
from pentad.runtime.startup import initialize_tensorflow
from sentiment.data.examples import Post
from sentiment.metrics import compute_sentiment_metrics
from sentiment.task import TASK_SPEC


def select_metrics(metrics: Mapping[str, Any]) -> dict[str, float]:
    """Returns the entries of `metrics` that the table shows."""
    return {name: metrics[name] for name in ("accuracy", "macro_f1", "calibration_error")}


def evaluate_predictions(predictions: Sequence[tuple[str, float]], posts: Sequence[Post]) -> dict[str, float]:
    """Returns the table's metrics for one `(label, probability)` in `predictions` per labelled post in `posts`."""
    y_true, labels = encode_labels([post.label for post in posts], [])
    y_pred, labels = encode_labels([label for label, _ in predictions], labels)
    probabilities = np.eye(len(labels))[y_pred] * np.array([probability for _, probability in predictions])[:, None]
    return select_metrics(compute_sentiment_metrics(y_true, probabilities, labels))


def main() -> None:
    args, default_results = train_seeds("sentiment", __doc__, select_metrics, "unlabelled")
    initialize_tensorflow()
    from sentiment.training.baseline import NbLrBaseline

    sources = DataSources(dataset_name=args.data, train=args.train, dev=args.dev, test=args.test)
    examples = TASK_SPEC.load_splits(sources).examples
    train_rows, test_posts = [post.row.fields for post in examples["train"]], examples["test"]
    texts = [post.text for post in test_posts]
    results = {
        "default": default_results,
        "NB-LR": [select_metrics(NbLrBaseline(examples["train"]).evaluate_posts(test_posts))],
        "fastText": [
            evaluate_predictions(predict_fasttext(train_fasttext(train_rows, seed), texts), test_posts)
            for seed in range(1, args.seeds + 1)
        ],
    }
    if {post.label for post in test_posts} == {"0", "1"}:
        results["SnowNLP"] = [evaluate_predictions(predict_snownlp(texts), test_posts)]
    print(format_results_table(results))


if __name__ == "__main__":
    main()
