import json

import pytest

from pentad import InputError
from pentad.runtime.cluster_spec import ClusterSpec

FIRST_WORKER = {"type": "worker", "index": 0}


@pytest.mark.parametrize(
    ("cluster", "task", "expected"),
    [
        ({"worker": ["a:1", "b:1"]}, FIRST_WORKER, ClusterSpec(2, is_chief=True)),
        ({"worker": ["a:1", "b:1"], "chief": ["c:1"]}, FIRST_WORKER, ClusterSpec(3, is_chief=False)),
        ({}, {}, ClusterSpec(1, is_chief=True)),
    ],
)
def test_tf_config_determines_worker_count_and_chief(monkeypatch, cluster, task, expected):
    monkeypatch.setenv("TF_CONFIG", json.dumps({"cluster": cluster, "task": task}))
    assert ClusterSpec.from_environment() == expected


@pytest.mark.parametrize(
    ("cluster", "task"),
    [({"worker": ["a:1"]}, {"type": "worker", "index": 1}), ({"worker": ["a:1"], "ps": ["b:1"]}, FIRST_WORKER)],
)
def test_invalid_tf_config_is_rejected(monkeypatch, cluster, task):
    monkeypatch.setenv("TF_CONFIG", json.dumps({"cluster": cluster, "task": task}))
    with pytest.raises(InputError, match="TF_CONFIG must list workers"):
        ClusterSpec.from_environment()
