"""Stored runs that are corrupt, from a newer release, or partially rewritten."""

import json
import shutil

import pytest

import kgnas
from pentad import InputError
from pentad.artifacts.metadata import METADATA_FILE
from pentad.artifacts.run_directory import RunDirectory
from tests.support.paths import FIXTURES_DIRECTORY

STORED_RUN = FIXTURES_DIRECTORY / "kgnas-format-1/links"
QUERIES = [("Brinholt", "located in", "")]


@pytest.fixture
def run_directory(tmp_path):
    return RunDirectory(shutil.copytree(STORED_RUN, tmp_path / "run"))


def override_fields(**fields):
    return lambda data: json.dumps(json.loads(data) | fields).encode()


def truncate_bytes(data):
    return data[: len(data) // 2]


@pytest.mark.parametrize(
    ("file_name", "corrupt_bytes", "message"),
    [
        ("config.json", truncate_bytes, "or is corrupt"),
        ("config.json", override_fields(format_version="1"), "or is corrupt"),
        ("config.json", override_fields(settings=None), "or is corrupt"),
        ("config.json", override_fields(format_version=2), "newer release"),
        (f"saved_model/{METADATA_FILE}", override_fields(format_version=2), "newer release"),
        (f"saved_model/{METADATA_FILE}", override_fields(labels=None), "missing or corrupt"),
        (f"saved_model/{METADATA_FILE}", lambda data: data.replace(b'"kind"', b'"mind"'), "missing or corrupt"),
        ("saved_model/saved_model.pb", truncate_bytes, "incomplete or corrupt"),
        ("saved_model/variables/variables.data-00000-of-00001", lambda data: data[::-1], "incomplete or corrupt"),
    ],
)
def test_load_rejects_corrupt_or_newer_run(run_directory, file_name, corrupt_bytes, message):
    path = run_directory.path / file_name
    path.write_bytes(corrupt_bytes(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        kgnas.load(run_directory.path)


def test_resume_rejects_corrupt_checkpoint(tmp_path, monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("pentad.training.summary_writer.SummaryWriter.write_epoch_metrics", raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        kgnas.fit(out=tmp_path, dimension=4)
    checkpoint_path = RunDirectory(tmp_path).checkpoint_path
    checkpoint_path.write_bytes(truncate_bytes(checkpoint_path.read_bytes()))
    with pytest.raises(InputError, match=r"last\.npz is missing or corrupt\. Delete it"):
        kgnas.fit(out=tmp_path, dimension=4, resume=True)


def test_finished_run_loads_while_it_is_rewritten(run_directory):
    expected = kgnas.load(run_directory.path).predict(QUERIES)
    run_directory.invalidate_metrics()
    assert not run_directory.metrics_path.exists()
    assert kgnas.load(run_directory.path).predict(QUERIES) == expected
    run_directory.mark_finished({}, 0)
    assert not run_directory.rewrite_marker_path.exists()


def test_export_removes_stale_staging_directory(tmp_path):
    (tmp_path / ".staging-stale/1").mkdir(parents=True)
    assert kgnas.export(STORED_RUN, tmp_path).name == "1"
    assert not list(tmp_path.glob(".staging-*"))
