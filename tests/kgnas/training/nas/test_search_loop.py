import pytest

from kgnas.config import GraphConfig
from kgnas.modeling.search_space import MACRO_OPTION_COUNTS, MICRO_OPTION_COUNTS, parse_architecture
from kgnas.training.nas.controller import Controller
from kgnas.training.nas.search_loop import run_search
from pentad.runtime.dask_cluster import DaskCluster
from pentad.runtime.time_budget import TimeBudget
from pentad.training.summary_writer import SummaryWriter


class FakeEvaluator:
    """Scores without training: low macro choices score highest, and a gate at the output diverges."""

    def __init__(self):
        self.initial_probabilities, self.initial_inverse_step_sizes = [], []

    def select_micro_choices(self, macro_choices, micro_controller, rng):
        self.initial_probabilities.append(micro_controller.probabilities)
        self.initial_inverse_step_sizes.append(micro_controller.inverse_step_size)
        micro_controller.update_probabilities([micro_controller.sample_choices(rng), [1] * 8], [1, 2])
        return (*macro_choices, *micro_controller.get_most_probable_choices())

    def score_architecture(self, architecture):
        return None if architecture[2] % 4 == 3 else 1 / (1 + sum(architecture[:3]))


@pytest.fixture
def evaluator(monkeypatch):
    fake_evaluator = FakeEvaluator()
    monkeypatch.setattr("kgnas.training.nas.evaluator.CandidateEvaluator", lambda *_: fake_evaluator)
    return fake_evaluator


@pytest.fixture
def run_fake_search(evaluator, tmp_path):
    summary_writer = SummaryWriter(tmp_path / "tensorboard", {})

    def run_with_settings(state_file_name, max_rounds, **settings):
        config, state_path = GraphConfig(**settings), tmp_path / state_file_name
        return run_search(config, None, state_path, max_rounds, TimeBudget(), summary_writer, DaskCluster())

    yield run_with_settings
    summary_writer.close()


@pytest.mark.parametrize(
    ("strategy", "expected_uniform_starts"),
    [("warm", [True] + [False] * 5), ("cold", [True, False] * 3), ("random", [True, False] * 3)],
)
def test_only_warm_search_keeps_micro_probabilities_between_rounds(
    run_fake_search, evaluator, strategy, expected_uniform_starts
):
    state = run_fake_search("search.json", 3, strategy=strategy)
    uniform = Controller.from_option_counts(MICRO_OPTION_COUNTS).probabilities
    assert [probabilities == uniform for probabilities in evaluator.initial_probabilities] == expected_uniform_starts
    assert evaluator.initial_inverse_step_sizes[::2] == [1] * 3
    assert (state.macro_controller == Controller.from_option_counts(MACRO_OPTION_COUNTS)) == (strategy == "random")


def test_plain_trial_also_scores_macro_with_zero_micro_choices(run_fake_search, evaluator, monkeypatch):
    monkeypatch.setattr(evaluator, "score_architecture", lambda architecture: 1 / (1 + sum(architecture[3:])))
    assert {trial["score"] for trial in run_fake_search("plain.json", 2).trials} == {1}
    assert run_fake_search("paper.json", 2, plain_trial=False).trials[-1]["score"] < 1


def test_resumed_search_matches_uninterrupted_search(run_fake_search):
    assert run_fake_search("resumed.json", 2.5).sampled_count == 5
    resumed, uninterrupted = run_fake_search("resumed.json", 8), run_fake_search("uninterrupted.json", 8)
    assert resumed.macro_controller == uninterrupted.macro_controller
    assert resumed.micro_controller == uninterrupted.micro_controller
    expected = [trial["architecture"] for trial in uninterrupted.trials]
    assert [trial["architecture"] for trial in resumed.trials] == expected


def test_finalists_are_best_candidate_that_did_not_diverge_and_incumbent(run_fake_search, evaluator):
    state = run_fake_search("search.json", 8)
    scores, finalists = [trial["score"] for trial in state.trials], state.select_finalists()
    assert None in scores
    assert evaluator.score_architecture(finalists[0]) == max(score for score in scores if score is not None)
    assert finalists[-1] == parse_architecture("complex")
