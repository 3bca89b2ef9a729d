"""Scores a run of the `general` recipe beside SnowNLP and TF-IDF logistic regression, and tests its invariance.

python -m benchmarks.sentiment_general RUN --data-dir DIRECTORY [--test FILE ...]

DIRECTORY is that of `benchmarks.recipes`, with sentiment/eprstmt/test.csv.gz and sentiment/absa4/*/test.jsonl.gz.
"""

import argparse
import itertools
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import jieba
import numpy as np

import sentiment
from benchmarks.baselines.sentiment_tools import predict_snownlp, train_tfidf
from benchmarks.recipes import write_local_general_splits
from pentad.reporting.comparison_table import format_results_table
from sentiment.data.aspects import read_aspect_posts
from sentiment.data.conversion import BINARY_LABEL_MAP, EWECT_POLARITY_MAP, read_mapped_rows
from sentiment.data.examples import read_labelled

PERTURBATIONS: dict[str, Callable[[str], str]] = {
    "final 。": lambda text: f"{text}。",
    "spaces between words": lambda text: " ".join(jieba.lcut(text)),
    "repost": lambda text: f"转发理由:{text}\n原始用户: 某人\n转发内容: 今天太开心了",
}


def compute_agreement(labels: Sequence[str], other_labels: Sequence[str]) -> float:
    """Returns the fraction of `labels` that equal their entry in `other_labels`."""
    return float(np.mean(np.array(labels, object) == np.array(other_labels, object)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--test", type=Path, action="append", default=[], help="another labelled file")
    args = parser.parse_args()
    predictor, source_directory = sentiment.load(args.run), args.data_dir / "sentiment"
    with tempfile.TemporaryDirectory() as directory:
        tfidf = train_tfidf(read_labelled(write_local_general_splits(args.data_dir, Path(directory))["train"]))
    ewect3_rows = read_mapped_rows(source_directory / "ewect6/test.csv.gz", EWECT_POLARITY_MAP)
    test_sets = {"ewect3": read_labelled([{"text": text, "label": label} for text, label in ewect3_rows])}
    for name in ("eprstmt", "shopping10/dairy"):
        test_sets[name] = read_labelled(source_directory / name / "test.csv.gz")
    test_sets |= {path.name: read_labelled(path) for path in args.test}

    def predict_labels(texts: Sequence[str]) -> list[str]:
        return [row["predicted"] for row in predictor.predict(texts)]

    accuracies, changes = {}, {}
    for name, posts in test_sets.items():
        texts, expected = [post.text for post in posts], [post.label for post in posts]
        predictions = {
            "general": predict_labels(texts),
            "TF-IDF": tfidf.predict(texts),
            "SnowNLP": [BINARY_LABEL_MAP[label] for label, _ in predict_snownlp(texts)],
        }
        accuracies[name] = [{model: compute_agreement(labels, expected) for model, labels in predictions.items()}]
        perturbed = {kind: predict_labels(list(map(perturb, texts))) for kind, perturb in PERTURBATIONS.items()}
        changes[name] = [{kind: 1 - compute_agreement(perturbed[kind], predictions["general"]) for kind in perturbed}]

    rows_by_category = {
        path.parent.name: [post.row.cells for post in read_aspect_posts(path)]
        for path in sorted(source_directory.glob("absa4/*/test.jsonl.gz"))
    }
    rows_by_category["all"] = list(itertools.chain(*rows_by_category.values()))
    aspect_metrics = {name: predictor.evaluate(rows, aspects=True) for name, rows in rows_by_category.items()}
    aspect_scores = {
        name: [{key: value for key, value in metrics.items() if key != "count"}]
        for name, metrics in aspect_metrics.items()
    }
    for title, results in [("Accuracy", accuracies), ("Changed labels", changes), ("absa4", aspect_scores)]:
        print(f"{title}, in %:\n\n{format_results_table(results)}")


if __name__ == "__main__":
    main()
