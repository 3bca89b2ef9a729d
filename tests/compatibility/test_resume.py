"""Interrupted runs resume from their stored state. Never regenerate these fixtures.

Each fixture holds the unfinished `run`, its data, the `arguments.json` of `fit`, and the `expected.json` recorded
after resuming. `fit` rejects a run whose data hashes differ, so every test also pins those hashes.
"""

import json
import shutil
from pathlib import Path
from unittest import mock

import keras
import numpy as np
import pytest

import headline
import kgnas
import re_bgru_2att
import sentiment
from tests.support.paths import FIXTURES_DIRECTORY

# Allows for the rounding differences between CPUs over a few optimizer steps.
LOSS_TOLERANCE = 5e-5
PREDICTION_TOLERANCE = 5e-3


def read_json(path):
    return json.loads(path.read_bytes())


def read_epochs(run_directory):
    with np.load(run_directory / "checkpoints" / "last.npz") as arrays:
        return json.loads(str(arrays["history"]))["epochs"]


def resume_run(task, fixture_directory, run_directory, **new_settings):
    """Copies the stored run to `run_directory`, resumes it there, and returns the trained model."""
    arguments = read_json(fixture_directory / "arguments.json")
    paths = {keyword: fixture_directory / path for keyword, path in arguments["paths"].items()}
    shutil.copytree(fixture_directory / "run", run_directory, dirs_exist_ok=True)
    return task.fit(out=run_directory, resume=True, device="cpu", **paths, **arguments["settings"], **new_settings)


def resume_until_export(task, fixture_directory, run_directory):
    """Like `resume_run`, but interrupts `fit` when it saves the model, because tracing the export is slow."""
    with mock.patch.object(keras.Model, "save", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        resume_run(task, fixture_directory, run_directory)


def assert_resumed_from_checkpoint(fixture_directory, run_directory):
    stored_epochs, epochs = read_epochs(fixture_directory / "run"), read_epochs(run_directory)
    # An epoch records its duration, so a repeated epoch would not be equal.
    assert epochs[: len(stored_epochs)] == stored_epochs
    assert_recorded_losses(fixture_directory, run_directory)


def assert_recorded_losses(fixture_directory, run_directory):
    """A loss after resuming depends on the order of the weights, optimizer slots and seeds in the checkpoint."""
    expected_losses = read_json(fixture_directory / "expected.json")["losses"]
    assert [epoch["loss"] for epoch in read_epochs(run_directory)] == pytest.approx(expected_losses, rel=LOSS_TOLERANCE)


def assert_recorded_predictions(fixture_directory, model):
    expected = read_json(fixture_directory / "expected.json")
    probabilities = [prediction["probability"] for prediction in model.predict(expected["rows"])]
    assert probabilities == pytest.approx(expected["probabilities"], abs=PREDICTION_TOLERANCE)


def test_relation_resumes_from_checkpoints_and_teacher_labels(tmp_path):
    fixture_directory = FIXTURES_DIRECTORY / "relation-resume-format-1"
    model = resume_run(re_bgru_2att, fixture_directory, tmp_path, document_epochs=1, generated_documents=0)

    assert_resumed_from_checkpoint(fixture_directory, tmp_path)
    assert_recorded_predictions(fixture_directory, model)
    # Neither teacher was fine-tuned again, which would add its checkpoint.
    assert not list(tmp_path.glob("checkpoints/*-teacher.npz"))
    expected, metrics = read_json(fixture_directory / "expected.json"), read_json(tmp_path / "metrics.json")
    assert metrics["teacher"] == expected["teacher"]
    assert metrics["names"]["rows"] == pytest.approx(expected["name_scores"])


def test_sentiment_resumes_from_checkpoint(tmp_path):
    fixture_directory = FIXTURES_DIRECTORY / "sentiment-resume-format-1"
    model = resume_run(sentiment, fixture_directory, tmp_path)

    assert_resumed_from_checkpoint(fixture_directory, tmp_path)
    assert_recorded_predictions(fixture_directory, model)


def test_sentiment_resumes_labelling_from_teacher_checkpoint(tmp_path):
    fixture_directory = FIXTURES_DIRECTORY / "sentiment-lessons-format-1"
    resume_until_export(sentiment, fixture_directory, tmp_path)

    stored = read_json(fixture_directory / "run" / "checkpoints" / "sentiment-lessons.json")
    resumed = read_json(tmp_path / "checkpoints" / "sentiment-lessons.json")
    expected_logits = read_json(fixture_directory / "expected.json")["teacher_logits"]
    assert resumed["finished"] and not stored["finished"]
    assert resumed["answers"].keys() == expected_logits.keys() > stored["answers"].keys()
    for text_hash, logits in expected_logits.items():
        assert resumed["answers"][text_hash] == pytest.approx(logits, abs=PREDICTION_TOLERANCE)
    teacher_checkpoint = Path("checkpoints", "sentiment-teacher.npz")
    assert (tmp_path / teacher_checkpoint).read_bytes() == (fixture_directory / "run" / teacher_checkpoint).read_bytes()


@pytest.mark.parametrize("task", [headline, kgnas], ids=lambda task: task.__name__)
def test_task_resumes_from_checkpoint(task, tmp_path):
    fixture_directory = FIXTURES_DIRECTORY / f"{task.__name__}-resume-format-1"
    resume_until_export(task, fixture_directory, tmp_path)

    assert_resumed_from_checkpoint(fixture_directory, tmp_path)


def test_search_resumes_from_stored_trials_and_controllers(tmp_path):
    fixture_directory = FIXTURES_DIRECTORY / "kgnas-search-format-1"
    resume_until_export(kgnas, fixture_directory, tmp_path)

    stored_trials = read_json(fixture_directory / "run" / "search.json")["trials"]
    expected, search = read_json(fixture_directory / "expected.json"), read_json(tmp_path / "search.json")
    *earlier_trials, new_trial = search["trials"]
    assert earlier_trials == stored_trials
    assert new_trial.keys() == stored_trials[-1].keys()
    assert new_trial["architecture"] == expected["architecture"]
    assert new_trial["probabilities"] == pytest.approx(expected["probabilities"], abs=PREDICTION_TOLERANCE)
