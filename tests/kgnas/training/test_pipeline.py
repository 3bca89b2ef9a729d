import numpy as np
import pytest

import kgnas
from kgnas.modeling.search_space import parse_architecture
from kgnas.training import pipeline
from kgnas.training.nas.evaluator import CandidateEvaluator
from kgnas.training.trainer import GraphTrainer
from pentad import InputError
from pentad.artifacts.history import History
from pentad.atomic_files import read_json
from pentad.errors import DivergedError
from pentad.runtime.time_budget import TimeBudget
from tests.support.task_suite import interrupt_second_epoch_once


def test_resumed_refit_matches_uninterrupted_refit_and_uses_all_triples(tmp_path, triples, monkeypatch):
    settings = {"dimension": 8, "epochs": 3, "refit": True, "negatives": 8, "dropout": 0.1, "architecture": "dbp-wd"}
    resumed_path, uninterrupted_path = tmp_path / "resumed", tmp_path / "uninterrupted"
    interrupt_second_epoch_once(GraphTrainer, monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        kgnas.fit(triples, out=resumed_path, **settings)
    with pytest.raises(InputError, match="data differs"):
        kgnas.fit(triples[1:], out=resumed_path, resume=True, **settings)
    resumed = kgnas.fit(triples, out=resumed_path, resume=True, **settings)
    uninterrupted = kgnas.fit(triples, out=uninterrupted_path, **settings)

    assert resumed.predict([("NA", "speaks", "")]) == uninterrupted.predict([("NA", "speaks", "")])
    assert uninterrupted.card["data"]["rows"] == len(set(triples))
    assert read_json(uninterrupted_path / "metrics.json")["dev"]["refitted"]
    assert sorted(path.name for path in resumed_path.glob("checkpoints/*")) == ["last.npz", "refit-3.npz"]
    assert list(resumed_path.glob("tensorboard/refit/events*"))


@pytest.mark.parametrize(
    ("finalists", "expected"),
    [(["complex", "distmult"], "distmult"), (["transe", "complex"], "complex"), (["complex", "transe"], "complex")],
)
def test_best_finalist_that_does_not_diverge_is_selected(monkeypatch, finalists, expected):
    scores, stages = {parse_architecture("complex"): 0.3, parse_architecture("distmult"): 0.4}, []

    def train_fake_cell(run, config, graph, architecture, time_budget, stage):
        stages.append(stage)
        if architecture not in scores:
            raise DivergedError
        return pipeline.TrainedCell(architecture, None, History(best_score=scores[architecture]))

    monkeypatch.setattr(pipeline, "_train_cell", train_fake_cell)
    best_cell = pipeline._train_finalists(None, None, None, list(map(parse_architecture, finalists)), TimeBudget())
    assert best_cell.architecture == parse_architecture(expected)
    assert stages == [None, "incumbent"]


def test_interrupted_search_resumes_and_writes_complete_run(tmp_path, triples, monkeypatch):
    settings = {"dimension": 8, "search_dimension": 8, "epochs": 2, "trial_epochs": 0.4, "supernet_epochs": 0.2}
    score_architecture, evaluators = CandidateEvaluator.score_architecture, []

    def interrupt_fourth_call(evaluator, architecture):
        evaluators.append(evaluator)
        if len(evaluators) == 4:
            raise KeyboardInterrupt
        return score_architecture(evaluator, architecture)

    monkeypatch.setattr(CandidateEvaluator, "score_architecture", interrupt_fourth_call)
    with pytest.raises(KeyboardInterrupt):
        kgnas.search(triples, out=tmp_path, rounds=1, **settings)
    trials_before_resume = read_json(tmp_path / "search.json")["trials"]
    predictor = kgnas.search(triples, out=tmp_path, rounds=1, resume=True, **settings)

    trials = read_json(tmp_path / "search.json")["trials"]
    assert (trials[:2], len(trials), len(evaluators)) == (trials_before_resume, 3, 6)
    incumbent_trial, best_trial = trials[0], max(trials, key=lambda trial: trial["score"])
    assert predictor.card["formula"] in (incumbent_trial["formula"], best_trial["formula"])
    assert len(kgnas.load(tmp_path).predict([("NA", "speaks", "")])[0]["answers"]) == 10
    assert len(list(tmp_path.glob("search/*.svg"))) == 3
    events = b"".join(path.read_bytes() for path in tmp_path.glob("tensorboard/events*"))
    assert all(tag in events for tag in (b"search/best_by_round", b"search/best_by_second", b"probability_a10/1"))

    # No state leaks between candidates, so a used evaluator reproduces the incumbent's score.
    evaluator, incumbent = evaluators[-1], parse_architecture("complex")
    assert score_architecture(evaluator, incumbent) == incumbent_trial["score"]
    evaluator.initial_values[0][:] = np.nan
    assert score_architecture(evaluator, incumbent) is None


@pytest.mark.gpu
def test_model_searched_on_gpu_has_same_metrics_on_cpu(tmp_path, triples):
    gpu_metrics = kgnas.search(triples, out=tmp_path, device="gpu", rounds=1, dimension=32).evaluate(triples)
    assert gpu_metrics["mrr"] > 0.7
    assert kgnas.load(tmp_path, device="cpu").evaluate(triples) == pytest.approx(gpu_metrics, abs=0.01)
