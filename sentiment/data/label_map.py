"""Renames labels for `evaluate --map-label`."""

from collections.abc import Mapping, Sequence

import numpy as np

from pentad.data.labels import encode_labels, normalize_label
from pentad.errors import InputError
from pentad.tables.schema import format_cell


class LabelMap:
    """Replaces each key of `new_name_by_label` with its value. Keys are compared as labels are, and may be numbers."""

    def __init__(self, new_name_by_label: Mapping[str, str] | None) -> None:
        pairs = [tuple(map(format_cell, pair)) for pair in (new_name_by_label or {}).items()]
        if any("" in pair for pair in pairs):
            raise InputError("--map-label needs a label on each side, such as 1=positive.")
        self._new_name_by_key = {normalize_label(label): new_name for label, new_name in pairs}

    def __call__(self, label: str) -> str:
        return self._new_name_by_key.get(normalize_label(label), label)

    def merge_classes(self, probabilities: np.ndarray, labels: Sequence[str]) -> tuple[np.ndarray, list[str]]:
        """Returns the `(rows, len(labels))` `probabilities` summed by the new name of each label, and those names."""
        class_ids, new_labels = encode_labels(list(map(self, labels)), [])
        return probabilities @ np.eye(len(new_labels))[class_ids], new_labels
