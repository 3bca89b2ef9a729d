"""Compares the throughput and latency of `pentad serve` with a plain FastAPI wrapper around the same SavedModel."""

import argparse
import itertools
import random
from pathlib import Path

import uvloop

from benchmarks.harness.http_load import encode_post_request, generate_load, read_instances, start_server
from pentad.serving.model_discovery import find_models
from pentad.tables import write_table

WARMUP_SECONDS = 1


def check_success(request_index: int, status: int, head: bytes, body: bytes) -> None:
    """A `ResponseCheck` that exits unless `status` is 200."""
    if status != 200:
        raise SystemExit(f"Request {request_index} got status {status}: {body[:200]!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a model directory, or a run")
    parser.add_argument("rows", type=Path, help="a table with the signature's inputs")
    parser.add_argument("--fields", nargs="+", default=["text"])
    parser.add_argument("--loads", nargs="+", default=["1x1", "32x1", "1x500"], metavar="CLIENTSxROWS")
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    instances = read_instances(args.rows, args.fields)
    random.Random(0).shuffle(instances)
    ((model_name, versions),) = find_models(args.model).items()
    with (
        start_server("pentad", "serve", args.model, "--port", 0) as pentad_server,
        start_server("benchmarks.baselines.fastapi_server", versions[max(versions)]) as fastapi_server,
    ):
        endpoints = {"pentad": (pentad_server, f"/v1/models/{model_name}:predict")}
        endpoints |= {f"FastAPI, {mode}": (fastapi_server, f"/{mode}") for mode in ("threads", "loop")}
        for load in args.loads:
            client_count, row_count = map(int, load.split("x"))
            bodies = [{"instances": batch} for batch in itertools.batched(instances, row_count, strict=False)]
            rounds: dict[str, list[dict[str, float]]] = {label: [] for label in endpoints}
            # The servers alternate, so that a drift in machine speed affects all of them equally.
            for seconds in [WARMUP_SECONDS, *[args.seconds] * args.rounds]:
                for label, (server, path) in endpoints.items():
                    requests = [encode_post_request(path, body) for body in bodies]
                    metrics = uvloop.run(generate_load(server.port, requests, client_count, seconds, check_success))
                    rounds[label].append(metrics)
            for label, (_, *timed_rounds) in rounds.items():
                median_round = sorted(timed_rounds, key=lambda metrics: metrics["per_second"])[len(timed_rounds) // 2]
                cells = {name: round(value, 1) for name, value in median_round.items()}
                write_table([{"server": label, "clients": client_count, "rows": row_count, **cells}])
        for label, server in (("pentad", pentad_server), ("FastAPI", fastapi_server)):
            megabytes = server.read_resident_megabytes()
            write_table([{"server": label, "start_s": round(server.startup_seconds, 1), "MB": megabytes}])


if __name__ == "__main__":
    main()
