import gc
import json
import subprocess
import sys
from pathlib import Path

import hypothesis
import pytest

from pentad.runtime.devices import is_gpu_device
from pentad.runtime.startup import initialize_tensorflow

TESTS_DIRECTORY = Path(__file__).parent
NATIVE_LOADER_SCRIPT = TESTS_DIRECTORY / "support" / "native_loader.py"
HAS_GPU = is_gpu_device(initialize_tensorflow())

# Tracing allocates millions of long-lived objects, which frequent cycle collections would rescan.
gc.set_threshold(200_000)
pytest.register_assert_rewrite("tests.support")
hypothesis.settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("quick")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Skips GPU tests without a GPU, and runs the tests under one `conftest.py` on one xdist worker.

    The session fixtures of that file, such as a trained model, are then created only once.
    """
    for item in items:
        directories = [path for path in item.path.parents if TESTS_DIRECTORY in path.parents]
        group = next((path for path in directories if (path / "conftest.py").exists()), item.path.parent)
        item.add_marker(pytest.mark.xdist_group(group.name))
        if item.get_closest_marker("gpu") and not HAS_GPU:
            item.add_marker(pytest.mark.skip(reason="needs a CUDA GPU"))


@pytest.fixture(scope="session")
def run_command():
    """Returns a function that runs `pentad` in a subprocess. Its result's `rows` is the parsed JSON Lines output."""

    def run_pentad(*args, expected_status=0, **subprocess_options):
        command = [sys.executable, "-m", "pentad", *map(str, args)]
        process = subprocess.run(command, capture_output=True, encoding="utf-8", **subprocess_options)
        assert process.returncode == expected_status, process.stderr
        assert "Traceback" not in process.stderr
        process.rows = [json.loads(line) for line in process.stdout.splitlines() if line.startswith("{")]
        return process

    return run_pentad


@pytest.fixture(scope="session")
def run_native_loader():
    """Returns a function that runs every signature of a run in TensorFlow's C++ loader, on the `inputs` it takes."""
    import tensorflow as tf

    from pentad.artifacts.signatures import read_signatures

    def encode_feed(tensor_info, values):
        rows = [[value] for value in values] if len(tensor_info.shape or ()) == 2 else values
        return tf.as_dtype(tensor_info.dtype).as_datatype_enum, rows

    def run_signatures(run_path, **inputs):
        signatures = read_signatures(run_path / "saved_model").values()
        calls = [
            (
                {info.tensor_name: encode_feed(info, inputs[name]) for name, info in signature.inputs.items()},
                [info.tensor_name for info in signature.outputs.values()],
            )
            for signature in signatures
        ]
        request = json.dumps([str(run_path / "saved_model"), calls])
        process = subprocess.run([sys.executable, NATIVE_LOADER_SCRIPT], input=request, capture_output=True, text=True)
        assert process.returncode == 0, process.stderr
        results = zip(signatures, json.loads(process.stdout), strict=True)
        return {signature.name: dict(zip(signature.outputs, values, strict=True)) for signature, values in results}

    if sys.platform != "linux":
        pytest.skip("the loader library is located by its Linux file name")
    return run_signatures
