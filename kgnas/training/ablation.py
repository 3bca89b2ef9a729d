"""The paper's ablation study: warm-start against cold-start search, with random search and hand-designed cells."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence

import numpy as np

from kgnas.config import SEARCH_ARCHITECTURE, TASK_NAME, resolve_max_rounds
from kgnas.constants import STRATEGIES
from kgnas.data.knowledge_graph import KnowledgeGraph
from kgnas.modeling.search_space import HAND_DESIGNED_ARCHITECTURES
from kgnas.presets import resolve_config
from kgnas.training.nas.search_state import SEARCH_STATE_FILE, Trial
from pentad.atomic_files import read_json
from pentad.reporting.comparison_table import format_markdown_table
from pentad.training.ablation import AblationOptions, AblationStudy

DEFAULT_MINUTES_PER_RUN = 5
_METRICS_BY_COLUMN = {"MRR": "mrr", "Hits@1": "hits1", "Hits@10": "hits10"}


def compare_models(graph: KnowledgeGraph, options: AblationOptions, rounds: int | None = None) -> str:
    """Trains each search strategy and each hand-designed cell with several seeds, and returns the Markdown tables.

    Searches have no incumbent, and alignment uses the paper's protocol, so that the scores depend only on the cells.

    Args:
        graph: The data.
        options: The command's options. With neither `minutes` nor `rounds`, a run gets `DEFAULT_MINUTES_PER_RUN`.
        rounds: The maximum number of rounds of each search, or None.
    """
    if options.minutes is None and rounds is None:
        options = dataclasses.replace(options, minutes=DEFAULT_MINUTES_PER_RUN)
    study, max_rounds = AblationStudy(TASK_NAME, graph, options, enable_onednn=True), resolve_max_rounds(rounds)
    variants = {name: {"architecture": SEARCH_ARCHITECTURE, "strategy": name} for name in STRATEGIES}
    variants |= {name: {"architecture": name} for name in HAND_DESIGNED_ARCHITECTURES}
    shared_settings = {"plain_trial": False, **options.settings, "incumbent": None, "matching_rounds": 0}
    configs = {
        name: resolve_config(graph, "default", options.config_path, shared_settings | variant_settings)
        for name, variant_settings in variants.items()
    }
    study.initialize_devices()
    from kgnas.training.pipeline import run_pipeline

    pipeline = functools.partial(run_pipeline, max_rounds=max_rounds)
    results, searches = {}, {}
    for name, variant_config in configs.items():
        seed_configs = study.vary_seed(variant_config)
        seed_metrics = [study.run_variant(name, config, pipeline) for config in seed_configs]
        results[name] = [
            {column: metrics[key] for column, key in _METRICS_BY_COLUMN.items()} for metrics in seed_metrics
        ]
        if name in STRATEGIES:
            state_paths = [study.directory / f"{name}-{config.seed}" / SEARCH_STATE_FILE for config in seed_configs]
            searches[name] = [read_json(path)["trials"] for path in state_paths]
    limits = [f"{limit:g} {unit}" for limit, unit in ((options.minutes, "minutes"), (rounds, "rounds")) if limit]
    description = (
        f"The best cell of each search and each hand-designed cell, in %, with at most {' and '.join(limits)} per run"
    )
    return study.write_results(description, results, "MRR", *_summarize_searches(searches, configs["warm"].measure))


def _summarize_searches(
    searches: Mapping[str, Sequence[Sequence[Trial]]], metric_name: str
) -> tuple[str, dict[str, str]]:
    """Returns a Markdown table of the searches, and the paper's plots of the best score so far, averaged over seeds.

    Args:
        searches: For each strategy, the trials of each seed.
        metric_name: The metric that the trials were scored by.
    """
    from pentad.reporting.plots import plot_lines

    rows, curves_by_round, curves_by_time = [], {}, {}
    for strategy, trials_by_seed in searches.items():
        scores_by_seed = [[trial["score"] or 0 for trial in trials] for trials in trials_by_seed]
        best_by_seed = [np.maximum.accumulate(scores) for scores in scores_by_seed]
        trial_count = min(map(len, best_by_seed))
        mean_best_by_trial = np.mean([best_scores[:trial_count] for best_scores in best_by_seed], axis=0)
        curves_by_round[strategy] = ((np.arange(1, trial_count + 1) / 2).tolist(), mean_best_by_trial.tolist())
        seconds_by_seed = [[trial["seconds"] for trial in trials] for trials in trials_by_seed]
        timestamps = np.unique(np.concatenate(seconds_by_seed))
        best_at_timestamps = [
            np.append(0, best_scores)[np.searchsorted(seconds, timestamps, "right")]
            for best_scores, seconds in zip(best_by_seed, seconds_by_seed, strict=True)
        ]
        curves_by_time[strategy] = (timestamps.tolist(), np.mean(best_at_timestamps, axis=0).tolist())
        rows.append(
            {
                "search": strategy,
                "candidates": f"{np.mean(list(map(len, trials_by_seed))):.0f}",
                f"mean trial {metric_name}": f"{100 * np.mean(np.concatenate(scores_by_seed)):.1f}",
                f"best trial {metric_name}, by seed": ", ".join(f"{100 * best[-1]:.1f}" for best in best_by_seed),
            }
        )
    plots = {
        "by-round": plot_lines(curves_by_round, "round", metric_name),
        "by-time": plot_lines(curves_by_time, "seconds", metric_name),
    }
    return format_markdown_table(rows), plots
