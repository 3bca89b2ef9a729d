"""Measures how much of the validation and test sets also occurs in the training data."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from pentad.console import log
from pentad.data.dataset_splits import DatasetSplits

OVERLAP_WARNING_THRESHOLD = 0.1


def measure_overlaps(
    splits: DatasetSplits[Any], keys_by_split: Mapping[str, Sequence[Hashable]]
) -> dict[str, dict[str, float]]:
    """Computes the fraction of rows whose key occurs in an earlier split, in the order `train`, `dev`, `test`.

    Args:
        splits: The user's data. Only the overlap of a split that it contains is logged.
        keys_by_split: The deduplication key of each row of `train`, `dev` and optionally `test`.

    Returns:
        `{"rows": fraction}` for `dev` and any `test`.
    """
    seen_keys, overlaps = set(keys_by_split["train"]), {}
    for split in ("dev", "test") if "test" in keys_by_split else ("dev",):
        keys = keys_by_split[split]
        overlaps[split] = {"rows": sum(key in seen_keys for key in keys) / len(keys)}
        seen_keys.update(keys)
        if split in splits.examples:
            log_overlap(split, overlaps[split])
    return overlaps


def log_overlap(split: str, overlap: Mapping[str, float], detail: str = "") -> None:
    """Logs `overlap["rows"]` for `split`, followed by `detail`; as a warning above `OVERLAP_WARNING_THRESHOLD`."""
    message = f"Overlap: of the {split} rows, {overlap['rows']:.0%} are in the training data{detail}."
    if overlap["rows"] > OVERLAP_WARNING_THRESHOLD:
        log.warning(f"{message} Scores on them will be inflated.")
    else:
        log.info(message)
