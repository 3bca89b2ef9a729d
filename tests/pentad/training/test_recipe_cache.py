import shutil
import subprocess
from pathlib import Path

import pytest

import sentiment
from pentad import InputError
from re_bgru_2att.task import TASK_SPEC as RELATION_SPEC
from sentiment.task import TASK_SPEC as SENTIMENT_SPEC
from tests.support.paths import FIXTURES_DIRECTORY

STORED_RUN = FIXTURES_DIRECTORY / "sentiment-format-1" / "run"
RUN_PROCESS = subprocess.run


@pytest.fixture(autouse=True)
def use_empty_directories(tmp_path, monkeypatch):
    monkeypatch.setenv("PENTAD_DATA", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def training_commands(monkeypatch):
    """Replaces the training process with a copy of a stored run, and returns the arguments of each such process."""
    commands = []

    def copy_stored_run(command, **options):
        commands.append(command[command.index("pentad") + 1 :])
        shutil.copytree(STORED_RUN, command[command.index("--out") + 1])
        return subprocess.CompletedProcess(command, 0)

    monkeypatch.setattr("pentad.training.recipe_cache.subprocess.run", copy_stored_run)
    return commands


@pytest.mark.parametrize(("spec", "recipe"), [(SENTIMENT_SPEC, "general"), (RELATION_SPEC, "people")])
def test_recipe_is_trained_once_even_if_other_directory_has_its_name(training_commands, tmp_path, spec, recipe):
    (tmp_path / recipe / "2024").mkdir(parents=True)
    run_path = spec.resolve_run(recipe)
    assert spec.resolve_run(Path(recipe)) == run_path
    assert run_path.is_relative_to(tmp_path / "cache")
    assert training_commands == [[spec.name, "train", "--data", recipe, "--out", str(run_path), "--resume"]]


def test_command_predicts_with_cached_recipe(training_commands, monkeypatch, run_command):
    expected = sentiment.load("general").predict(["好"])
    monkeypatch.setattr(subprocess, "run", RUN_PROCESS)
    assert run_command("sentiment", "predict", "general", "--text", "好").rows == expected


def test_run_directory_takes_precedence_over_recipe(training_commands):
    shutil.copytree(STORED_RUN, "general")
    assert SENTIMENT_SPEC.resolve_run("general") == Path("general")
    assert not training_commands


def test_failed_training_is_reported_with_its_cause(tmp_path, capfd):
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / "weibo2018").write_text("A file where the first download needs a directory.")
    with pytest.raises(InputError, match="Training general failed with status 2"):
        sentiment.load("general")
    assert "weibo2018: could not fetch" in capfd.readouterr().err
