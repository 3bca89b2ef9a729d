"""Detects directed labels, for which the document model must learn which person of a row is the head."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from re_bgru_2att.data.examples import Example
from re_bgru_2att.inference.predictor import RelationPredictor

GRU_PROBE_ROWS, BERT_PROBE_ROWS = 1000, 400
MIN_PREDICTIONS_PER_LABEL = 5


def probe_label_directions(predictor: RelationPredictor, examples: Sequence[Example], probe_rows: int) -> list[str]:
    """Returns the labels most of whose predictions change if head and tail are swapped.

    Args:
        predictor: The trained model.
        examples: Its training set.
        probe_rows: The approximate number of evenly spaced examples to use.
    """
    originals = examples[:: max(len(examples) // probe_rows, 1)]
    swapped = [_swap_entities(example) for example in originals]
    outputs = predictor.compute_outputs([*originals, *swapped], np.arange(2 * len(originals)), ["probabilities"])
    original_classes, swapped_classes = np.split(outputs["probabilities"].argmax(axis=1), 2)
    label_count = len(predictor.labels)
    predicted_counts = np.bincount(original_classes, minlength=label_count)
    unchanged_counts = np.bincount(original_classes[original_classes == swapped_classes], minlength=label_count)
    directed_mask = (predicted_counts >= MIN_PREDICTIONS_PER_LABEL) & (2 * unchanged_counts < predicted_counts)
    return [
        label
        for label, is_directed in zip(predictor.labels, directed_mask, strict=True)
        if is_directed and label != predictor.card["no_relation"]
    ]


def _swap_entities(example: Example) -> Example:
    return dataclasses.replace(
        example, head=example.tail, tail=example.head, head_start=example.tail_start, tail_start=example.head_start
    )
