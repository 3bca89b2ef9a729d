"""Label normalization, and the encoding of labels as class ids."""

import collections
import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from pentad.console import format_truncated_list, log
from pentad.errors import InputError
from pentad.tables import Row

_ZERO_DECIMALS = re.compile(r"(?<=\d)\.0+$")


def normalize_label(label: str) -> str:
    """Returns the comparison key of `label`, which ignores letter case, character width and a trailing ".0"."""
    return _ZERO_DECIMALS.sub("", unicodedata.normalize("NFKC", label).casefold())


def find_canonical_labels(labels: Iterable[str], field: str, max_classes: int, source_name: str) -> dict[str, str]:
    """Maps each normalized label to its most frequent spelling, in descending order of class frequency.

    Args:
        labels: The label of each training row.
        field: The name of the label field, for the error message.
        max_classes: The maximum number of classes.
        source_name: The name of the training data, for the error message.

    Raises:
        InputError: If there are fewer than 2 or more than `max_classes` classes.
    """
    spellings: dict[str, str] = {}
    class_counts: collections.Counter[str] = collections.Counter()
    spelling_counts = collections.Counter(labels)
    for label, count in spelling_counts.items():
        class_counts[normalize_label(label)] += count
    for label, _ in spelling_counts.most_common():
        spellings.setdefault(normalize_label(label), label)
    if not 2 <= len(class_counts) <= max_classes:
        raise InputError(
            f"{source_name}: training needs 2 to {max_classes:,} different {field}s, not {len(class_counts)}. "
            f"Check the {field} column, or choose another with --column {field}=NAME."
        )
    return {key: spellings[key] for key, _ in class_counts.most_common()}


def encode_labels(row_labels: Sequence[str], labels: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """Encodes `row_labels` as indices into the class list `labels`.

    Returns:
        The `(len(row_labels),)` int32 class ids, and `labels` extended by the classes that only `row_labels` has.
    """
    all_labels = list(labels)
    ids_by_key = {normalize_label(label): class_id for class_id, label in enumerate(labels)}
    ids_by_spelling = {label: class_id for class_id, label in enumerate(labels)}
    for label in dict.fromkeys(row_labels):
        class_id = ids_by_spelling.setdefault(label, ids_by_key.setdefault(normalize_label(label), len(all_labels)))
        if class_id == len(all_labels):
            all_labels.append(label)
    return np.array([ids_by_spelling[label] for label in row_labels], np.int32), all_labels


def encode_evaluation_labels(row_labels: Sequence[str], labels: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """Returns `encode_labels(row_labels, labels)`, and logs a warning for classes that are not in `labels`."""
    y_true, all_labels = encode_labels(row_labels, labels)
    if unseen_labels := all_labels[len(labels) :]:
        log.warning(f"The model was not trained on {format_truncated_list(unseen_labels)}; those rows count as wrong.")
    return y_true, all_labels


def check_labels_present(labelled_rows: Iterable[tuple[Row, str]], field: str) -> None:
    """Raises `InputError` for the first `(row, label)` pair with an empty label. `field` names the label column."""
    for row, label in labelled_rows:
        if not label:
            raise InputError(f"{row.location}: there is no {field} to score against. Add it, or remove the row.")
