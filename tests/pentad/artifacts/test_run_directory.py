import pytest

from pentad import InputError
from pentad.artifacts.run_directory import RunDirectory, open_finished_run, select_run_directory
from pentad.artifacts.run_locking import lock_run_directory

DATA_DESCRIPTION = {"train": {"name": "a.csv", "sha256": "1"}}


@pytest.fixture
def unfinished_run(tmp_path):
    with lock_run_directory(RunDirectory(tmp_path), "toy", {"units": 8, "epochs": 2}, DATA_DESCRIPTION, resume=False):
        return RunDirectory(tmp_path)


@pytest.mark.parametrize(
    ("settings", "data_description", "resume", "message"),
    [
        ({"units": 8}, DATA_DESCRIPTION, False, "not empty"),
        ({"units": 9}, DATA_DESCRIPTION, True, "started with units=8"),
        ({"units": 8}, {"train": {"sha256": "2"}}, True, "train data differs"),
        ({"units": 8}, {**DATA_DESCRIPTION, "dev": {"sha256": "2"}}, True, "dev data differs"),
    ],
)
def test_lock_rejects_overwrite_and_changed_inputs(unfinished_run, settings, data_description, resume, message):
    expected_config = unfinished_run.config_path.read_bytes()
    with (
        pytest.raises(InputError, match=message),
        lock_run_directory(unfinished_run, "toy", settings, data_description, resume),
    ):
        pass
    assert unfinished_run.config_path.read_bytes() == expected_config


def test_directory_is_reusable_after_input_error_before_training(tmp_path):
    for units in (8, 9):
        with (
            pytest.raises(InputError, match="one label"),
            lock_run_directory(RunDirectory(tmp_path), "toy", {"units": units}, DATA_DESCRIPTION, resume=False),
        ):
            raise InputError("one label")


def test_lock_is_exclusive(unfinished_run):
    args = (unfinished_run, "toy", {"units": 8, "epochs": 5}, DATA_DESCRIPTION, True)
    with lock_run_directory(*args), pytest.raises(InputError, match="Another process"), lock_run_directory(*args):
        pass


def test_resume_rejects_directory_with_foreign_config(tmp_path):
    (tmp_path / "config.json").write_text('{"foreign": 1}')
    with (
        pytest.raises(InputError, match="not a run directory"),
        lock_run_directory(RunDirectory(tmp_path), "toy", {}, DATA_DESCRIPTION, resume=True),
    ):
        pass


def test_open_finished_run_names_the_cause_of_failure(unfinished_run):
    for task, message in [("toy", "unfinished.*--resume"), ("other", "contains a toy model")]:
        with pytest.raises(InputError, match=message):
            open_finished_run(unfinished_run.path, task)
    unfinished_run.config_path.write_text('{"format_version": 999, "task": "toy"}')
    with pytest.raises(InputError, match="Upgrade"):
        open_finished_run(unfinished_run.path, "toy")


def test_default_directories_are_numbered(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for expected_name in ("toy", "toy-2", "toy-3"):
        directory = select_run_directory(None, "toy", resume=False).path
        directory.mkdir(parents=True)
        assert directory.name == select_run_directory(None, "toy", resume=True).path.name == expected_name
