import subprocess
import sys
from pathlib import Path

import pytest

from pentad.plugins import load_task_plugins

TASK_NAMES = ["relation", "sentiment", "headline", "kgnas", "newword"]


@pytest.mark.parametrize("task", TASK_NAMES)
def test_help_imports_no_large_library(task):
    command = [sys.executable, "-X", "importtime", "-m", "pentad", task, "train", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    imported_modules = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "argparse" in imported_modules
    assert not imported_modules & {"numpy", "pydantic", "tensorflow"}


def test_help_has_a_distinct_summary_for_each_task(run_command):
    help_text = " ".join(run_command("--help").stdout.split())
    summaries = {name: plugin.summary for name, plugin in load_task_plugins().items()}
    assert len(set(summaries.values())) == len(TASK_NAMES)
    for name in TASK_NAMES:
        assert f"{name} {summaries[name]}" in help_text


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_full_disk_prints_one_message(run_command, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import os\nos.dup2(os.open('/dev/full', os.O_WRONLY), 1)\n")
    process = run_command("relation", "words", expected_status=2, env={"PYTHONPATH": str(tmp_path)})
    assert process.stderr == "pentad: the disk is full. Completed files are intact. Free some space.\n"
