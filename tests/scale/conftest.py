import json
import os
import socket
import subprocess
import sys

import pytest


@pytest.fixture
def start_workers():
    """Returns a function that runs Python with the same arguments as two loopback workers, in `worker-INDEX/`."""
    processes = []

    def start_processes(directory, *python_args):
        with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
            addresses = [f"127.0.0.1:{listener.getsockname()[1]}" for listener in (first, second)]
        for index in range(2):
            (worker_directory := directory / f"worker-{index}").mkdir(exist_ok=True)
            tf_config = json.dumps({"cluster": {"worker": addresses}, "task": {"type": "worker", "index": index}})
            process = subprocess.Popen(
                [sys.executable, *map(str, python_args)],
                cwd=worker_directory,
                env=os.environ | {"TF_CONFIG": tf_config},
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
            processes.append(process)
        return processes[-2:]

    yield start_processes
    for process in processes:
        process.kill()
        process.communicate()
