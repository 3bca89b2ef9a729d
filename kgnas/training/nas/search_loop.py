"""The hybrid search: a macro controller learns from stand-alone scores, and a micro controller from the supernet."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from kgnas.config import GraphConfig
from kgnas.data.knowledge_graph import KnowledgeGraph
from kgnas.modeling.search_space import (
    MICRO_OPTION_COUNTS,
    Architecture,
    format_architecture,
    format_formula,
    parse_architecture,
    simplify_architecture,
)
from kgnas.training.nas.controller import Controller
from kgnas.training.nas.executor import (
    MicroSelection,
    SubmitFunction,
    open_executor,
    score_architecture,
    score_selection,
    select_architecture,
)
from kgnas.training.nas.search_state import SearchState
from pentad.atomic_files import write_json
from pentad.console import log
from pentad.runtime.dask_cluster import DaskCluster
from pentad.runtime.time_budget import TimeBudget
from pentad.training.distribution import get_distribution
from pentad.training.summary_writer import SummaryWriter

CANDIDATES_PER_ROUND = 2


def run_search(
    config: GraphConfig,
    graph: KnowledgeGraph,
    state_path: Path,
    max_rounds: float,
    time_budget: TimeBudget,
    summary_writer: SummaryWriter,
    cluster: DaskCluster,
) -> SearchState:
    """Runs or resumes a search until either limit is reached. At least one candidate is always scored.

    Args:
        config: The run's settings.
        graph: The data.
        state_path: The `search.json` to resume from, which is rewritten after each candidate.
        max_rounds: The maximum number of rounds, including those before a resume.
        time_budget: The remaining search time.
        summary_writer: Receives the best score and the controllers' probabilities.
        cluster: The Dask cluster that evaluates candidates; falsy for this process.

    Returns:
        The state that was last written.
    """
    state = SearchState.load(state_path)
    if state.trials:
        log.info(f"Resuming the search after {len(state.trials)} candidates.")
    previous_seconds, max_candidates = state.elapsed_seconds, CANDIDATES_PER_ROUND * max_rounds
    with (
        open_executor(config, graph, time_budget, cluster, get_distribution().device) as submit,
        contextlib.suppress(TimeoutError),
    ):
        candidates = _iter_scored_candidates(state, config, submit, time_budget)
        while not state.trials or (state.sampled_count < max_candidates and time_budget.remaining_seconds > 0):
            round_number, architecture, score = next(candidates)
            if time_budget.remaining_seconds <= 0 and state.trials:
                break  # The deadline interrupted this candidate's training, so its score is not comparable.
            state.trials.append(
                {
                    "round": round_number,
                    "architecture": format_architecture(architecture),
                    "formula": format_formula(architecture),
                    "score": score,
                    "seconds": previous_seconds + time_budget.elapsed_seconds,
                    "probabilities": [
                        round(probability, 4) for distribution in state.probabilities for probability in distribution
                    ],
                }
            )
            write_json(state_path, state.to_json())
            _log_last_trial(state, config.measure, summary_writer)
    return SearchState.load(state_path)


def _iter_scored_candidates(
    state: SearchState, config: GraphConfig, submit: SubmitFunction, time_budget: TimeBudget
) -> Iterator[tuple[int, Architecture, float | None]]:
    """Yields each candidate's round number, architecture and score, and updates the controllers of `state`.

    The caller must append each candidate to `state.trials` before it requests the next one. All jobs of a round are
    submitted together. Their seeds depend only on the round and the candidate's index in it, so the search is the same
    with or without a resume, and on any number of workers.
    """

    def wait_for_result(future: Any) -> Any:
        has_timeout = state.trials and time_budget.remaining_seconds < math.inf
        return future.result(max(time_budget.remaining_seconds, 0.01) if has_timeout else None)

    def wait_for_best_score(*score_futures: Any) -> tuple[Architecture, float | None]:
        scores = (item for future in score_futures for item in wait_for_result(future).items())
        return min(scores, key=lambda item: _convert_to_cost(item[1]))

    incumbent_future = None
    if config.incumbent and not state.trials:
        incumbent_future = submit(score_architecture, simplify_architecture(parse_architecture(config.incumbent)))
    while True:
        round_index, first_index = divmod(state.sampled_count, CANDIDATES_PER_ROUND)
        macro_samples = [
            state.macro_controller.sample_choices(np.random.default_rng([config.seed, round_index, index]))
            for index in range(CANDIDATES_PER_ROUND)
        ]
        micro_controller = state.micro_controller if first_index else _create_micro_controller(state, config.strategy)
        selection, futures_by_index = MicroSelection((), micro_controller), {}
        for index in range(first_index, CANDIDATES_PER_ROUND):
            seed = [config.seed, round_index, CANDIDATES_PER_ROUND + index]
            selection = submit(select_architecture, macro_samples[index], selection, seed)
            futures_by_index[index] = selection, _submit_scoring(submit, selection, macro_samples[index], config)
        if incumbent_future and not state.trials:
            yield 0, *wait_for_best_score(incumbent_future)
        for index, (selection_future, score_futures) in futures_by_index.items():
            architecture, score = wait_for_best_score(*score_futures)
            state.micro_controller = wait_for_result(selection_future).micro_controller
            if index == CANDIDATES_PER_ROUND - 1 and config.strategy != "random":
                costs = [_convert_to_cost(state.trials[-1]["score"]), _convert_to_cost(score)]
                state.macro_controller.update_probabilities(macro_samples, costs)
            yield round_index + 1, architecture, score


def _create_micro_controller(state: SearchState, strategy: str) -> Controller:
    """Returns the micro controller for a new round. A warm start keeps the probabilities but resets the step size."""
    if strategy == "warm":
        return Controller(state.micro_controller.probabilities)
    return Controller.from_option_counts(MICRO_OPTION_COUNTS)


def _submit_scoring(
    submit: SubmitFunction, selection_future: Any, macro_choices: list[int], config: GraphConfig
) -> list[Any]:
    """Submits the stand-alone stage of a selection and, with `plain_trial`, of `macro_choices` with micro choices 0.

    Weight sharing favours dense transforms, which help early in training but often lower the final score.
    """
    if not config.plain_trial:
        return [submit(score_selection, selection_future, None)]
    plain_architecture = simplify_architecture([*macro_choices, *[0] * len(MICRO_OPTION_COUNTS)])
    return [
        submit(score_selection, selection_future, plain_architecture),
        submit(score_architecture, plain_architecture),
    ]


def _convert_to_cost(score: float | None) -> float:
    """A candidate that diverged, whose `score` is None, costs more than any other."""
    return 1 if score is None else -score


def _log_last_trial(state: SearchState, metric_name: str, summary_writer: SummaryWriter) -> None:
    trial, ranked_trials = state.trials[-1], state.ranked_trials
    best_score = ranked_trials[0]["score"] if ranked_trials else math.nan
    outcome = "diverged" if trial["score"] is None else f"{metric_name} {trial['score']:.3f}"
    log.info(f"Round {trial['round']}  {outcome}  best {best_score:.3f}  {trial['seconds']:.0f} s  {trial['formula']}")
    summary_writer.write_scalars({"search/best_by_second": best_score}, round(trial["seconds"]))
    if state.sampled_count % CANDIDATES_PER_ROUND == 0:
        probabilities = {
            f"probability_a{index}/{option}": probability
            for index, distribution in enumerate(state.probabilities)
            for option, probability in enumerate(distribution)
        }
        summary_writer.write_scalars({"search/best_by_round": best_score, **probabilities}, trial["round"])
