"""Prediction, explanation and evaluation with a trained sentiment model."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from pentad.artifacts.metadata import DEFAULT_SIGNATURE
from pentad.data.labels import encode_evaluation_labels
from pentad.errors import InputError
from pentad.inference.batch_inference import Outputs
from pentad.inference.classifier_outputs import CLASSIFIER_RESULT_FIELDS, decode_predictions, round_scores
from pentad.inference.predictor import Predictor, iter_result_rows
from pentad.tables import Source, collect_results
from pentad.tables.reader import check_not_raw_text
from pentad.tensor_ops import to_string_tensor
from sentiment.aspects.metrics import compute_aspect_metrics
from sentiment.aspects.signature import decode_aspects
from sentiment.config import check_sample_count
from sentiment.data.aspects import read_aspect_posts
from sentiment.data.examples import Post, check_labelled, read_labelled, stream_posts
from sentiment.data.label_map import LabelMap
from sentiment.inference.active_learning import select_rows_to_label
from sentiment.inference.attribution import TokenAttributions, select_top_spans
from sentiment.inference.options import PredictionOptions
from sentiment.metrics import compute_sentiment_metrics

MAX_PADDED_BATCH_CHARACTERS = 20_000


class SentimentPredictor(Predictor):
    """A trained model, as returned by `sentiment.fit` and `sentiment.load`.

    Attributes:
        labels: The class names.
        card: The model's task, labels, training data and scores.
    """

    def __init__(self, module: Any, card: Mapping[str, Any], device: str) -> None:
        super().__init__(module, card, device)
        self.labels: list[str] = card["labels"]

    def predict(
        self,
        source: Source,
        *,
        explain: bool = False,
        probabilities: bool = False,
        aspects: bool = False,
        min_probability: float = 0,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> Any:
        """Classifies each post.

        Args:
            source: A path, strings, dicts or a DataFrame.
            explain: Whether to add `spans`, the parts of the text with the highest attribution.
            probabilities: Whether to add `probabilities`, a dict with the probability of every label.
            aspects: Whether to add `aspects`, the target and the label of each opinion in the text.
            min_probability: The threshold below which `predicted` is None, and an aspect is omitted.
            columns: The column name of each field that is not detected automatically.
            encoding: The encoding of `source`, or None to detect it.

        Returns:
            Each input row with `predicted` and `probability`, and with `error` if it could not be scored. The result
            is a DataFrame if `source` is one, and otherwise a list of dicts.
        """
        options = PredictionOptions(
            explain=explain, probabilities=probabilities, aspects=aspects, min_probability=min_probability
        )
        rows = self.stream(source, **dataclasses.asdict(options), columns=columns, encoding=encoding)
        return collect_results(source, rows, _get_result_fields(options))

    def stream(
        self,
        source: Source,
        *,
        explain: bool = False,
        probabilities: bool = False,
        aspects: bool = False,
        min_probability: float = 0,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> Iterator[dict[str, Any]]:
        """Yields the rows of `predict` as dicts, in constant memory. The arguments are those of `predict`."""
        check_not_raw_text(source)
        options = PredictionOptions(
            explain=explain, probabilities=probabilities, aspects=aspects, min_probability=min_probability
        )
        return self.stream_post_results(stream_posts(source, columns, encoding), options)

    def evaluate(
        self,
        source: Source,
        *,
        label_map: Mapping[str, str] | None = None,
        aspects: bool = False,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> dict[str, Any]:
        """Returns the metrics on the labelled rows of `source`, with rates as fractions from 0 to 1.

        Args:
            source: A path, dicts or a DataFrame.
            label_map: New names for labels of `source` or of the model. Classes with the same new name are merged.
            aspects: Whether to score the `aspects` column instead of the label.
            columns: The column name of each field that is not detected automatically.
            encoding: The encoding of `source`, or None to detect it.
        """
        if aspects:
            return self.evaluate_aspect_posts(read_aspect_posts(source, columns, encoding), label_map)
        return self.evaluate_posts(read_labelled(source, columns, encoding), label_map)

    def sample(
        self, source: Source, count: int = 200, *, columns: Mapping[str, str] | None = None, encoding: str | None = None
    ) -> list[dict[str, Any]]:
        """Returns `count` unlabelled rows of `source` to label: the most uncertain, or for `general` random ones.

        `columns` and `encoding` are as in `predict`.
        """
        return self.sample_posts(stream_posts(source, columns, encoding, with_labels=True), count)

    def stream_post_results(self, posts: Iterable[Post], options: PredictionOptions) -> Iterator[dict[str, Any]]:
        """Like `stream`, for `posts` that are already parsed."""
        return iter_result_rows(self.iter_predictions(posts, options), _get_result_fields(options))

    def evaluate_posts(self, posts: Sequence[Post], label_map: Mapping[str, str] | None = None) -> dict[str, Any]:
        """Like `evaluate`, for `posts` that are already parsed."""
        check_labelled(posts)
        map_label = LabelMap(label_map)
        probabilities = np.concatenate([chunk_scores for _, chunk_scores, _ in self.iter_scored_chunks(posts)])
        probabilities, labels = map_label.merge_classes(probabilities, self.labels)
        y_true, labels = encode_evaluation_labels([map_label(post.label) for post in posts], labels)
        return compute_sentiment_metrics(y_true, probabilities, labels)

    def evaluate_aspect_posts(self, posts: Sequence[Post], label_map: Mapping[str, str] | None) -> dict[str, Any]:
        """Like `evaluate` with `aspects`, for `posts` that are already parsed."""
        predictions = ((posts[index], outputs) for index, outputs in self._iter_aspect_outputs(posts))
        return compute_aspect_metrics(predictions, LabelMap(label_map))

    def sample_posts(self, posts: Iterable[Post], count: int) -> list[dict[str, Any]]:
        """Like `sample`, for `posts` that are already parsed."""
        check_sample_count(count)
        is_random = self.card.get("sample_order") == "random"
        return select_rows_to_label(self.iter_scored_chunks(posts), self.labels, count, is_random)

    def iter_predictions(
        self, posts: Iterable[Post], options: PredictionOptions
    ) -> Iterator[tuple[Post, dict[str, Any]]]:
        """Yields each of `posts` with the result fields of `options`."""
        for chunk, probabilities, errors in self.iter_scored_chunks(posts):
            predictions = decode_predictions(self.labels, probabilities, errors)
            for prediction in predictions:
                if prediction["predicted"] is not None and prediction["probability"] < options.min_probability:
                    prediction["predicted"] = None
            if options.probabilities:
                for prediction, scores in zip(predictions, round_scores(probabilities), strict=True):
                    prediction["probabilities"] = dict(zip(self.labels, scores, strict=True)) if any(scores) else None
            if options.aspects:
                for index, outputs in self._iter_aspect_outputs(chunk):
                    predictions[index]["aspects"] = decode_aspects(chunk[index].text, outputs, options.min_probability)
            if options.explain:
                for index, attributions in self.iter_attributions(chunk):
                    predictions[index]["spans"] = select_top_spans(chunk[index].text, attributions)
            yield from zip(chunk, predictions, strict=True)

    def iter_scored_chunks(self, posts: Iterable[Post]) -> Iterator[tuple[list[Post], np.ndarray, np.ndarray]]:
        """Yields chunks of `posts` with their `(rows, labels)` probabilities and their `(rows,)` error messages.

        A summary of the errors is logged after the last chunk.
        """
        predict_chunk = functools.partial(self._call_on_posts, DEFAULT_SIGNATURE)
        for chunk, outputs in self.predict_in_chunks(posts, predict_chunk, "Scoring"):
            yield chunk, outputs["probabilities"], outputs["error"]

    def iter_attributions(self, posts: Sequence[Post]) -> Iterator[tuple[int, TokenAttributions]]:
        """Yields the index of each of `posts` with its token attributions, in descending order of text length."""
        for index, outputs in self._iter_padded_outputs("explain", posts):
            is_token = outputs["starts"] >= 0
            yield index, TokenAttributions(*(outputs[name][is_token] for name in TokenAttributions._fields))

    def _iter_aspect_outputs(self, posts: Sequence[Post]) -> Iterator[tuple[int, Outputs]]:
        if not self.card.get("aspects"):
            raise InputError(
                "--aspects requires a tagger of opinion targets, which this model lacks. Use the model `general`, or "
                "train with --init-from general or with --aspects FILE."
            )
        return self._iter_padded_outputs("aspects", posts)

    def _iter_padded_outputs(self, signature_name: str, posts: Sequence[Post]) -> Iterator[tuple[int, Outputs]]:
        """Yields each post's index and its row of each output. Batches are of similar length, to bound the padding."""
        pending_indices = sorted(range(len(posts)), key=lambda index: -len(posts[index].text))
        while pending_indices:
            batch_size = max(MAX_PADDED_BATCH_CHARACTERS // (len(posts[pending_indices[0]].text) + 1), 1)
            batch_indices, pending_indices = pending_indices[:batch_size], pending_indices[batch_size:]
            outputs = self._call_on_posts(signature_name, [posts[index] for index in batch_indices])
            for row, index in enumerate(batch_indices):
                yield index, {name: values[row] for name, values in outputs.items()}

    def _call_on_posts(self, signature_name: str, posts: Sequence[Post]) -> Outputs:
        return self.call_signature(signature_name, text=to_string_tensor([post.text for post in posts]))


def _get_result_fields(options: PredictionOptions) -> list[str]:
    return [*CLASSIFIER_RESULT_FIELDS, *options.optional_fields]
