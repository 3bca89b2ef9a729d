"""Trains a method on gold words, cross-validates it and writes a run directory."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from newword.config import TASK_NAME, NewWordConfig
from newword.counting.candidates import Candidates
from newword.data.loading import Split
from newword.features.corpus_statistics import CorpusStatistics, analyze_corpus
from newword.inference.predictor import MODEL_FILE, NewWordPredictor
from newword.inference.report import REPORT_TITLE
from newword.metrics import LabelledCandidates
from newword.modeling.methods import DiscoveryMethod, create_untrained_method
from newword.training.report import build_report_sections
from pentad.artifacts.integrity import compute_fingerprint
from pentad.artifacts.run_directory import RunDirectory
from pentad.artifacts.run_locking import lock_run_directory
from pentad.atomic_files import write_json
from pentad.console import log
from pentad.errors import InputError
from pentad.reporting.html_report import write_report
from pentad.runtime.time_budget import TimeBudget

FOLD_COUNT = 5


def label_candidates(statistics: CorpusStatistics, split: Split, config: NewWordConfig) -> LabelledCandidates:
    """Returns the training candidates of `config.method` in `statistics`, labelled with the words of `split`."""
    candidates = create_untrained_method(config).prepare_candidates(statistics, config, for_training=True)
    labelled = LabelledCandidates.from_words(statistics, candidates, split.gold_words, split.neutral_words)
    if missing_count := labelled.gold_count - labelled.is_gold.sum():
        log.info(
            f"{split.name}: {missing_count} of {labelled.gold_count} gold words are not candidates (too rare, too "
            "long, in the dictionary, or always within one longer n-gram). They count as false negatives."
        )
    return labelled


def check_enough_gold_candidates(labelled: LabelledCandidates, split: Split) -> None:
    """Raises `InputError`, naming `split`, if `labelled` has fewer than one gold candidate per fold."""
    if (gold_candidate_count := labelled.is_gold.sum()) < FOLD_COUNT:
        raise InputError(
            f"Only {gold_candidate_count} gold words are candidates in {split.name}, and training requires "
            f"{FOLD_COUNT}. Pass the new words of this text, or use `discover`, which requires none."
        )


def predict_out_of_fold(
    method: DiscoveryMethod,
    labelled: LabelledCandidates,
    seed: int,
    predict: Callable[[Any, Candidates], np.ndarray],
) -> np.ndarray:
    """Returns each candidate's prediction by a method that was fitted without it, in stratified cross-validation.

    Args:
        method: The method to fit in each of `FOLD_COUNT` folds.
        labelled: The candidates.
        seed: The seed of the assignment to folds.
        predict: Takes a fitted method and all candidates, and returns an array of shape `(..., candidates)`.
    """
    order = np.random.default_rng(seed).permutation(len(labelled.is_gold))
    folds = np.empty_like(order)
    folds[order[labelled.is_gold[order].argsort(kind="stable")]] = np.arange(len(order)) % FOLD_COUNT
    fold_predictions = [
        predict(method.fit(labelled.restrict_evaluation(folds != fold)), labelled.candidates)
        for fold in range(FOLD_COUNT)
    ]
    return np.choose(folds, fold_predictions)


def run_pipeline(
    splits: Mapping[str, Split],
    config: NewWordConfig,
    run_directory: RunDirectory,
    time_budget: TimeBudget,
    resume: bool,
) -> NewWordPredictor:
    """Trains, evaluates and saves a method, and returns its predictor.

    Args:
        splits: The "train" split and an optional "test" split.
        config: The settings.
        run_directory: The output directory.
        time_budget: Limits how much of the training text is read.
        resume: Whether `run_directory` may contain an earlier run with the same data and settings.
    """
    labelled_splits, data_description = {}, {}
    for name, split in splits.items():
        # The test text is never truncated, because its metrics would then describe a different text.
        rows = split.iter_rows_within_budget(time_budget) if name == "train" else split.rows
        with analyze_corpus(rows, config) as statistics:
            labelled_splits[name] = label_candidates(statistics, split, config)
        fingerprint = compute_fingerprint([statistics.corpus.sha256, split.gold_words, split.neutral_words])
        data_description[name] = {"name": split.name, "rows": statistics.corpus.row_count, "sha256": fingerprint}
    train_split, train_labelled = splits["train"], labelled_splits["train"]
    check_enough_gold_candidates(train_labelled, train_split)

    with lock_run_directory(run_directory, TASK_NAME, config.model_dump(), data_description, resume):
        initial_method = create_untrained_method(config)
        method = initial_method.fit(train_labelled)
        validation_scores = predict_out_of_fold(
            initial_method, train_labelled, config.seed, type(initial_method).compute_scores
        )
        scored_splits = {"dev": (train_labelled, validation_scores)}
        if test_labelled := labelled_splits.get("test"):
            scored_splits["test"] = test_labelled, method.compute_scores(test_labelled.candidates)
        metrics = {
            name: labelled.compute_metrics(scores > method.score_threshold)
            for name, (labelled, scores) in scored_splits.items()
        }

        run_directory.invalidate_metrics()
        write_json(run_directory.path / MODEL_FILE, {"sample": train_split.is_sample, config.method: method.to_json()})
        metadata = {"data": {"name": train_split.name}, "sample": train_split.is_sample}
        sections = build_report_sections(method, metrics, scored_splits)
        write_report(run_directory.report_path, REPORT_TITLE, metadata, config.model_dump(), sections)
        run_directory.mark_finished(metrics, time_budget.elapsed_seconds)
    return NewWordPredictor(config, method, {"scores": metrics})
