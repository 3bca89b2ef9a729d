"""Generates and evaluates headlines with the signatures of an export module."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from headline.config import MAX_HEADLINE_WORDS, check_generation_options
from headline.data.examples import Article, check_labelled, read_labelled, stream_articles
from headline.metrics import ROUGE_METRICS, compute_rouge
from pentad.data.chunking import iter_chunks
from pentad.inference.batch_inference import Outputs
from pentad.inference.predictor import Predictor, iter_result_rows
from pentad.tables import Source, collect_results
from pentad.tables.reader import check_not_raw_text
from pentad.tensor_ops import to_string_tensor

_EMPTY_RESULT = {"headline": "", "support": "", "review": False}


class HeadlinePredictor(Predictor):
    """A trained headline model, as returned by `headline.fit` and `headline.load`."""

    def predict(
        self,
        source: Source,
        *,
        candidates: int = 1,
        max_words: int | None = None,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> Any:
        """Generates a headline for each article.

        Args:
            source: A path, a list of strings or dicts, or a DataFrame.
            candidates: If above 1, each row also gets `candidates`, a list of up to this many distinct results, best
                first. The maximum is 10.
            max_words: The word limit of a headline. The default and maximum is 20.
            columns: The column name of `text`, if it is not detected automatically.
            encoding: The encoding of the file, or None to detect it.

        Returns:
            Each row with `headline`, `support` and `review`, and with `error` if the headline is empty. The result
            is a DataFrame for a DataFrame, and otherwise a list of dicts.
        """
        rows = self.stream(source, candidates=candidates, max_words=max_words, columns=columns, encoding=encoding)
        return collect_results(source, rows, _get_result_fields(candidates))

    def stream(
        self,
        source: Source,
        *,
        candidates: int = 1,
        max_words: int | None = None,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> Iterator[dict[str, Any]]:
        """Yields the same rows as `predict` with the same arguments, in constant memory."""
        check_generation_options(candidates, max_words)
        check_not_raw_text(source)
        return self.stream_rows(stream_articles(source, columns, encoding), candidates, max_words)

    def evaluate(
        self, source: Source, *, columns: Mapping[str, str] | None = None, encoding: str | None = None
    ) -> dict[str, Any]:
        """Returns the metrics of `evaluate_articles` on `source`. `columns` and `encoding` are as in `predict`."""
        return self.evaluate_articles(read_labelled(source, columns, encoding))

    def stream_rows(
        self, articles: Iterable[Article], candidate_count: int, max_words: int | None
    ) -> Iterator[dict[str, Any]]:
        """Like `generate_headlines`, but yields the input cells of each of `articles` merged with its result."""
        predictions = self.generate_headlines(articles, candidate_count, max_words)
        return iter_result_rows(predictions, _get_result_fields(candidate_count))

    def generate_headlines(
        self, articles: Iterable[Article], candidate_count: int = 1, max_words: int | None = None
    ) -> Iterator[tuple[Article, dict[str, Any]]]:
        """Yields each of `articles` with its result fields. `candidate_count` and `max_words` are as in `predict`."""
        predict_chunk = functools.partial(
            self._call_on_articles,
            "candidates",
            candidates=tf.constant(candidate_count),
            max_words=tf.constant(min(max_words or MAX_HEADLINE_WORDS, MAX_HEADLINE_WORDS)),
        )
        for chunk, outputs in self.predict_in_chunks(articles, predict_chunk, "Generating"):
            columns = (outputs[name] for name in ("error", "headline", "support", "review"))
            for article, error, *candidate_fields in zip(chunk, *columns, strict=True):
                candidates = [
                    {"headline": headline.decode(), "support": support.decode(), "review": bool(review)}
                    for headline, support, review in zip(*candidate_fields, strict=True)
                    if headline
                ]
                result = dict(candidates[0] if candidates else _EMPTY_RESULT)
                if candidate_count > 1:
                    result["candidates"] = candidates
                if error:
                    result["error"] = error.decode()
                yield article, result

    def evaluate_articles(self, articles: Sequence[Article]) -> dict[str, Any]:
        """Scores the generated headlines of `articles` against their titles.

        Returns:
            `count`; the ROUGE scores; `oov_rate`, `unwritable_rate` and `review_rate`, from 0 to 1; the mean length
            in `words`; and the ROUGE F1 scores of the `lead` baseline.
        """
        check_labelled(articles)
        titles = [article.title for article in articles]
        results = [result for _, result in self.generate_headlines(articles)]
        chunk_outputs = [
            self._call_on_articles("measure", chunk, title=to_string_tensor([article.title for article in chunk]))
            for chunk in iter_chunks(articles)
        ]
        statistics = {name: np.concatenate([outputs[name] for outputs in chunk_outputs]) for name in chunk_outputs[0]}
        token_count = max(int(statistics["tokens"].sum()), 1)
        lead_scores = compute_rouge(titles, [lead.decode() for lead in statistics["lead"]])
        return {
            "count": len(articles),
            **compute_rouge(titles, [result["headline"] for result in results]),
            "oov_rate": int(statistics["unknown"].sum()) / token_count,
            "unwritable_rate": int(statistics["unwritable"].sum()) / token_count,
            "review_rate": sum(result["review"] for result in results) / len(results),
            "words": sum(len(result["headline"].split()) for result in results) / len(results),
            "lead": {name: lead_scores[name] for name in ROUGE_METRICS},
        }

    def _call_on_articles(self, signature_name: str, articles: Sequence[Article], **other_inputs: tf.Tensor) -> Outputs:
        texts = to_string_tensor([article.text for article in articles])
        return self.call_signature(signature_name, text=texts, **other_inputs)


def _get_result_fields(candidate_count: int) -> tuple[str, ...]:
    return (*_EMPTY_RESULT, "candidates", "error") if candidate_count > 1 else (*_EMPTY_RESULT, "error")
