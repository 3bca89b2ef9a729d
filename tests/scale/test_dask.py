import os
import signal
import time
from unittest import mock

import pytest
from distributed import Client, LocalCluster

import kgnas
import newword
from newword.counting.executors import DaskNgramCounter
from newword.data.posts import SAMPLE_PATH
from pentad import InputError
from pentad.atomic_files import read_json

SEARCH_SETTINGS = {"rounds": 1, "search_dimension": 8, "trial_epochs": 0.4, "supernet_epochs": 0.2}


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def kill_busiest_worker(client):
    """Kills the worker that holds the most results. Its nanny starts an empty replacement."""
    keys_by_worker, pids_by_worker = client.has_what(), client.run(os.getpid)
    pid = pids_by_worker[max(pids_by_worker, key=lambda worker: len(keys_by_worker[worker]))]
    os.kill(pid, signal.SIGKILL)
    while pid in client.run(os.getpid, on_error="ignore").values():
        time.sleep(0.1)


def run_search_stage(run_path, **options):
    """Returns the trials of a search, which is interrupted before it trains the finalists."""
    with (
        mock.patch("kgnas.training.pipeline._train_finalists", side_effect=KeyboardInterrupt),
        pytest.raises(KeyboardInterrupt),
    ):
        kgnas.search(out=run_path, **SEARCH_SETTINGS, **options)
    return read_json(run_path / "search.json")["trials"]


def test_discovery_survives_killed_worker(client, monkeypatch):
    count_level, counted_lengths = DaskNgramCounter.count_level, []

    def kill_worker_at_length_four(counter, level, dictionary_keys):
        counted_lengths.append(level.length)
        if level.length == 4:
            kill_busiest_worker(client)
        return count_level(counter, level, dictionary_keys)

    monkeypatch.setattr(DaskNgramCounter, "count_level", kill_worker_at_length_four)
    expected = newword.discover(SAMPLE_PATH, top=100)
    assert len(expected) > 10
    assert newword.discover(SAMPLE_PATH, top=100, cluster=client.scheduler.address, shard_size=700) == expected
    assert counted_lengths == [2, 3, 4, 5, 6, 7]


def test_workers_option_starts_local_cluster(run_command):
    process = run_command("newword", "discover", SAMPLE_PATH, "--workers", 2)
    assert "cluster of 2 workers" in process.stderr
    assert process.rows == newword.discover(SAMPLE_PATH)


def test_search_survives_killed_worker(client, monkeypatch, tmp_path):
    trial_counts = []

    def kill_worker_after_first_trial(state, *_):
        trial_counts.append(len(state.trials))
        if len(state.trials) == 1:
            kill_busiest_worker(client)

    expected_trials = run_search_stage(tmp_path / "local")
    monkeypatch.setattr("kgnas.training.nas.search_loop._log_last_trial", kill_worker_after_first_trial)
    trials = run_search_stage(tmp_path / "cluster", cluster=client.scheduler.address)
    assert trial_counts == [1, 2, 3]
    for trial, expected in zip(trials, expected_trials, strict=True):
        assert trial["architecture"] == expected["architecture"]
        assert trial["score"] == pytest.approx(expected["score"], abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": 0}, "at least 1"),
        ({"workers": 2, "cluster": "a:1"}, "not both"),
        ({"cluster": "a://"}, "Cannot connect to a Dask scheduler"),
    ],
)
def test_invalid_cluster_options_are_rejected(options, message):
    with pytest.raises(InputError, match=message):
        newword.discover(SAMPLE_PATH, **options)
