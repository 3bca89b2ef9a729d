"""Splits validation and test sets from a graph's training triples or pairs."""

from collections.abc import Mapping

import numpy as np

from pentad.console import log
from pentad.data.splitting import MAX_VALIDATION_ROWS, NO_VALIDATION_SET_WARNING

HELD_OUT_TRIPLE_FRACTION = 0.05
HELD_OUT_PAIR_FRACTION = 0.1


def add_missing_splits(rows_by_split: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Deduplicates the training set, and holds out a validation set if `rows_by_split` has none.

    If it has only a training set, a test set is held out too. The selection does not depend on the run's seed, so that
    runs are comparable.

    Returns:
        The rows of `train`, `dev` and any `test`, in that order.
    """
    training_rows = np.unique(rows_by_split["train"], axis=0)
    missing_splits = [] if "dev" in rows_by_split else [name for name in ("dev", "test") if name not in rows_by_split]
    held_out_indices = _select_held_out_rows(training_rows, len(missing_splits))
    splits = {**rows_by_split, "train": np.delete(training_rows, held_out_indices, axis=0)}
    for offset, split in enumerate(missing_splits):
        if len(indices := held_out_indices[offset :: len(missing_splits)]):
            splits[split] = training_rows[indices]
    if "dev" not in splits:
        log.warning(NO_VALIDATION_SET_WARNING)
        splits["dev"] = training_rows
    return {split: splits[split] for split in ("train", "dev", "test") if split in splits}


def _select_held_out_rows(rows: np.ndarray, split_count: int) -> np.ndarray:
    """Returns the indices of the `rows` to hold out for `split_count` splits.

    Triples are stratified by relation, and every entity and relation keeps at least one training triple.
    """
    indices = np.random.default_rng(0).permutation(len(rows))
    has_triples = rows.shape[1] == 3
    if has_triples:
        first_entity_uses = np.unique(rows[indices, ::2], return_index=True)[1] // 2
        first_relation_uses = np.unique(rows[indices, 1], return_index=True)[1]
        indices = np.delete(indices, np.concatenate([first_entity_uses, first_relation_uses]))
        indices = indices[np.argsort(rows[indices, 1], kind="stable")]
    fraction = HELD_OUT_TRIPLE_FRACTION if has_triples else HELD_OUT_PAIR_FRACTION
    rows_per_split = min(max(round(len(rows) * fraction), 1), MAX_VALIDATION_ROWS)
    held_out_count = min(split_count * rows_per_split, len(indices) // 2)
    return indices[np.arange(held_out_count) * len(indices) // max(held_out_count, 1)]
