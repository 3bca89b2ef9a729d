"""The sections of a knowledge graph run's HTML report."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kgnas.inference.predictor import GraphPredictor
from kgnas.metrics import METRIC_NAMES
from kgnas.modeling.search_space import OPTION_COUNTS
from kgnas.training.nas.search_state import SearchState
from pentad.artifacts.history import History
from pentad.reporting.html_report import Section, build_training_section, format_scores_note
from pentad.reporting.plots import plot_heat_map, plot_lines

MAX_TABLE_ROWS = 12
MAX_HEAT_MAP_ROUNDS = 40
ANSWERS_PER_EXAMPLE = 3


def build_report_sections(
    predictor: GraphPredictor,
    history: History,
    metrics: Mapping[str, Any],
    validation_examples: Sequence[tuple[str, ...]],
    search_section: Section | None,
) -> list[Section]:
    """Returns the sections of `report.html`.

    Args:
        predictor: The saved model.
        history: The training history of the evaluated model.
        metrics: The content of `metrics.json`.
        validation_examples: The validation triples or pairs, as names.
        search_section: The result of `build_search_section`, or None for a run without a search.
    """
    metadata = predictor.card
    score_rows = [
        {"split": split, "count": values["count"], **metadata["scores"][split], "overlap": values["overlap"]["rows"]}
        for split, values in metrics.items()
    ]
    scores_note = format_scores_note(metrics)
    if predictor.is_alignment:
        scores_note += " The paper's protocol ranks by the cosine similarity of the trained embeddings alone."
    return [
        Section("Cell", f"{metadata['formula']} (architecture {metadata['architecture']})"),
        Section("Scores", scores_note, table=score_rows),
        *([search_section] if search_section else []),
        build_training_section(history, *METRIC_NAMES),
        Section("Answers", "For rows of the validation set.", table=_predict_examples(predictor, validation_examples)),
    ]


def plot_search(search_state: SearchState, metric_name: str) -> dict[str, str]:
    """Returns SVG plots by file stem: the best `metric_name` in `search_state`, and the controllers' probabilities."""
    trials = search_state.trials
    best_scores = np.maximum.accumulate([trial["score"] or 0 for trial in trials]).tolist()
    last_index_by_round = {trial["round"]: index for index, trial in enumerate(trials)}
    rounds = list(last_index_by_round)
    best_by_round = [best_scores[index] for index in last_index_by_round.values()]
    heat_map_rounds = rounds[:: math.ceil(len(rounds) / MAX_HEAT_MAP_ROUNDS)]
    probabilities = np.array([trials[last_index_by_round[number]]["probabilities"] for number in heat_map_rounds])
    option_names = [f"a{index}={option}" for index, count in enumerate(OPTION_COUNTS) for option in range(count)]
    trial_seconds = [trial["seconds"] for trial in trials]
    return {
        "best-by-round": plot_lines({"best": (rounds, best_by_round)}, "round", metric_name),
        "best-by-time": plot_lines({"best": (trial_seconds, best_scores)}, "seconds", metric_name),
        "probabilities": plot_heat_map(probabilities, [f"round {number}" for number in heat_map_rounds], option_names),
    }


def build_search_section(search_state: SearchState, plots: Mapping[str, str]) -> Section:
    """Returns a section with the best candidates of `search_state`, and the `plots` from `plot_search`."""
    rows = [
        {column: trial[column] for column in ("round", "score", "formula", "architecture")}
        for trial in search_state.ranked_trials[:MAX_TABLE_ROWS]
    ]
    note = (
        f"{len(search_state.trials)} candidates in {search_state.elapsed_seconds:.0f} s, each scored on the "
        "validation set after a short training."
    )
    return Section("Search", note, plots=list(plots.values()), table=rows)


def _predict_examples(predictor: GraphPredictor, examples: Sequence[tuple[str, ...]]) -> list[dict[str, str]]:
    examples = examples[:: math.ceil(len(examples) / MAX_TABLE_ROWS)]
    results = predictor.predict([(*example[:-1], "") for example in examples], top=ANSWERS_PER_EXAMPLE, known=True)
    return [
        {
            "query": ", ".join(example[:-1]),
            "true answer": example[-1],
            "top answers": ", ".join(answer["entity"] for answer in result["answers"]),
        }
        for example, result in zip(examples, results, strict=True)
    ]
