"""Validation and encoding of relation labels, one of which may be the no-relation class."""

from collections.abc import Sequence

import numpy as np

from pentad.data.labels import check_labels_present, encode_labels, find_canonical_labels, normalize_label
from pentad.errors import InputError
from re_bgru_2att.data.examples import Example

NO_RELATION_LABELS = ("unknown", "na", "n/a", "no_relation", "none", "无关系", "无", "未知", "other", "其他", "其它")
MAX_LABELS = 1000


def check_examples_labelled(examples: Sequence[Example]) -> None:
    """Raises `InputError` for the first of `examples` that is a row with no relation."""
    check_labels_present(((example.row, example.relation) for example in examples if not example.document), "relation")


def select_labels(examples: Sequence[Example], no_relation: str | None) -> tuple[list[str], str | None]:
    """Determines the classes of a training set.

    Args:
        examples: The training examples.
        no_relation: The no-relation label, "" if there is none, or None to detect one of `NO_RELATION_LABELS`.

    Returns:
        The labels in descending order of frequency, and the no-relation label or None.
    """
    relations = (example.relation for example in examples)
    canonical_labels = find_canonical_labels(relations, "relation", MAX_LABELS, examples[0].row.source_name)
    labels = list(canonical_labels.values())
    if no_relation and normalize_label(no_relation) not in canonical_labels:
        raise InputError(f"no_relation={no_relation!r} is not a label. Choose one of: {', '.join(labels)}.")
    candidates = NO_RELATION_LABELS if no_relation is None else [normalize_label(no_relation)]
    return labels, next((canonical_labels[key] for key in candidates if key in canonical_labels), None)


def encode_relations(examples: Sequence[Example], labels: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """Returns the `(len(examples),)` class ids of `examples`, and `labels` followed by any unknown relations."""
    return encode_labels([example.relation for example in examples], labels)
