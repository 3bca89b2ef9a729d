"""The role of this process in the TensorFlow cluster that `TF_CONFIG` defines."""

import dataclasses
import json
import os

from pentad.errors import InputError

_JOB_NAMES = ("chief", "worker")
_EXAMPLE = '{"cluster": {"worker": ["first:2222", "second:2222"]}, "task": {"type": "worker", "index": 0}}'


@dataclasses.dataclass(frozen=True)
class ClusterSpec:
    """The number of workers, including the chief, and whether this process is the chief."""

    worker_count: int = 1
    is_chief: bool = True

    @classmethod
    def from_environment(cls) -> "ClusterSpec":
        """Parses `TF_CONFIG`. The chief is the task of type "chief" or, if there is none, worker 0."""
        try:
            config = json.loads(os.environ.get("TF_CONFIG") or "{}")
            if not config.get("cluster"):
                return cls()
            cluster, current_task = config["cluster"], (config["task"]["type"], int(config["task"]["index"]))
            tasks = [(job, index) for job in _JOB_NAMES for index in range(len(cluster.get(job, [])))]
            if all(job in _JOB_NAMES and isinstance(addresses, list) for job, addresses in cluster.items()):
                return cls(len(tasks), tasks.index(current_task) == 0)
        except ValueError, LookupError, TypeError, AttributeError:
            pass
        raise InputError(
            f"TF_CONFIG must list workers, with or without a chief, and name one of them, as in {_EXAMPLE}."
        )
