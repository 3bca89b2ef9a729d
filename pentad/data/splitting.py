"""Splits a validation set from the training data, stratified by label and grouped to prevent leakage."""

import collections
import itertools
import random
from collections.abc import Hashable, Sequence

import numpy as np

from pentad.console import log

MAX_GROUP_FRACTION = 0.25
MAX_VALIDATION_ROWS = 10_000
NO_VALIDATION_SET_WARNING = "Too few rows for a validation set: validation scores are measured on the training rows."


def split_train_validation[Example](
    examples: Sequence[Example], labels: Sequence[str], groups: Sequence[Hashable], fraction: float, seed: int
) -> tuple[list[Example], list[Example]]:
    """Splits `examples` as `select_validation_rows` does, into at most about `MAX_VALIDATION_ROWS` validation rows.

    Returns:
        The training examples and the validation examples. If no group can be held out, both are all of `examples`.
    """
    is_validation = select_validation_rows(labels, groups, min(fraction, MAX_VALIDATION_ROWS / len(examples)), seed)
    if not any(is_validation):
        log.warning(NO_VALIDATION_SET_WARNING)
        return list(examples), list(examples)
    is_training = [not selected for selected in is_validation]
    return list(itertools.compress(examples, is_training)), list(itertools.compress(examples, is_validation))


def find_connected_groups(primary_keys: Sequence[Hashable], secondary_keys: Sequence[Hashable]) -> Sequence[Hashable]:
    """Returns a group id per row: its connected component, where rows that share either key are connected.

    If one component exceeds `MAX_GROUP_FRACTION` of the rows, the others would be a biased sample, so `primary_keys`
    is returned instead.
    """
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    row_count = len(primary_keys)
    first_row_by_key: dict[Hashable, int] = {}
    edges = [
        (row_index, first_row_by_key.setdefault((key_type, key), row_index))
        for key_type, keys in enumerate((primary_keys, secondary_keys))
        for row_index, key in enumerate(keys)
    ]
    adjacency = sparse.coo_matrix((np.ones(len(edges)), np.transpose(edges)), (row_count, row_count))
    groups = connected_components(adjacency, directed=False)[1]
    return primary_keys if np.bincount(groups).max() > MAX_GROUP_FRACTION * row_count else groups.tolist()


def select_validation_rows(labels: Sequence[str], groups: Sequence[Hashable], fraction: float, seed: int) -> list[bool]:
    """Greedily selects whole groups, and leaves at least one row of every label for training.

    Args:
        labels: The label of each row.
        groups: The group id of each row.
        fraction: The target fraction of each label's rows.
        seed: The seed of the order in which groups are considered.

    Returns:
        Whether each row is in the validation set. All are false if no group can be held out.
    """
    labels_by_group = collections.defaultdict(list)
    for label, group in zip(labels, groups, strict=True):
        labels_by_group[group].append(label)
    shuffled_groups = list(labels_by_group)
    random.Random(seed).shuffle(shuffled_groups)

    total_counts = collections.Counter(labels)
    selected_counts: collections.Counter[str] = collections.Counter()
    selected_groups = set()
    eligible_groups = []
    for group in shuffled_groups:
        group_counts = collections.Counter(labels_by_group[group])
        if any(selected_counts[label] + count == total_counts[label] for label, count in group_counts.items()):
            continue
        eligible_groups.append(group)
        # The change in the squared distance between the selected counts and the target counts.
        error_change = sum(
            count * (2 * (selected_counts[label] - fraction * total_counts[label]) + count)
            for label, count in group_counts.items()
        )
        if error_change < 0:
            selected_groups.add(group)
            selected_counts += group_counts
    if not selected_groups and eligible_groups:
        selected_groups.add(min(eligible_groups, key=lambda group: len(labels_by_group[group])))
    return [group in selected_groups for group in groups]
