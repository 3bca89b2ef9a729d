"""Matches the labels of new training rows to those of the model that is fine-tuned."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from pentad.data.labels import normalize_label
from sentiment.data.polarity import NEUTRAL, get_polarity

_INTEGER_PATTERN = re.compile(r"[+-]?\d+")


class LabelAlignment(NamedTuple):
    """The `labels` of the new model, and a `(base_labels, labels)` `matrix` that is 1 where two are the same class."""

    labels: list[str]
    matrix: np.ndarray

    @property
    def keeps_base_labels(self) -> bool:
        """Whether every class of the base model is a class of the new one."""
        return bool(self.matrix.any(axis=1).all())

    def map_subclasses(self, base_counts: Sequence[int]) -> tuple[list[int], np.ndarray]:
        """Returns the number of subclasses of each new label, and the equivalent of `matrix` for the subclasses.

        A label keeps as many as its match has in `base_counts`, and one without a match gets one.
        """
        base_subclass_count = sum(base_counts)
        base_blocks = np.split(np.eye(base_subclass_count), np.cumsum(base_counts)[:-1], axis=1)
        blocks = [
            base_blocks[column.argmax()] if column.any() else np.zeros((base_subclass_count, 1))
            for column in self.matrix.T
        ]
        return [block.shape[1] for block in blocks], np.hstack(blocks)


def align_labels(base_labels: Sequence[str], new_labels: Sequence[str], affinities: np.ndarray) -> LabelAlignment:
    """Matches labels that are equal or spell the same polarity. Numbers are matched to names by `affinities`.

    If every new label has a match, the other base labels are kept too. Otherwise the model gets only `new_labels`.

    Args:
        base_labels: The classes of the base model.
        new_labels: The classes of the training rows. The new model uses their spelling.
        affinities: The `(base_labels, new_labels)` mean probability of each base class on the rows of each new one.
    """
    base_keys, new_keys = (
        [get_polarity(label) or normalize_label(label) for label in labels] for labels in (base_labels, new_labels)
    )
    matrix = np.array(base_keys)[:, None] == np.array(new_keys)
    matrix &= (matrix.cumsum(axis=0) == 1) & (matrix.cumsum(axis=1) == 1)  # Two labels may spell one polarity.
    if not matrix.any() and _are_polarities_and_numbers(base_labels, new_labels):
        is_neutral = np.array(base_keys)[:, None] == NEUTRAL
        is_excluded = is_neutral & (len(new_labels) < len(base_labels))
        matrix[linear_sum_assignment(np.where(is_excluded, -1, affinities), maximize=True)] = True
    kept_ids = np.flatnonzero(~matrix.any(axis=1)).tolist() if matrix.any(axis=0).all() else []
    matrix = np.column_stack([matrix, np.eye(len(base_labels))[:, kept_ids]]).astype(np.float32)
    return LabelAlignment([*new_labels, *(base_labels[class_id] for class_id in kept_ids)], matrix)


def _are_polarities_and_numbers(base_labels: Sequence[str], new_labels: Sequence[str]) -> bool:
    """Returns whether there are at most three labels on each side, and each is a polarity or an integer."""
    return all(
        len(labels) <= 3
        and all(get_polarity(label) or _INTEGER_PATTERN.fullmatch(normalize_label(label)) for label in labels)
        for labels in (base_labels, new_labels)
    )
