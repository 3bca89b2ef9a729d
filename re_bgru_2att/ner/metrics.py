"""Span-level NER metrics. A predicted span is correct only if both of its boundaries match."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from pentad.data.chunking import iter_chunks
from pentad.metrics.classification import compute_match_rates
from pentad.tensor_ops import to_string_tensor
from re_bgru_2att.ner.conll import Span, TaggedSentence

# `NameTagger.find_names`, traced or loaded from a SavedModel.
type NameFinder = Callable[[tf.Tensor], Mapping[str, Any]]


def predict_spans(sentences: Sequence[TaggedSentence], find_names: NameFinder) -> list[list[Span]]:
    """Returns the spans that `find_names` predicts in each of `sentences`."""
    spans_by_sentence: list[list[Span]] = [[] for _ in sentences]
    for sentence_index, start, end in _iter_predicted_spans(sentences, find_names):
        spans_by_sentence[sentence_index].append((start, end))
    return spans_by_sentence


def compute_ner_metrics(sentences: Sequence[TaggedSentence], find_names: NameFinder) -> dict[str, float]:
    """Returns the `precision`, `recall` and `f1` of `find_names` on `sentences`, and the gold span count as `names`."""
    predicted_spans = set(_iter_predicted_spans(sentences, find_names))
    gold_spans = {(index, *span) for index, sentence in enumerate(sentences) for span in sentence.spans}
    rates = compute_match_rates(len(predicted_spans & gold_spans), len(predicted_spans), len(gold_spans))
    return {**rates, "names": len(gold_spans)}


def _iter_predicted_spans(
    sentences: Sequence[TaggedSentence], find_names: NameFinder
) -> Iterator[tuple[int, int, int]]:
    """Yields the sentence index, the start and the end of each predicted name."""
    chunk_offset = 0
    for chunk in iter_chunks(sentences):
        outputs = find_names(to_string_tensor([sentence.text for sentence in chunk]))
        rows, starts, ends = (np.asarray(outputs[key]) for key in ("row", "start", "end"))
        yield from zip((rows + chunk_offset).tolist(), starts.tolist(), ends.tolist(), strict=True)
        chunk_offset += len(chunk)
