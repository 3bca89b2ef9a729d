"""Tests that every neural network task inherits."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pentad import InputError

STANDALONE_EXPORT_SCRIPT = Path(__file__).with_name("standalone_export.py")


def assert_nested_close(actual, expected, tolerance):
    """Compares nested lists and dicts: floats within the absolute `tolerance`, and all other values exactly."""
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys()
        for key in expected:
            assert_nested_close(actual[key], expected[key], tolerance)
    elif isinstance(expected, list):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_nested_close(actual_item, expected_item, tolerance)
    else:
        assert actual == (pytest.approx(expected, abs=tolerance) if isinstance(expected, float) else expected)


def run_standalone_export(saved_model_path, rows):
    """Returns the default signature's outputs for each of `rows`, from a new process that does not import pentad."""
    inputs = json.dumps({name: [row[name] for row in rows] for name in rows[0]})
    command = [sys.executable, STANDALONE_EXPORT_SCRIPT, saved_model_path]
    process = subprocess.run(command, input=inputs, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    outputs = json.loads(process.stdout)
    return [dict(zip(outputs, values, strict=True)) for values in zip(*outputs.values(), strict=True)]


def interrupt_second_epoch_once(trainer_class, monkeypatch):
    """Raises `KeyboardInterrupt` the first time `trainer_class` starts epoch 2. Returns the list of started epochs."""
    build_dataset, started_epochs = trainer_class.build_dataset, []

    def record_epoch(trainer, epoch):
        started_epochs.append(epoch)
        if started_epochs == [1, 2]:
            raise KeyboardInterrupt
        return build_dataset(trainer, epoch)

    monkeypatch.setattr(trainer_class, "build_dataset", record_epoch)
    return started_epochs


class TaskTestSuite:
    """Export, resume and batch invariance tests.

    A subclass sets the attributes below. Its package's `conftest.py` provides these fixtures:

    - `fit_model(output_directory, **options)`: trains a small model for at least two epochs, and returns it.
    - `trained_run`: the run directory of one `fit_model` call, moved after training.
    - `predictor`: the model loaded from `trained_run`.

    The subclass also provides the fixture `input_rows`: at least six dicts whose keys are the inputs of the default
    signature. They should differ in length and include an invalid row.

    Attributes:
        package: The task's package.
        spec: Its `TaskSpec`.
        trainer_class: The trainer of its main model.
    """

    package = spec = trainer_class = None

    def assert_signature_matches(self, signature_outputs, result, tolerance):
        """Asserts that one row's `signature_outputs` agree with its `result` from `predict`; here for a classifier."""
        assert signature_outputs["predicted"] == (result["predicted"] or "")
        assert signature_outputs["probability"] == pytest.approx(result["probability"] or 0, abs=tolerance)

    def use_small_chunks(self, predictor, monkeypatch):
        """Makes `predictor` split `input_rows` into several chunks."""
        monkeypatch.setattr(predictor, "chunk_characters", 100)

    def assert_export_matches(self, saved_model_path, predictor, rows, tolerance=1e-5):
        """Asserts that the SavedModel at `saved_model_path`, run without pentad, agrees with `predictor` on `rows`."""
        for outputs, result in zip(run_standalone_export(saved_model_path, rows), predictor.predict(rows), strict=True):
            assert outputs["error"] == result.get("error", "")
            self.assert_signature_matches(outputs, result, tolerance)

    def test_export_runs_without_run_directory_or_pentad(
        self, trained_run, predictor, input_rows, run_command, tmp_path
    ):
        run_copy = shutil.copytree(trained_run, tmp_path / "run")
        version_path = Path(run_command(self.spec.name, "export", run_copy, "--to", tmp_path / "models").stdout.strip())
        assert version_path == tmp_path / "models" / "1"
        shutil.rmtree(run_copy)
        moved_path = version_path.rename(tmp_path / "moved")

        graph_bytes = (moved_path / "saved_model.pb").read_bytes()
        assert b"PyFunc" not in graph_bytes
        assert b"CudnnRNN" not in graph_bytes
        self.assert_export_matches(moved_path, predictor, input_rows)
        assert self.package.load(moved_path).predict(input_rows) == predictor.predict(input_rows)

    def test_resumed_run_matches_uninterrupted_run(self, fit_model, predictor, input_rows, tmp_path, monkeypatch):
        started_epochs = interrupt_second_epoch_once(self.trainer_class, monkeypatch)
        with pytest.raises(KeyboardInterrupt):
            fit_model(tmp_path)
        with pytest.raises(InputError, match="unfinished"):
            self.package.load(tmp_path)
        resumed_predictor = fit_model(tmp_path, resume=True)

        assert started_epochs[:3] == [1, 2, 2]
        assert_nested_close(resumed_predictor.predict(input_rows), predictor.predict(input_rows), 1e-4)

    def test_prediction_is_independent_of_other_rows(self, predictor, input_rows):
        expected = predictor.predict(input_rows)
        assert_nested_close([predictor.predict([row])[0] for row in input_rows], expected, 1e-5)
        assert_nested_close(predictor.predict(input_rows[::-1]), expected[::-1], 1e-5)

    def test_prediction_is_independent_of_chunk_size(self, predictor, input_rows, monkeypatch):
        call_function, calls = predictor.call_function, []

        def record_call(*args, **kwargs):
            calls.append(args)
            return call_function(*args, **kwargs)

        monkeypatch.setattr(predictor, "call_function", record_call)
        expected = predictor.predict(input_rows)
        assert len(calls) == 1
        calls.clear()
        self.use_small_chunks(predictor, monkeypatch)
        assert_nested_close(predictor.predict(input_rows), expected, 1e-5)
        assert len(calls) > 1

    @pytest.mark.gpu
    def test_export_from_gpu_runs_on_any_device(self, fit_model, input_rows, tmp_path, monkeypatch):
        gpu_predictor = fit_model(tmp_path, device="gpu")
        self.assert_export_matches(tmp_path / "saved_model", gpu_predictor, input_rows, 1e-2)
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
        self.assert_export_matches(tmp_path / "saved_model", gpu_predictor, input_rows, 1e-2)
