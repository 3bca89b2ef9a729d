import concurrent.futures
import contextlib
import http.client
import json
import os
import re
import shutil
import subprocess
import sys
import time

import pytest
import tensorflow as tf

from pentad.artifacts.metadata import EXTRA_ASSETS_DIRECTORY
from pentad.artifacts.saved_model import write_saved_model
from tests.support.paths import FIXTURES_DIRECTORY


class ServerClient:
    """An HTTP client for a server on loopback that serves the directory `model_root`."""

    def __init__(self, port, model_root):
        self.port = port
        self.model_root = model_root

    def send_request(self, path, body=None, headers=()):
        """Sends a GET, or a POST if there is a `body`. The response has `data` and, if that is JSON, `json`."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            connection.request("GET" if data is None else "POST", path, data, dict(headers))
            response = connection.getresponse()
            response.data = response.read()
        response.json = json.loads(response.data) if response.headers["content-type"] == "application/json" else None
        return response

    def predict(self, model_name, **body):
        """Returns the `predictions` or `outputs` of a predict request that must succeed."""
        response = self.send_request(f"/v1/models/{model_name}:predict", body)
        assert response.status == 200, response.data
        (content,) = response.json.values()
        return content

    def predict_concurrently(self, model_name, bodies):
        """Sends one predict request per body, each from its own thread, and returns the responses."""
        with concurrent.futures.ThreadPoolExecutor(len(bodies)) as executor:
            return list(executor.map(lambda body: self.send_request(f"/v1/models/{model_name}:predict", body), bodies))

    def wait_for_state(self, model_name, version, expected_state, has_error=False):
        """Polls until `version` is in `expected_state`, with an error message if `has_error`. Returns that message."""
        for _ in range(600):
            content = self.send_request(f"/v1/models/{model_name}/versions/{version}").json
            for version_status in content.get("model_version_status", []):
                error_message = version_status["status"]["error_message"]
                if version_status["state"] == expected_state and bool(error_message) == has_error:
                    return error_message
            time.sleep(0.05)
        raise AssertionError(content)


@pytest.fixture(scope="session")
def start_server():
    """Returns a context manager that runs `pentad serve` on a free loopback port, and checks that it exits cleanly."""

    @contextlib.contextmanager
    def run_server_process(model_root, *options, token=""):
        command = [sys.executable, "-m", "pentad", "serve", model_root, "--port=0", *options]
        environment = {**os.environ, "PENTAD_TOKEN": token}
        with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8", env=environment) as process:
            try:
                stderr_text = ""
                while not (url_match := re.search(r"http://127.0.0.1:(\d+)/", stderr_text)):
                    stderr_text += (line := process.stderr.readline())
                    assert line, stderr_text
                yield ServerClient(int(url_match[1]), model_root)
            finally:
                process.terminate()
            stderr_text += process.communicate(timeout=60)[1]
            assert process.returncode == 0, stderr_text
            assert "Traceback" not in stderr_text

    return run_server_process


@pytest.fixture(scope="session")
def save_toy_model():
    """Returns a function that atomically writes a SavedModel of no installed task.

    Its default signature returns each text with "!" appended, the batch size and the variable `weight`. It fails on
    the text "fail". Its signature `joint` combines all rows.
    """

    def save_model(directory, weight=1.0, has_metadata=True):
        module = tf.Module()
        module.weight = tf.Variable(weight)

        def echo_text(text):
            with tf.control_dependencies([tf.Assert(tf.reduce_all(text != "fail"), ["Invalid text."])]):
                shape = tf.shape(text)
                return {
                    "text": text + "!",
                    "batch_size": tf.fill(shape, shape[0]),
                    "weight": tf.fill(shape, module.weight),
                }

        def transform_numbers(x, n, flag):
            return {"x": 2 * x, "n": n + 1, "flag": ~flag}

        def join_rows(text, suffix):
            return {"joined": tf.strings.reduce_join(text + suffix), "tiled": tf.tile(text, [2])}

        text_spec = tf.TensorSpec([None], tf.string, "text")
        number_specs = [
            tf.TensorSpec([None, 2], tf.float32, "x"),
            tf.TensorSpec([None], tf.int32, "n"),
            tf.TensorSpec([None], tf.bool, "flag"),
        ]
        signatures = {
            "serving_default": tf.function(echo_text, [text_spec], autograph=False),
            "numbers": tf.function(transform_numbers, number_specs, autograph=False),
            "raw": tf.function(lambda text: {"text_bytes": text}, [text_spec], autograph=False),
            "joint": tf.function(join_rows, [text_spec, tf.TensorSpec([], tf.string, "suffix")], autograph=False),
        }
        temporary_path = directory.with_name(".temporary")
        warmup_inputs = {"serving_default": {"text": ["a"]}}
        metadata = {"task": "toy", "labels": [], "sample": False}
        write_saved_model(module, signatures, warmup_inputs, metadata, temporary_path, joint_signatures=["joint"])
        if not has_metadata:
            shutil.rmtree(temporary_path / EXTRA_ASSETS_DIRECTORY)
        return temporary_path.rename(directory)

    return save_model


@pytest.fixture(scope="session")
def run_paths():
    """A stored run of each model type, by the name under which `server` serves it."""
    return {
        "sentiment-model": FIXTURES_DIRECTORY / "sentiment-format-1/run",
        "relation-model": FIXTURES_DIRECTORY / "relation-names-format-1",
        "headline-model": FIXTURES_DIRECTORY / "headline-format-1/run",
        "links-model": FIXTURES_DIRECTORY / "kgnas-format-1/links",
        "alignment-model": FIXTURES_DIRECTORY / "kgnas-format-1/alignment",
    }


@pytest.fixture(scope="session")
def server(start_server, save_toy_model, run_paths, tmp_path_factory):
    """The client of a server with the stored runs, a toy model with metadata, and a third-party one without."""
    model_root = tmp_path_factory.mktemp("models")
    for model_name, run_path in run_paths.items():
        shutil.copytree(run_path / "saved_model", model_root / model_name / "1")
    save_toy_model(model_root / "toy" / "007")
    save_toy_model(model_root / "外来 model" / "1", has_metadata=False)
    with start_server(model_root, "--max-file=100000", "--allow-host=models.example") as client:
        yield client
