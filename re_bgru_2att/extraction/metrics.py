"""Scores extracted triples and names against labelled documents."""

import collections
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pentad.metrics.classification import compute_match_rates
from re_bgru_2att.data.labelled_documents import ALIAS_LABEL, LabelledDocument, Mention, Triple
from re_bgru_2att.data.text_folding import fold_text
from re_bgru_2att.extraction.vocabulary import DEFAULT_MIN_PROBABILITY

CANDIDATE_THRESHOLDS = np.arange(0.2, 0.96, 0.05).round(2).tolist()
# The default threshold maximizes F-beta with this beta, because a false triple misleads more than a missing one.
THRESHOLD_BETA = 0.75
MIN_TRIPLES_FOR_THRESHOLD = 50


class Annotation(NamedTuple):
    """The `mentions` and the `triples`, as `extract` returns them, that a model finds in one document.

    Attributes:
        names: The canonical name of each person in `mentions`.
    """

    mentions: list[Mention]
    names: list[str]
    triples: list[dict[str, Any]]


class Judgement(NamedTuple):
    """The `correct` and the `incorrect` predictions for one document, and its `missed` triples."""

    correct: list[dict[str, Any]]
    incorrect: list[dict[str, Any]]
    missed: list[Triple]


def judge_triples(
    document: LabelledDocument, predictions: Iterable[dict[str, Any]], min_probability: float
) -> Judgement:
    """Compares the `predictions` with at least `min_probability` to the labels of `document`.

    A prediction may use any name of a person. It is incorrect if it is `directed` the wrong way. It is ignored if it
    is optional, repeats a correct one, or is an alias triple for two names of one person.
    """
    merged = document.merge_aliases()
    # A labelled alias triple is between the two unmerged people, and every other triple between merged ones.
    unmerged_people, merged_people = (
        {_normalize_name(name): person for name, person in labels.person_by_name.items()}
        for labels in (document, merged)
    )
    alias_triples = [
        triple._replace(has_direction=False) for triple in document.triples if triple.relation == ALIAS_LABEL
    ]
    expected = {(frozenset(triple[:2]), triple.relation): triple for triple in (*merged.triples, *alias_triples)}
    optional = {(frozenset(triple[:2]), triple.relation) for triple in merged.optional}
    optional_names = set(map(_normalize_name, document.optional_people))
    correct, incorrect = {}, []
    for prediction in predictions:
        if prediction["probability"] < min_probability:
            continue
        names, relation = [_normalize_name(prediction[end]) for end in ("head", "tail")], prediction["predicted"]
        people = unmerged_people if relation == ALIAS_LABEL else merged_people
        head, tail = (people.get(name, name) for name in names)
        key: Any = frozenset((head, tail)), relation
        is_alias = relation == ALIAS_LABEL and len({merged_people.get(name, name) for name in names}) == 1
        if (triple := expected.get(key)) and not (
            prediction["directed"] and triple.has_direction and head != triple.head
        ):
            correct[key] = prediction
        elif not (key in optional or is_alias or optional_names.intersection(names)):
            incorrect.append(prediction)
    missed = [triple for key, triple in expected.items() if key not in correct]
    return Judgement(list(correct.values()), incorrect, missed)


def _normalize_name(name: str) -> str:
    return "".join(fold_text(name).split())


def compute_document_metrics(
    documents: Sequence[LabelledDocument], annotations: Sequence[Annotation], min_probability: float
) -> dict[str, Any]:
    """Returns the micro-averaged metrics of the triples in `annotations` that reach `min_probability`.

    `relations` has the same metrics for each relation. If any of `documents` has all its names, `names` compares the
    distinct names of each such document.
    """
    counts = collections.defaultdict[str, np.ndarray](lambda: np.zeros(3, int))
    name_counts = np.zeros(3, int)
    for document, annotation in zip(documents, annotations, strict=True):
        correct, incorrect, missed = judge_triples(document, annotation.triples, min_probability)
        relations = [[triple["predicted"] for triple in triples] for triples in (correct, incorrect)]
        for column, column_relations in enumerate([*relations, [triple.relation for triple in missed]]):
            for relation in column_relations:
                counts[relation][column] += 1
        if document.has_all_names:
            expected = set(document.person_by_name)
            predicted = {document.text[start:end] for start, end, _ in annotation.mentions}
            predicted -= set(document.optional_people) - expected
            name_counts += len(predicted & expected), len(predicted - expected), len(expected - predicted)
    metrics = {"documents": len(documents), "min_probability": min_probability}
    metrics |= _compute_rates(sum(counts.values(), np.zeros(3, int)))
    by_relation = {relation: _compute_rates(counts[relation]) for relation in sorted(counts)}
    return metrics | {"relations": by_relation} | ({"names": _compute_rates(name_counts)} if name_counts.any() else {})


def select_min_probability(documents: Sequence[LabelledDocument], annotations: Sequence[Annotation]) -> float:
    """Returns the threshold with the best F-beta of `annotations`, or the default if `documents` have few triples."""
    if sum(len(document.triples) for document in documents) < MIN_TRIPLES_FOR_THRESHOLD:
        return DEFAULT_MIN_PROBABILITY

    def compute_f_beta(threshold: float) -> float:
        metrics = compute_document_metrics(documents, annotations, threshold)
        weighted_correct = (1 + THRESHOLD_BETA**2) * metrics["correct"]
        return weighted_correct / (weighted_correct + THRESHOLD_BETA**2 * metrics["missed"] + metrics["incorrect"])

    # The average with the neighbouring thresholds is less sensitive to single triples.
    scores = np.convolve(np.pad(list(map(compute_f_beta, CANDIDATE_THRESHOLDS)), 1, "edge"), [1, 2, 1], "valid")
    return CANDIDATE_THRESHOLDS[int(np.argmax(scores))]


def build_document_table(metrics: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Returns a row for each relation in the result of `compute_document_metrics`, for all, and for the names."""
    rates = {**metrics["relations"], "all triples": metrics} | (
        {"names": metrics["names"]} if "names" in metrics else {}
    )
    columns = _compute_rates(np.zeros(3, int))
    return [{"relation": name, **{column: row[column] for column in columns}} for name, row in rates.items()]


def _compute_rates(counts: np.ndarray) -> dict[str, Any]:
    correct, incorrect, missed = counts.tolist()
    return {
        **compute_match_rates(correct, correct + incorrect, correct + missed),
        "correct": correct,
        "incorrect": incorrect,
        "missed": missed,
    }
