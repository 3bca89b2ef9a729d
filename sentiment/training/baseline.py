"""The baseline: a conventional scikit-learn NB-LR on character 1-3-grams and jieba word 1-2-grams."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from pentad.data.labels import encode_labels
from sentiment.data.examples import Post
from sentiment.metrics import compute_sentiment_metrics
from sentiment.preprocessing.dictionaries import load_jieba


class NbLrBaseline:
    """One-vs-rest logistic regression on binary n-gram features, scaled by their naive Bayes log-count ratios.

    Args:
        training_posts: The posts to fit the model on. Those without a label are ignored.

    Attributes:
        labels: The class names, in the order of the probability columns.
    """

    def __init__(self, training_posts: Sequence[Post]) -> None:
        posts = [post for post in training_posts if post.label]
        y_true, self.labels = encode_labels([post.label for post in posts], [])
        segment_words = load_jieba(None, str)[0].lcut
        self._vectorizers = [
            CountVectorizer(analyzer="char", ngram_range=(1, 3), binary=True, min_df=2),
            CountVectorizer(tokenizer=segment_words, token_pattern=None, ngram_range=(1, 2), binary=True, min_df=2),
        ]
        texts = [post.text for post in posts]
        features = sparse.hstack([vectorizer.fit_transform(texts) for vectorizer in self._vectorizers]).tocsr()
        weights, biases = [], []
        for class_id in range(len(self.labels)):
            is_in_class = y_true == class_id
            class_counts, rest_counts = (features[mask].sum(axis=0).A1 + 1 for mask in (is_in_class, ~is_in_class))
            log_ratios = np.log(class_counts / class_counts.sum()) - np.log(rest_counts / rest_counts.sum())
            classifier = LogisticRegression(alpha=10, solver="liblinear")
            # scikit-learn has deprecated the liblinear solver; the root setup.py pins a release that has it.
            with warnings.catch_warnings(action="ignore", category=FutureWarning):
                classifier.fit(features.multiply(log_ratios), is_in_class)
            weights.append(classifier.coef_[0] * log_ratios)
            biases.append(classifier.intercept_[0])
        self._weights, self._biases = np.transpose(weights), np.array(biases)

    def predict_probabilities(self, texts: Sequence[str]) -> np.ndarray:
        """Returns the `(len(texts), len(labels))` class probabilities of `texts`."""
        features = sparse.hstack([vectorizer.transform(texts) for vectorizer in self._vectorizers])
        binary_probabilities = expit(features @ self._weights + self._biases)
        return binary_probabilities / binary_probabilities.sum(axis=1, keepdims=True)

    def evaluate_posts(self, posts: Sequence[Post]) -> dict[str, Any]:
        """Returns the metrics of `compute_sentiment_metrics` on the labelled `posts`."""
        y_true, labels = encode_labels([post.label for post in posts], self.labels)
        return compute_sentiment_metrics(y_true, self.predict_probabilities([post.text for post in posts]), labels)
