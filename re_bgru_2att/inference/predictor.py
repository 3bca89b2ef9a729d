"""Prediction, evaluation and extraction with a trained relation model."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from pentad.atomic_files import PathLike
from pentad.console import track_progress
from pentad.data.labels import encode_evaluation_labels
from pentad.errors import InputError
from pentad.inference.batch_inference import Outputs, RowErrorCounter
from pentad.inference.classifier_outputs import CLASSIFIER_RESULT_FIELDS, decode_predictions, round_scores
from pentad.inference.predictor import Predictor, iter_result_rows
from pentad.tables import Source, collect_results, is_dataframe
from pentad.tables.reader import check_not_raw_text
from re_bgru_2att.data.examples import Example, read_labelled_examples, stream_examples
from re_bgru_2att.data.labels import check_examples_labelled
from re_bgru_2att.extraction.alias_table import AliasTable, PeopleSource
from re_bgru_2att.extraction.documents import DocumentChunk, stream_document_chunks
from re_bgru_2att.extraction.extractor import TripleExtractor
from re_bgru_2att.extraction.metrics import Annotation, compute_document_metrics
from re_bgru_2att.extraction.triple_filter import TripleFilter
from re_bgru_2att.metrics import compute_bag_targets, compute_relation_metrics
from re_bgru_2att.ner.conll import TaggedSentence, read_tagged_sentences
from re_bgru_2att.ner.loading import check_has_tagger
from re_bgru_2att.ner.metrics import compute_ner_metrics, predict_spans
from re_bgru_2att.preprocessing.bags import assign_bag_ids, split_into_chunks
from re_bgru_2att.preprocessing.batching import to_input_tensors

# A pretrained encoder reads this many characters in seconds, so the progress bar keeps moving.
ENCODER_BATCH_CHARACTERS = 10_000


class RelationPredictor(Predictor):
    """A trained model, as returned by `re_bgru_2att.fit` and `re_bgru_2att.load`.

    In every method, `source` is a path, dicts or a DataFrame; `columns` gives the column name of each field that is not
    detected automatically; and `encoding` is the encoding of a file, or None to detect it.

    Attributes:
        labels: The relations that the model can predict.
        card: The model's task, labels, training data and scores.
    """

    # Relation texts are short, so half the default fills the batches and uses less memory.
    chunk_characters = Predictor.chunk_characters // 2

    def __init__(self, module: Any, card: Mapping[str, Any], device: str) -> None:
        super().__init__(module, card, device)
        self.labels: list[str] = card["labels"]
        self._no_relation_id = self.labels.index(card["no_relation"]) if card["no_relation"] else None

    def predict(
        self,
        source: Source,
        *,
        bags: bool = False,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> Any:
        """Returns each row of `source` with `predicted` and `probability`, or with `error` if it cannot be scored.

        With `bags`, returns one result per (head, tail), whose `sentences` are its rows, each with a `weight`.
        The result is a DataFrame if `source` is one, and otherwise a list of dicts.
        """
        if bags:
            return _match_source_type(source, self.predict_bags(list(stream_examples(source, columns, encoding))))
        results = self.stream(source, columns=columns, encoding=encoding)
        return collect_results(source, results, CLASSIFIER_RESULT_FIELDS)

    def stream(
        self, source: Source, *, columns: Mapping[str, str] | None = None, encoding: str | None = None
    ) -> Iterator[dict[str, Any]]:
        """Yields the same rows as `predict` for `source`, in constant memory."""
        return self.predict_examples(stream_examples(source, columns, encoding))

    def evaluate(
        self,
        source: Source,
        *,
        bags: bool = False,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> dict[str, Any]:
        """Returns metrics on the labelled rows of `source` or, with `bags`, on their pairs. Rates are in [0, 1].

        If `source` has labelled documents instead, returns the metrics of `extract` on each document alone.
        """
        return self.evaluate_labelled(read_labelled_examples(source, columns, encoding), bags)

    def evaluate_labelled(self, examples: Sequence[Example], bags: bool) -> dict[str, Any]:
        """Returns the result of `evaluate` with `bags` for `examples`, which must be all rows or all documents."""
        if not (documents := [example.document for example in examples if example.document]):
            row_metrics, bag_metrics = self.evaluate_examples(examples)
            return bag_metrics if bags else row_metrics
        if row := next((example.row for example in examples if not example.document), None):
            raise InputError(
                f"{row.location} has no list of triples, but other rows do. Pass only documents or only pair rows."
            )
        check_has_tagger(self.card)
        annotations = self.annotate_texts([document.text for document in documents])
        return compute_document_metrics(documents, annotations, self._default_min_probability)

    def extract(
        self,
        source: Source,
        *,
        people: PeopleSource | None = None,
        only_listed: bool = False,
        min_probability: float | None = None,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> Any:
        """Returns one triple, with its `evidence`, for each pair of related people in raw text.

        Args:
            source: A path, a list of texts or dicts, or a DataFrame, for which the result is a DataFrame.
            people: Known people: a file, a list of names, or a dict from each name to its aliases.
            only_listed: Whether to return only the triples whose head and tail are both in `people`.
            min_probability: The lowest probability of a triple. The default was chosen on validation documents.
            columns: The column name of each field that is not detected automatically.
            encoding: The encoding of the files, or None to detect it.
        """
        check_not_raw_text(source)
        triple_filter = TripleFilter(
            None if people is None else AliasTable(people, encoding), only_listed, min_probability
        )
        triples = self.extract_triples(stream_document_chunks(source, columns, encoding), triple_filter)
        return _match_source_type(source, list(triples))

    def extract_triples(self, chunks: Iterable[DocumentChunk], triple_filter: TripleFilter) -> Iterator[dict[str, Any]]:
        """Yields the triples in `chunks` that pass `triple_filter`."""
        check_has_tagger(self.card)
        triples = self._create_extractor().extract_triples(chunks, triple_filter.alias_table)
        return triple_filter.select_triples(triples, self._default_min_probability)

    def annotate_texts(self, texts: Sequence[str]) -> list[Annotation]:
        """Returns the people and the triples of any probability in each of `texts` alone."""
        return self._create_extractor().annotate_texts(texts)

    def find_names(self, texts: Sequence[str]) -> list[list[tuple[str, int]]]:
        """Returns the `(name, character offset)` pairs in each of `texts`."""
        if isinstance(texts, str):
            raise InputError("texts must be a list of strings. To pass one text, put it in a list.")
        spans_by_text = predict_spans([TaggedSentence(text, ()) for text in texts], self._bind_tagger_function())
        return [
            [(text[start:end], start) for start, end in spans] for text, spans in zip(texts, spans_by_text, strict=True)
        ]

    def evaluate_names(self, path: PathLike, *, encoding: str | None = None) -> dict[str, float]:
        """Returns the name tagger's metrics on the BIO or BMES file `path`."""
        return compute_ner_metrics(read_tagged_sentences(path, encoding), self._bind_tagger_function())

    def predict_examples(self, examples: Iterable[Example]) -> Iterator[dict[str, Any]]:
        """Yields the result row of each of `examples`, in constant memory."""

        def predict_chunk(chunk: list[Example]) -> Outputs:
            return self._score_chunk(chunk, np.arange(len(chunk)))

        for chunk, outputs in self.predict_in_chunks(examples, predict_chunk, "Scoring"):
            predictions = decode_predictions(self.labels, outputs["probabilities"], outputs["error"])
            yield from iter_result_rows(zip(chunk, predictions, strict=True), CLASSIFIER_RESULT_FIELDS)

    def predict_bags(self, examples: Sequence[Example], nested: bool = True) -> list[dict[str, Any]]:
        """Predicts one relation for each (head, tail) in `examples`.

        Returns:
            If `nested`, one result per pair, with its rows in `sentences`. Otherwise one result per row, with its
            pair's prediction. Each row has its sentence attention `weight`.
        """
        if not examples:
            return []
        bag_ids = assign_bag_ids(example.pair for example in examples)
        outputs = self.compute_outputs(examples, bag_ids, ["bag_probabilities", "weight"])
        errors = outputs["error"]
        RowErrorCounter().add_rows(examples, errors).log_summary()
        first_rows = np.unique(bag_ids, return_index=True)[1]
        bag_probabilities = _reduce_to_bags(outputs["bag_probabilities"], bag_ids)
        predictions = decode_predictions(self.labels, bag_probabilities, errors[first_rows])
        row_results = [
            {**({} if nested else predictions[bag_id]), "weight": weight} | ({"error": error.decode()} if error else {})
            for bag_id, weight, error in zip(bag_ids.tolist(), round_scores(outputs["weight"]), errors, strict=True)
        ]
        rows = iter_result_rows(zip(examples, row_results, strict=True), (*CLASSIFIER_RESULT_FIELDS, "weight"))
        if not nested:
            return list(rows)
        bag_results = [
            {"head": examples[index].head, "tail": examples[index].tail, **prediction, "sentences": []}
            for index, prediction in zip(first_rows, predictions, strict=True)
        ]
        for bag_id, row in zip(bag_ids.tolist(), rows, strict=True):
            bag_results[bag_id]["sentences"].append(row)
        return bag_results

    def evaluate_examples(self, examples: Sequence[Example]) -> tuple[dict[str, Any], dict[str, Any]]:
        """Returns the row-level and the bag-level metrics on the labelled `examples`."""
        check_examples_labelled(examples)
        y_true, labels = encode_evaluation_labels([example.relation for example in examples], self.labels)
        bag_ids = assign_bag_ids(example.pair for example in examples)
        outputs = self.compute_outputs(examples, bag_ids, ["probabilities", "bag_probabilities"])
        RowErrorCounter().add_rows(examples, outputs["error"]).log_summary()
        bag_targets = compute_bag_targets(y_true, bag_ids, self._no_relation_id)
        bag_probabilities = _reduce_to_bags(outputs["bag_probabilities"], bag_ids)
        return (
            compute_relation_metrics(y_true, outputs["probabilities"], labels, self._no_relation_id),
            compute_relation_metrics(bag_targets, bag_probabilities, labels, self._no_relation_id),
        )

    def predict_with_attention(self, examples: Sequence[Example]) -> list[dict[str, Any]]:
        """Returns the prediction for each of `examples`, with `attention`: each token's weight by character offset."""
        outputs = self.compute_outputs(examples, np.arange(len(examples)), ["probabilities", "attention", "offsets"])
        predictions = decode_predictions(self.labels, outputs["probabilities"], outputs["error"])
        return [
            {**prediction, "attention": dict(zip(offsets[offsets >= 0].tolist(), weights.tolist(), strict=False))}
            for prediction, offsets, weights in zip(predictions, outputs["offsets"], outputs["attention"], strict=True)
        ]

    def compute_outputs(self, examples: Sequence[Example], bag_ids: np.ndarray, output_names: Sequence[str]) -> Outputs:
        """Runs the module's `score` function in chunks that contain whole bags.

        Args:
            examples: The rows.
            bag_ids: Their `(rows,)` bag indices.
            output_names: The outputs to return in addition to `error`.

        Returns:
            `(rows, ...)` arrays in the order of `examples`.
        """
        chunks = split_into_chunks(examples, bag_ids)
        arrays_by_name: dict[str, list[np.ndarray]] = {name: [] for name in (*output_names, "error")}
        for indices in track_progress(chunks, "Scoring") if len(chunks) > 1 else chunks:
            outputs = self._score_chunk([examples[index] for index in indices], bag_ids[indices])
            for name, arrays in arrays_by_name.items():
                arrays.append(outputs[name])
        inverse_order = np.argsort(np.concatenate(chunks))
        return {name: np.concatenate(arrays)[inverse_order] for name, arrays in arrays_by_name.items()}

    @property
    def _default_min_probability(self) -> float:
        """A model from before version 0.11 has no threshold, and applies its own to each sentence."""
        return self.card.get("extraction", {}).get("min_probability", 0.0)

    def _create_extractor(self) -> TripleExtractor:
        has_encoder = "encoder" in self.card.get("extraction", {})
        return TripleExtractor(
            self._module, self._device, ENCODER_BATCH_CHARACTERS if has_encoder else self.chunk_characters
        )

    def _score_chunk(self, examples: Sequence[Example], bag_ids: np.ndarray) -> Outputs:
        return self.call_function(self._module.score, *to_input_tensors(examples), tf.constant(bag_ids, tf.int32))

    def _bind_tagger_function(self) -> Callable[[tf.Tensor], Outputs]:
        check_has_tagger(self.card)
        return functools.partial(self.call_function, self._module.extraction.names)


def _match_source_type(source: Source, results: list[dict[str, Any]]) -> Any:
    if not is_dataframe(source):
        return results
    import pandas

    return pandas.DataFrame(results)


def _reduce_to_bags(probabilities: np.ndarray, bag_ids: np.ndarray) -> np.ndarray:
    """Returns `(bags, classes)` probabilities. Each scored row has those of its bag, and every other row is zero."""
    bag_probabilities = np.zeros((bag_ids.max() + 1, probabilities.shape[1]), probabilities.dtype)
    is_scored = probabilities.any(axis=1)
    bag_probabilities[bag_ids[is_scored]] = probabilities[is_scored]
    return bag_probabilities
