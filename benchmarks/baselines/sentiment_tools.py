"""fastText on jieba words, TF-IDF logistic regression and SnowNLP. As a command, it classifies a file with fastText.

python -m benchmarks.baselines.sentiment_tools MODEL.bin ROWS.jsonl
"""

import json
import logging
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import fasttext
import jieba

LABEL_PREFIX = "__label__"
jieba.setLogLevel(logging.ERROR)


def _segment_text(text: str) -> str:
    return " ".join(jieba.lcut(text.replace("\n", " ")))


def train_fasttext(rows: Sequence[Mapping[str, str]], seed: int) -> Any:
    """Returns a fastText classifier trained with `seed` on the `text` and `label` of `rows`."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "train.txt")
        lines = (f"{LABEL_PREFIX}{row['label']} {_segment_text(row['text'])}\n" for row in rows)
        path.write_text("".join(lines), "utf-8")
        options = {"epoch": 25, "lr": 0.5, "wordNgrams": 2, "dim": 50, "bucket": 200_000}
        return fasttext.train_supervised(str(path), **options, seed=seed, thread=1, verbose=0)


def predict_fasttext(model: Any, texts: Sequence[str]) -> list[tuple[str, float]]:
    """Returns the label and probability that the fastText `model` predicts for each of `texts`."""
    predictions = zip(*model.predict([_segment_text(text) for text in texts]), strict=True)
    return [(labels[0].removeprefix(LABEL_PREFIX), min(float(scores[0]), 1)) for labels, scores in predictions]


def train_tfidf(posts: Sequence[Any]) -> Any:
    """Returns scikit-learn logistic regression on TF-IDF of character 1-3-grams, fitted on the labelled `posts`."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(1, 3), min_df=2, sublinear_tf=True)
    pipeline = make_pipeline(vectorizer, LogisticRegression(alpha=0.1, max_iter=300))
    return pipeline.fit([post.text for post in posts], [post.label for post in posts])


def predict_snownlp(texts: Sequence[str]) -> list[tuple[str, float]]:
    """Returns SnowNLP's label, "1" for positive or "0" for negative, and its probability for each of `texts`."""
    from snownlp import SnowNLP

    scores = [SnowNLP(text or " ").sentiments for text in texts]
    return [("1", score) if score >= 0.5 else ("0", 1 - score) for score in scores]


def main() -> None:
    rows = [json.loads(line) for line in Path(sys.argv[2]).read_bytes().splitlines()]
    predictions = predict_fasttext(fasttext.load_model(sys.argv[1]), [row["text"] for row in rows])
    for row, (label, probability) in zip(rows, predictions, strict=True):
        print(json.dumps({**row, "predicted": label, "probability": probability}, ensure_ascii=False))


if __name__ == "__main__":
    main()
