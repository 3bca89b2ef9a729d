"""Publishes a model as the next numbered version, optionally only if it scores higher than the live version."""

import dataclasses
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pentad.artifacts.loading import find_saved_model, list_versions
from pentad.artifacts.metadata import SAVED_MODEL_FILE, read_metadata
from pentad.atomic_files import PathLike, atomic_path, remove_staging_directories
from pentad.console import format_truncated_list, log
from pentad.errors import InputError, NotBetterError
from pentad.tables import Source
from pentad.tables.reader import get_source_name


@dataclasses.dataclass(frozen=True)
class PromotionCriteria:
    """How a candidate model is compared with the live version.

    Attributes:
        load_predictor: Loads the predictor of a SavedModel directory.
        metric_name: The key to compare in the result of the predictor's `evaluate`; higher is better.
        test_source: The labelled rows on which both models are evaluated.
        allow_changes: Whether the labels and signatures may differ from those of the live version.
        columns: Column overrides for `test_source`.
        encoding: The encoding of `test_source`, or None to detect it.
    """

    load_predictor: Callable[[Path], Any]
    metric_name: str
    test_source: Source
    allow_changes: bool
    columns: Mapping[str, str] | None
    encoding: str | None

    def compute_score(self, predictor: Any) -> float:
        """Returns the metric of `predictor` on `test_source`."""
        return predictor.evaluate(self.test_source, columns=self.columns, encoding=self.encoding)[self.metric_name]


def publish_model(
    run: PathLike,
    task: str,
    model_directory: PathLike,
    criteria: PromotionCriteria | None = None,
    write_version: Callable[[Path], object] | None = None,
) -> Path:
    """Atomically adds a version to `model_directory`, so that a polling server never sees a partial one.

    Args:
        run: A run directory or an export.
        task: The expected task name.
        model_directory: The directory of numbered versions.
        criteria: The comparison that the model must win, or None to publish unconditionally.
        write_version: Writes the version to the given path. By default the run's SavedModel is copied.

    Returns:
        The directory of the new version.

    Raises:
        NotBetterError: If the model does not score higher than the live version.
    """
    import filelock

    saved_model_path, model_directory = find_saved_model(run, task)[0], Path(model_directory)
    if model_directory.resolve().is_relative_to(saved_model_path.resolve()):
        raise InputError(f"--to {model_directory} is inside the model itself. Choose another directory.")
    if model_directory.is_file() or (model_directory / SAVED_MODEL_FILE).exists():
        raise InputError(f"--to {model_directory} must be a model directory with no version, such as models/relation.")
    if criteria:
        criteria = _make_rereadable(criteria)
    model_directory.mkdir(parents=True, exist_ok=True)
    # The lock covers the comparison too, so that the live version cannot change before the new one is written.
    with filelock.FileLock(model_directory / ".lock"):
        remove_staging_directories(model_directory)
        versions = list_versions(model_directory)
        if criteria:
            newest_first = [versions[number] for number in sorted(versions, reverse=True)]
            _check_promotion(saved_model_path, task, newest_first, criteria)
        version_path = model_directory / str(max(versions, default=0) + 1)
        with atomic_path(version_path) as temporary_path:
            if write_version:
                write_version(temporary_path)
            else:
                shutil.copytree(saved_model_path, temporary_path)
    return version_path


def _make_rereadable(criteria: PromotionCriteria) -> PromotionCriteria:
    """The test rows are read once per model, so this materializes an iterator and rejects a pipe."""
    source = criteria.test_source
    if isinstance(source, str | os.PathLike) and (source == "-" or Path(source).is_fifo()):
        raise InputError("--if-better reads its rows twice, so it cannot read a pipe. Pass a file.")
    return dataclasses.replace(criteria, test_source=list(source)) if isinstance(source, Iterator) else criteria


def _check_promotion(candidate_path: Path, task: str, versions: list[Path], criteria: PromotionCriteria) -> None:
    candidate = criteria.load_predictor(candidate_path)
    live_path, live_predictor = _load_live_version(versions, task, criteria)
    if live_path and not criteria.allow_changes:
        changes = list(_describe_contract_changes(live_path, live_predictor.card, candidate_path, candidate.card))
        if changes:
            raise InputError(
                f"Not published: clients of {live_path} could break. {' '.join(changes)} "
                "To publish regardless, add --allow-changes."
            )
    score = criteria.compute_score(candidate)
    summary = f"{criteria.metric_name} on {get_source_name(criteria.test_source)} is {score:.4f}"
    if live_path is None:
        log.info(f"{summary}. There is no live version to compare with.")
    elif score > (live_score := criteria.compute_score(live_predictor)):
        log.info(f"{summary}, which exceeds {live_score:.4f} for {live_path}.")
    else:
        raise NotBetterError(f"Not published: {summary}, which does not exceed {live_score:.4f} for {live_path}.")


def _load_live_version(versions: list[Path], task: str, criteria: PromotionCriteria) -> tuple[Path | None, Any]:
    """Returns the path and predictor of the first of `versions` that loads, since a server skips corrupt ones."""
    for version_path in versions:
        try:
            stored_task = read_metadata(version_path)["task"]
            if stored_task == task:
                return version_path, criteria.load_predictor(version_path)
        except InputError as error:
            log.warning(f"Skipping {version_path}: {error}")
        else:
            raise InputError(
                f"{version_path} contains a {stored_task} model, which cannot be compared. Choose another --to."
            )
    if versions:
        raise InputError(f"No version in {versions[0].parent} can be loaded to compare. Export without --if-better.")
    return None, None


def _describe_contract_changes(
    live_path: Path, live_metadata: Mapping[str, Any], candidate_path: Path, candidate_metadata: Mapping[str, Any]
) -> Iterator[str]:
    from pentad.artifacts.signatures import read_signatures

    old_labels, new_labels = live_metadata["labels"], candidate_metadata["labels"]
    if old_labels != new_labels:
        is_reordered = set(old_labels) == set(new_labels)
        change = "Their order, which is that of `probabilities`, has changed" if is_reordered else "They have changed"
        old_list, new_list = format_truncated_list(old_labels, 20), format_truncated_list(new_labels, 20)
        yield f"The labels were {old_list}. {change}: {new_list}."
    old_signatures, new_signatures = read_signatures(live_path), read_signatures(candidate_path)
    names = sorted(old_signatures | new_signatures)
    if changed_names := [name for name in names if old_signatures.get(name) != new_signatures.get(name)]:
        yield f"These signatures were added, removed or changed: {', '.join(changed_names)}."
