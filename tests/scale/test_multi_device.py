import json
import subprocess
import sys
from pathlib import Path

import pytest


def test_two_devices_match_one_device_with_dropout():
    script_path = Path(__file__).with_name("two_devices.py")
    process = subprocess.run([sys.executable, script_path], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    results = json.loads(process.stdout)
    assert list(results) == ["relation", "ner", "sentiment", "headline"]
    for name, result in results.items():
        assert result["replica_count"] == 2
        assert result["two_device_losses"] == pytest.approx(result["one_device_losses"], rel=1e-4), name
        assert result["relative_weight_difference"] < 0.01, name
