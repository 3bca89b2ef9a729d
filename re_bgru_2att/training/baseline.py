"""The baseline: a conventional scikit-learn linear SVM on TF-IDF character n-grams."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from re_bgru_2att.data.examples import Example
from re_bgru_2att.data.labels import encode_relations, select_labels
from re_bgru_2att.metrics import compute_bag_targets, compute_relation_metrics
from re_bgru_2att.preprocessing.bags import assign_bag_ids

CONTEXT_CHARACTERS = 10


class SvmBaseline:
    """A baseline that is fitted on construction.

    Args:
        train_examples: The training set. Examples without a relation are ignored.
        no_relation: The `no_relation` setting.
    """

    def __init__(self, train_examples: Sequence[Example], no_relation: str | None = None) -> None:
        examples = [example for example in train_examples if example.relation]
        self.labels, no_relation = select_labels(examples, no_relation)
        self.no_relation_id = self.labels.index(no_relation) if no_relation else None
        texts_by_zone = list(zip(*map(_extract_zones, examples), strict=True))
        self.vectorizers = [
            TfidfVectorizer(analyzer="char", ngram_range=(1, 3), sublinear_tf=True) for _ in texts_by_zone
        ]
        features = [
            vectorizer.fit_transform(texts) for vectorizer, texts in zip(self.vectorizers, texts_by_zone, strict=True)
        ]
        self.svm = LinearSVC(C=0.3, class_weight="balanced", random_state=0)
        self.svm.fit(sparse.hstack(features), encode_relations(examples, self.labels)[0])

    def compute_decision_values(self, examples: Sequence[Example]) -> np.ndarray:
        """Returns the SVM's `(len(examples), classes)` decision values for `examples`."""
        texts_by_zone = zip(*map(_extract_zones, examples), strict=True)
        features = [
            vectorizer.transform(texts) for vectorizer, texts in zip(self.vectorizers, texts_by_zone, strict=True)
        ]
        values = self.svm.decision_function(sparse.hstack(features))
        return values if values.ndim == 2 else np.stack([-values, values], axis=1)

    def evaluate(self, examples: Sequence[Example]) -> dict[str, Any]:
        """Returns metrics on `examples` in the format of a split in `metrics.json`.

        The decision values of a bag are the mean of those of its rows.
        """
        y_true, labels = encode_relations(examples, self.labels)
        bag_ids = assign_bag_ids(example.pair for example in examples)
        decision_values = self.compute_decision_values(examples)
        bag_sums = np.zeros((bag_ids.max() + 1, len(self.labels)))
        np.add.at(bag_sums, bag_ids, decision_values)

        def compute_metrics(targets: np.ndarray, values: np.ndarray) -> dict[str, Any]:
            return compute_relation_metrics(targets, softmax(values, axis=1), labels, self.no_relation_id)

        bag_targets = compute_bag_targets(y_true, bag_ids, self.no_relation_id)
        bag_metrics = compute_metrics(bag_targets, bag_sums / np.bincount(bag_ids)[:, None])
        return {**compute_metrics(y_true, decision_values), "bags": bag_metrics}


def _extract_zones(example: Example) -> list[str]:
    """Returns the text with its names masked, the span between them, and its left and right context."""
    text = example.text
    for name, marker in sorted([(example.head, "\x01"), (example.tail, "\x02")], key=lambda item: -len(item[0])):
        text = text.replace(name, marker) if name else text
    matches = re.finditer("(?=(\x01[^\x01\x02]*\x02|\x02[^\x01\x02]*\x01))", text)
    start, end = min((match.span(1) for match in matches), key=lambda span: span[1] - span[0], default=(0, 0))
    left_context = text[max(start - CONTEXT_CHARACTERS, 0) : start + 1]
    return [text, text[start:end], left_context, text[end - 1 : end + CONTEXT_CHARACTERS]]
