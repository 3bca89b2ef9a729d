import os
import subprocess
import sys

import pytest


def test_help_imports_no_large_library():
    command = [sys.executable, "-X", "importtime", "-m", "pentad", "serve", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    imported_modules = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "pentad.serving.api" in imported_modules
    assert not imported_modules & {"numpy", "pydantic", "tensorflow", "starlette", "uvicorn"}


@pytest.mark.parametrize(
    ("options", "token", "expected_message"),
    [
        (["--port=0"], "short", "16 or more"),
        (["--port=70000"], "", "--port must be"),
        (["--port=0", "--max-rows=0"], "", "--max-rows must be at least 1"),
    ],
)
def test_invalid_options_are_rejected(run_command, tmp_path, options, token, expected_message):
    environment = {**os.environ, "PENTAD_TOKEN": token}
    assert expected_message in run_command("serve", tmp_path, *options, expected_status=2, env=environment).stderr


def test_port_in_use_is_rejected(run_command, server, tmp_path):
    assert "Choose another --port" in run_command("serve", tmp_path, "--port", server.port, expected_status=2).stderr


def test_non_empty_directory_without_models_is_rejected(run_command, tmp_path):
    (tmp_path / "posts.csv").touch()
    assert "There is no model in" in run_command("serve", tmp_path, "--port=0", expected_status=2).stderr
