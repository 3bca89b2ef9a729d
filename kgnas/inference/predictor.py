"""Prediction and evaluation through the signatures of an export module."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from kgnas.config import check_answer_count
from kgnas.constants import DEFAULT_ANSWER_COUNT
from kgnas.data.triples import (
    ALIGNMENT_QUERY_FIELDS,
    ALIGNMENT_QUERY_SCHEMA,
    LINK_QUERY_SCHEMA,
    PAIR_FIELDS,
    TRIPLE_FIELDS,
    GraphReader,
    get_field_values,
)
from kgnas.metrics import compute_ranking_metrics
from pentad.inference.batch_inference import Outputs, RowErrorCounter, predict_chunks
from pentad.inference.classifier_outputs import round_scores
from pentad.inference.predictor import Predictor
from pentad.tables import Row, Source, collect_results, merge_results
from pentad.tables.reader import check_not_raw_text
from pentad.tensor_ops import to_string_tensor

MAX_ANSWERS_PER_CHUNK = 100_000
UNKNOWN_NAME_ERROR = b"a name is not in the model"


class GraphPredictor(Predictor):
    """A trained model, as returned by `kgnas.fit`, `kgnas.search` and `kgnas.load`.

    Attributes:
        card: The model's `kind` ("links" or "alignment"), architecture, formula, training data and scores.
        is_alignment: Whether it is an alignment model.
        chunk_rows: The maximum number of queries in one call of the model.
    """

    chunk_rows = 512

    def __init__(self, module: Any, card: Mapping[str, Any], device: str) -> None:
        super().__init__(module, card, device)
        self.is_alignment = card["kind"] == "alignment"
        self._result_fields = ("answers", "match", "error") if self.is_alignment else ("answers", "error")
        self._example_fields = PAIR_FIELDS if self.is_alignment else TRIPLE_FIELDS

    def predict(
        self,
        source: Source,
        *,
        top: int = DEFAULT_ANSWER_COUNT,
        known: bool = False,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> Any:
        """Answers each query in `source`.

        Args:
            source: A path, dicts, tuples, entity names or a DataFrame. A link prediction query has `head`, `relation`
                and `tail`, with one end empty. An alignment query has `entity` and optionally `graph`.
            top: The maximum number of answers per query.
            known: Whether to include answers that form a triple of the run's data.
            columns: The column name of each field that is not detected automatically.
            encoding: The encoding of a file, or None to detect it.

        Returns:
            Each row with its `answers` by descending score, its `error` if it has one, and in alignment its `match`:
            a DataFrame for a DataFrame, else a list of dicts.
        """
        results = self.stream(source, top=top, known=known, columns=columns, encoding=encoding)
        return collect_results(source, results, self._result_fields)

    def stream(
        self,
        source: Source,
        *,
        top: int = DEFAULT_ANSWER_COUNT,
        known: bool = False,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> Iterator[dict[str, Any]]:
        """Yields the same rows as `predict`, which takes the same arguments, in constant memory."""
        check_answer_count(top)
        check_not_raw_text(source)
        return self.answer_queries(self.read_queries(source, columns, encoding), top, known)

    def evaluate(
        self, source: Source, *, columns: Mapping[str, str] | None = None, encoding: str | None = None
    ) -> dict[str, Any]:
        """Returns MRR, Hits@1 and Hits@10 on the triples or pairs in `source`. An unknown name counts as a miss.

        `columns` and `encoding` are as for `predict`.
        """
        reader = GraphReader(columns, encoding)
        rows = list(reader.read_pairs(source) if self.is_alignment else reader.read_triples(source))
        outputs = self._rank_examples([get_field_values(row, self._example_fields) for row in rows])
        has_unknown_name = outputs["rank" if self.is_alignment else "tail_rank"] == 0
        RowErrorCounter().add_rows(rows, np.where(has_unknown_name, UNKNOWN_NAME_ERROR, b"")).log_summary()
        return self._summarize_ranks(outputs)

    def evaluate_examples(self, examples: Sequence[Sequence[str]]) -> dict[str, Any]:
        """Returns the metrics of `evaluate` for `examples`, which are triples or pairs of names."""
        return self._summarize_ranks(self._rank_examples(examples))

    def read_queries(self, source: Source, columns: Mapping[str, str] | None, encoding: str | None) -> Iterator[Row]:
        """Yields the queries in `source`. The arguments are those of `predict`."""
        schema = ALIGNMENT_QUERY_SCHEMA if self.is_alignment else LINK_QUERY_SCHEMA
        return GraphReader(columns, encoding).read_rows(source, schema)

    def answer_queries(
        self, queries: Iterable[Row], answer_count: int, include_known: bool
    ) -> Iterator[dict[str, Any]]:
        """Yields the result row of each of `queries`. `answer_count` and `include_known` are `top` and `known`."""
        fields = ALIGNMENT_QUERY_FIELDS if self.is_alignment else TRIPLE_FIELDS
        scalar_inputs = {"top": tf.constant(answer_count)}
        if not self.is_alignment:
            scalar_inputs["known"] = tf.constant(include_known)

        def predict_chunk(chunk: Sequence[Row]) -> Outputs:
            string_inputs = _build_string_inputs(fields, [get_field_values(row, fields) for row in chunk])
            return self.call_signature("answers", **string_inputs, **scalar_inputs)

        chunks = itertools.batched(queries, min(self.chunk_rows, MAX_ANSWERS_PER_CHUNK // answer_count), strict=False)
        for chunk, outputs in predict_chunks(chunks, predict_chunk, "Predicting"):
            for row, result in zip(chunk, self._decode_results(outputs), strict=True):
                yield merge_results(row.cells, result, self._result_fields)

    def _decode_results(self, outputs: Outputs) -> list[dict[str, Any]]:
        results: list[dict[str, Any]] = [{"answers": answers} for answers in _decode_answers(outputs)]
        if self.is_alignment:
            for result, match_name in zip(results, outputs["match"].tolist(), strict=True):
                result["match"] = match_name.decode() or None
        for index in np.flatnonzero(outputs["error"]).tolist():
            results[index]["error"] = outputs["error"][index].decode(errors="replace")
        return results

    def _rank_examples(self, examples: Sequence[Sequence[str]]) -> Outputs:
        return self.call_signature("ranks", **_build_string_inputs(self._example_fields, examples))

    def _summarize_ranks(self, outputs: Outputs) -> dict[str, Any]:
        """Returns the metrics for the `outputs` of the `ranks` signature, in which rank 0 marks an unknown name."""

        def compute_metrics(*output_names: str) -> dict[str, float]:
            ranks = np.concatenate([outputs[name] for name in output_names])
            return compute_ranking_metrics(np.where(ranks == 0, np.inf, ranks))

        if not self.is_alignment:
            return {"count": len(outputs["tail_rank"]), **compute_metrics("tail_rank", "head_rank")}
        return {
            "count": len(outputs["rank"]),
            **compute_metrics("rank"),
            **{f"paper_{name}": value for name, value in compute_metrics("paper_rank").items()},
            "match_rate": float(outputs["matched"].mean()),
            "match_precision": int(outputs["right"].sum()) / max(int(outputs["matched"].sum()), 1),
        }


def _build_string_inputs(fields: Sequence[str], rows: Sequence[Sequence[str]]) -> dict[str, tf.Tensor]:
    """Returns each column of `rows` as a string tensor, keyed by `fields`."""
    return dict(zip(fields, map(to_string_tensor, zip(*rows, strict=True)), strict=True))


def _decode_answers(outputs: Outputs) -> Iterator[list[dict[str, Any]]]:
    """Yields the answers of each row, without the padding."""
    is_answer = outputs["answers"].astype(bool)
    entities = map(bytes.decode, outputs["answers"][is_answer].tolist())
    scores, known_flags = round_scores(outputs["scores"][is_answer]), outputs["known"][is_answer].tolist()
    answers = [
        {"entity": entity, "score": score, "known": is_known}
        for entity, score, is_known in zip(entities, scores, known_flags, strict=True)
    ]
    return (answers[start:stop] for start, stop in itertools.pairwise([0, *is_answer.sum(axis=1).cumsum().tolist()]))
