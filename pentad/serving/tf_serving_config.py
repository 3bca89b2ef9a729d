"""Writes the files that run a folder of models in TensorFlow Serving.

TensorFlow Serving batches every signature of every model, or none. A joint signature would then give one client
another's answers. So one server has all models and no batching, and a second batches those that have none.
"""

import json
import os
from collections.abc import Collection, Mapping
from pathlib import Path

from pentad.artifacts.metadata import JOINT_SIGNATURES_KEY
from pentad.atomic_files import PathLike, write_text
from pentad.console import log
from pentad.errors import InputError
from pentad.serving.model_discovery import card_of, check_root, find_models

COMPOSE = "compose.yaml"
HEADER = "# Written by `pentad serve --write-config`, which replaces this file unless this line is removed.\n"
_BATCHING = """max_batch_size { value: 1000 }
enable_large_batch_splitting { value: true }
max_execution_batch_size { value: 64 }
batch_timeout_micros { value: 2000 }
max_enqueued_batches { value: 100 }
num_batch_threads { value: 4 }
pad_variable_length_inputs: true
"""
_MONITORING = 'prometheus_config { enable: true path: "/monitoring/prometheus/metrics" }\n'
_GPU = {"resources": {"reservations": {"devices": [{"driver": "nvidia", "count": "all", "capabilities": ["gpu"]}]}}}


def write_config(models: PathLike, folder: PathLike, *, batch: Collection[str] = ()) -> Path:
    """Gives the compose file. `batch` names models from elsewhere whose requests may be merged."""
    check_root(Path(models))
    found, folder = find_models(Path(models)), Path(folder)
    if not found:
        raise InputError(f"There is no model in {models}. Export one first.")
    latest = {name: versions[max(versions)] for name, versions in found.items()}
    for name, version in latest.items():
        if not version.name.isdecimal() or version.parent.resolve() == Path(models).resolve().parent:
            raise InputError(f"TensorFlow Serving needs numbered versions, and {name} has none. Export it first.")
    bases = {name: version.parent for name, version in latest.items()}
    batched = [name for name, version in latest.items() if _has_no_joint_signature(version, name in batch)]
    files = {
        "models.config": _model_list(bases),
        "batched.config": _model_list(batched),
        "batching.config": _BATCHING,
        "monitoring.config": _MONITORING,
        COMPOSE: _compose(bases, folder, bool(batched)),
    }
    for path in (folder / name for name in files):
        if path.exists() and not path.read_bytes().startswith(HEADER.encode()):
            raise InputError(f"{path} is not one that this command wrote. Give --write-config another folder.")
    for name, text in files.items():
        write_text(folder / name, HEADER + text)
    log.info(f"Port 8501 is to have {', '.join(bases)}; 8502, which batches, {', '.join(batched) or 'no model'}.")
    return folder / COMPOSE


def _has_no_joint_signature(version: Path, vouched: bool) -> bool:
    card = card_of(version)
    return card.get(JOINT_SIGNATURES_KEY) == [] if card else vouched


def _model_list(names: Collection[str]) -> str:
    def entry(name: str) -> str:
        own, base = (json.dumps(text, ensure_ascii=False) for text in (name, f"/models/{name}"))
        return f'  config {{ name: {own} base_path: {base} model_platform: "tensorflow" }}\n'

    return f"model_config_list {{\n{''.join(map(entry, names))}}}\n"


def _compose(bases: Mapping[str, Path], folder: Path, batching: bool) -> str:
    import yaml

    def mounted(source: Path, target: str) -> dict[str, object]:
        # Compose would take a dollar sign for the start of a variable.
        paths = (path.replace("$", "$$") for path in (os.path.relpath(source.resolve(), folder.resolve()), target))
        return {"type": "bind", **dict(zip(("source", "target"), paths, strict=True)), "read_only": True}

    def service(profile: str, port: int, *flags: str) -> dict[str, object]:
        on_gpu = profile == "gpu"
        return {
            "profiles": [profile],
            "image": f"tensorflow/serving:${{SERVING_VERSION:-latest}}{'-gpu' * on_gpu}",
            "entrypoint": ["tensorflow_model_server"],
            "command": ["--rest_api_port=8501", "--monitoring_config_file=/config/monitoring.config", *flags],
            "ports": [f"127.0.0.1:{port}:8501"],  # It has no authentication.
            "volumes": [
                mounted(folder, "/config"),
                *(mounted(base, f"/models/{name}") for name, base in bases.items()),
            ],
            "restart": "unless-stopped",
            **({"environment": {"TF_FORCE_GPU_ALLOW_GROWTH": "true"}, "deploy": _GPU} if on_gpu else {}),
        }

    batches = ["--enable_batching", "--batching_parameters_file=/config/batching.config"]
    services = {}
    for profile in ("cpu", "gpu"):
        services[profile] = service(profile, 8501, "--model_config_file=/config/models.config")
        if batching:
            services[f"{profile}-batched"] = service(
                profile, 8502, "--model_config_file=/config/batched.config", *batches
            )
    return yaml.safe_dump({"services": services}, sort_keys=False, allow_unicode=True)
