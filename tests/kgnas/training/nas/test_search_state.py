import pytest

from kgnas.training.nas.controller import Controller
from kgnas.training.nas.search_state import SearchState
from pentad import InputError


def test_json_has_keys_of_format_version_1():
    stored = {
        "macro": {"probabilities": [[0.25, 0.75]], "caution": 2.0, "signal": [0.5], "noise": 0.125},
        "micro": {"probabilities": [[0.5, 0.5]], "caution": 1.0, "signal": [], "noise": 0.0},
        "trials": [{"round": 0}],
    }
    state = SearchState.from_json(stored)
    assert state.macro_controller == Controller(
        [[0.25, 0.75]], inverse_step_size=2.0, accumulated_direction=[0.5], expected_squared_norm=0.125
    )
    assert state.to_json() == stored


def test_select_finalists_fails_if_every_candidate_diverged(tmp_path):
    state = SearchState.load(tmp_path / "search.json")
    state.trials.append({"round": 1, "architecture": "0,0,3", "score": None})
    with pytest.raises(InputError, match="Every candidate diverged"):
        state.select_finalists()
