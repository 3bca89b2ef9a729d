"""Extractive summarization with TextRank, which needs no trained model."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from headline.data.examples import Article
from headline.preprocessing.cleaner import Cleaner
from headline.preprocessing.preprocessor import MAX_ARTICLE_CHARACTERS, extract_sentences
from headline.preprocessing.textrank import rank_sentences, select_top_sentences
from pentad.data.chunking import iter_chunks
from pentad.inference.batch_inference import Outputs, call_on_device, predict_chunks
from pentad.inference.predictor import Predictor
from pentad.tables import merge_results
from pentad.tensor_ops import to_string_tensor

SUMMARY_FIELDS = ("salient", "error")


def summarize_articles(articles: Iterable[Article], sentence_count: int) -> Iterator[dict[str, Any]]:
    """Yields the row of each of `articles` with its top `sentence_count` sentences as `salient`, and any `error`."""

    def summarize_chunk(chunk: list[Article]) -> Outputs:
        texts = to_string_tensor([article.text for article in chunk])
        return call_on_device(_get_summarizer(), "", texts, np.int32(min(sentence_count, MAX_ARTICLE_CHARACTERS)))

    chunks = iter_chunks(articles, Predictor.chunk_characters)
    for chunk, outputs in predict_chunks(chunks, summarize_chunk, "Summarizing"):
        summaries = np.split(outputs["sentences"], outputs["row_starts"][1:])
        for article, summary, error in zip(chunk, summaries, outputs["error"], strict=True):
            result: dict[str, Any] = {"salient": [sentence.decode() for sentence in summary]}
            if error:
                result["error"] = error.decode()
            yield merge_results(article.row.cells, result, SUMMARY_FIELDS)


@functools.cache
def _get_summarizer() -> Any:
    cleaner = Cleaner()

    def summarize_texts(texts: tf.Tensor, sentence_count: tf.Tensor) -> dict[str, tf.Tensor]:
        sentences, errors = extract_sentences(cleaner, texts, MAX_ARTICLE_CHARACTERS)
        unit_costs = tf.ones_like(sentences.values, tf.int32)
        is_selected = select_top_sentences(sentences, rank_sentences(sentences), unit_costs, sentence_count)
        summaries = tf.ragged.boolean_mask(sentences, sentences.with_values(is_selected))
        return {"sentences": summaries.values, "row_starts": summaries.row_starts(), "error": errors}

    input_signature = [tf.TensorSpec([None], tf.string), tf.TensorSpec([], tf.int32)]
    return tf.function(summarize_texts, input_signature, autograph=False)
