"""Reproduces the paper's two per-filter tables, and compares the cascade with the ranker and jieba's HMM."""

import collections
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from newword.config import TASK_NAME, NewWordConfig, resolve_config
from newword.counting.candidates import Candidates
from newword.data.loading import Split
from newword.features.corpus_statistics import CorpusStatistics, analyze_corpus
from newword.metrics import LabelledCandidates
from newword.modeling.cascade import STAGE_NAMES, Cascade
from newword.modeling.methods import DiscoveryMethod
from newword.modeling.ranker import Ranker
from newword.training.pipeline import check_enough_gold_candidates, label_candidates, predict_out_of_fold
from pentad.artifacts.run_directory import select_run_directory
from pentad.artifacts.run_locking import check_writable
from pentad.atomic_files import PathLike
from pentad.errors import check_at_least_one
from pentad.reporting.comparison_table import format_markdown_table, write_comparison
from pentad.text.chinese_resources import create_jieba_tokenizer

_COLUMN_BY_METRIC = {"precision": "precision", "recall": "recall", "f1": "F"}


def compare_methods(
    splits: Mapping[str, Split],
    output_directory: PathLike | None,
    seed_count: int,
    config_path: PathLike | None,
    settings: Mapping[str, Any],
) -> str:
    """Writes `comparison.md` and returns its text.

    Args:
        splits: The "train" split and an optional "test" split. Metrics are computed on the test split or, without
            one, by cross-validation.
        output_directory: The output directory, or None for a new one under `runs/`.
        seed_count: The number of cross-validation runs. It has no effect with a test split.
        config_path: A TOML file of settings for both presets, or None.
        settings: Settings that override that file.
    """
    check_at_least_one("--seeds", seed_count)
    run_directory = select_run_directory(output_directory, f"{TASK_NAME}-comparison", resume=False)
    check_writable(run_directory, TASK_NAME, resume=False)
    cascade_config = resolve_config("paper", config_path, {**settings, "method": "cascade"})
    ranker_config = resolve_config("default", config_path, {**settings, "method": "ranker"})
    has_test_split = "test" in splits
    evaluation_split_name = "test" if has_test_split else "train"

    cascade_splits, ranker_splits = {}, {}
    for name, split in splits.items():
        # The presets have different values of `minimum_frequency`, so the text is counted once for each.
        rows = list(split.rows)
        with analyze_corpus(rows, cascade_config) as statistics:
            cascade_splits[name] = label_candidates(statistics, split, cascade_config)
        with analyze_corpus(rows, ranker_config) as statistics:
            ranker_splits[name] = label_candidates(statistics, split, ranker_config)
            if name == evaluation_split_name:
                hmm_metrics = _evaluate_jieba_hmm(statistics, split, ranker_config)
    for labelled_splits in (cascade_splits, ranker_splits):
        check_enough_gold_candidates(labelled_splits["train"], splits["train"])

    def fit_and_predict(
        method: DiscoveryMethod,
        labelled_splits: Mapping[str, LabelledCandidates],
        predict: Callable[[Any, Candidates], np.ndarray],
    ) -> list[np.ndarray]:
        """Returns the predictions for the test split, or the out-of-fold predictions of each seed."""
        if has_test_split:
            return [predict(method.fit(labelled_splits["train"]), labelled_splits["test"].candidates)]
        seeds = range(cascade_config.seed, cascade_config.seed + seed_count)
        return [predict_out_of_fold(method, labelled_splits["train"], seed, predict) for seed in seeds]

    paper_cascade = Cascade.from_json(cascade_config.model_dump())
    cascade_labelled, ranker_labelled = cascade_splits[evaluation_split_name], ranker_splits[evaluation_split_name]

    def evaluate_ranker_scores(scores: np.ndarray) -> dict[str, Any]:
        return ranker_labelled.compute_metrics(scores > Ranker.score_threshold)

    stage_masks_by_run = fit_and_predict(paper_cascade, cascade_splits, Cascade.apply_filters)
    metrics_by_model = {
        **{
            f"tuned, after {stage}": [cascade_labelled.compute_metrics(masks[index]) for masks in stage_masks_by_run]
            for index, stage in enumerate(STAGE_NAMES)
        },
        "the paper's own thresholds": [
            cascade_labelled.compute_metrics(paper_cascade.apply_filters(cascade_labelled.candidates)[-1])
        ],
        "jieba's HMM": [hmm_metrics],
        "default, no labels": [evaluate_ranker_scores(Ranker().compute_scores(ranker_labelled.candidates))],
        "default, with gold words": [
            evaluate_ranker_scores(scores) for scores in fit_and_predict(Ranker(), ranker_splits, Ranker.compute_scores)
        ],
    }
    results = {
        model: [{column: metrics[key] for key, column in _COLUMN_BY_METRIC.items()} for metrics in runs]
        for model, runs in metrics_by_model.items()
    }
    tuned_cascade = paper_cascade.fit(cascade_splits["train"])
    protocol = "on the test set" if has_test_split else f"cross-validated over candidates; seeds: {seed_count}"
    false_positive_table = _format_false_positive_table(tuned_cascade, cascade_splits)
    return write_comparison(
        run_directory.path,
        f"New words, {protocol}.",
        results,
        plotted_metric="F",
        is_sample=splits["train"].is_sample,
        appendix=f"False positives that remain after each stage of {tuned_cascade}.\n\n{false_positive_table}",
    )


def _format_false_positive_table(cascade: Cascade, labelled_splits: Mapping[str, LabelledCandidates]) -> str:
    counts_by_split = {
        name: (cascade.apply_filters(labelled.candidates) & labelled.is_evaluated & ~labelled.is_gold).sum(axis=1)
        for name, labelled in labelled_splits.items()
    }
    rows = [
        {"stage": stage, **{name: counts[index] for name, counts in counts_by_split.items()}}
        for index, stage in enumerate(STAGE_NAMES)
    ]
    removed_percentages = {
        name: f"{1 - counts[-1] / counts[0]:.1%}" if counts[0] else "" for name, counts in counts_by_split.items()
    }
    return format_markdown_table([*rows, {"stage": "filtered out", **removed_percentages}])


def _evaluate_jieba_hmm(statistics: CorpusStatistics, split: Split, config: NewWordConfig) -> dict[str, Any]:
    """Returns the metrics of the out-of-dictionary tokens that jieba produces at least `config.minimum_count` times."""
    tokenizer, shards = create_jieba_tokenizer(), statistics.corpus.shards
    token_counts = collections.Counter(token for shard in shards for token in tokenizer.cut(shard.read_text()))
    tokens = [token for token, count in token_counts.items() if count >= config.minimum_count and token.isalnum()]
    labelled = LabelledCandidates.from_words(statistics, statistics.candidates, split.gold_words, split.neutral_words)
    return labelled.compute_metrics(statistics.match_words(statistics.candidates, tokens))
