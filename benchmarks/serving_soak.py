"""Runs a time-limited soak test of `pentad serve`, with malformed requests, version swaps and one corrupt version."""

import argparse
import collections
import json
import random
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import uvloop

from benchmarks.harness.http_load import ServerProcess, encode_post_request, generate_load, read_instances, start_server
from pentad.artifacts.metadata import SAVED_MODEL_FILE
from pentad.serving.model_discovery import find_models
from pentad.tables import write_table

PREDICT_PATH = "/v1/models/model:predict"
CLIENT_COUNT, MALFORMED_FRACTION, INTERVAL_COUNT = 32, 0.05, 10


def make_malformed_bodies(instance: dict[str, str]) -> list[Any]:
    """Returns request bodies that must be rejected with status 400, based on the valid `instance`."""
    return [
        b'{"instances": [',
        b"\xff\xfe\x00",
        b"[" * 50_000,
        {"instances": []},
        {"instances": [instance, None]},
        {"instances": [dict.fromkeys(instance, 7)]},
        {"instances": [dict.fromkeys(instance, "a" * 100_001)]},
        {"instances": [instance], "signature_name": "none"},
        {"inputs": {name: [[text]] for name, text in instance.items()}},
    ]


def add_version(saved_model_path: Path, model_directory: Path, version: int, corrupt: bool) -> None:
    """Atomically copies `saved_model_path` into `model_directory` as `version`, truncated if `corrupt`."""
    temporary_path = Path(shutil.copytree(saved_model_path, model_directory / "staging"))
    if corrupt:
        (temporary_path / SAVED_MODEL_FILE).write_bytes((temporary_path / SAVED_MODEL_FILE).read_bytes()[:100_000])
    temporary_path.rename(model_directory / str(version))


async def run_soak_test(
    server: ServerProcess,
    saved_model_path: Path,
    model_directory: Path,
    bodies: Sequence[Any],
    valid_count: int,
    duration_seconds: float,
) -> None:
    """Prints the outcomes of each interval, and adds a version of `saved_model_path` in every second one.

    Each of the first `valid_count` `bodies` must always get the same prediction, and the others status 400.
    """
    order = random.Random(0).sample(range(len(bodies)), len(bodies))
    requests = [encode_post_request(PREDICT_PATH, bodies[index]) for index in order]
    first_predictions: dict[int, tuple[str, float]] = {}
    counts: collections.Counter[str] = collections.Counter()
    versions = set()

    def check_response(request_index: int, status: int, head: bytes, body: bytes) -> None:
        if order[request_index] >= valid_count:
            counts["rejected" if status == 400 else "failed"] += 1
        elif status != 200:
            counts["failed"] += 1
        else:
            (prediction,) = json.loads(body)["predictions"]
            label, probability = prediction["predicted"], prediction["probability"]
            expected_label, expected_probability = first_predictions.setdefault(request_index, (label, probability))
            is_unchanged = label == expected_label and abs(probability - expected_probability) < 1e-5
            counts["succeeded" if is_unchanged else "failed"] += 1
            versions.add(int(head.partition(b"pentad-version: ")[2].partition(b"\r")[0]))

    for interval in range(INTERVAL_COUNT):
        counts.update(succeeded=0, rejected=0, failed=0)
        if interval % 2:
            add_version(saved_model_path, model_directory, interval + 1, corrupt=interval == 5)
        interval_seconds = duration_seconds / INTERVAL_COUNT
        metrics = await generate_load(server.port, requests, CLIENT_COUNT, interval_seconds, check_response)
        metrics = {name: round(value, 1) for name, value in {**metrics, "MB": server.read_resident_megabytes()}.items()}
        write_table([{"interval": interval, "versions": sorted(versions), **counts, **metrics}])
        versions.clear()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a classifier's model directory, or its run")
    parser.add_argument("rows", type=Path, help="a table with the signature's inputs")
    parser.add_argument("--fields", nargs="+", default=["text"])
    parser.add_argument("--seconds", type=float, default=300)
    args = parser.parse_args()
    instances = read_instances(args.rows, args.fields)
    malformed_bodies = make_malformed_bodies(instances[0])
    repeat_count = round(MALFORMED_FRACTION * len(instances) / len(malformed_bodies))
    bodies = [{"instances": [instance]} for instance in instances] + malformed_bodies * repeat_count
    (versions,) = find_models(args.model).values()
    saved_model_path = versions[max(versions)]
    with tempfile.TemporaryDirectory() as root:
        model_directory = Path(root, "model")
        add_version(saved_model_path, model_directory, 1, corrupt=False)
        with start_server("pentad", "serve", root, "--port", 0) as server:
            uvloop.run(run_soak_test(server, saved_model_path, model_directory, bodies, len(instances), args.seconds))


if __name__ == "__main__":
    main()
