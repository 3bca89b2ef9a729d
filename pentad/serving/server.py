"""Loads the models, then runs uvicorn and the polling of the model directory on one event loop."""

import asyncio
import gc
import socket
import sys
from collections.abc import Collection
from pathlib import Path

import uvicorn

from pentad.console import log
from pentad.runtime.devices import is_gpu_device
from pentad.serving.access_control import AccessControl
from pentad.serving.app import Application
from pentad.serving.limits import Limits
from pentad.serving.metrics import ServerMetrics
from pentad.serving.repository import ModelRepository
from pentad.serving.servable import Servable

# Longer than the idle timeout of proxies and clients, so that they never write to a closed connection.
KEEP_ALIVE_TIMEOUT_SECONDS = 75


def run_server(
    model_root: Path,
    listener: socket.socket,
    access_control: AccessControl,
    batchable_models: Collection[str],
    limits: Limits,
    device: str,
) -> None:
    """Serves models until the process is interrupted.

    Args:
        model_root: The directory to load models from.
        listener: The listening socket.
        access_control: Authorizes each request.
        batchable_models: The names of third-party models whose default signature may be batched.
        limits: The request limits.
        device: The TensorFlow device name, such as "/CPU:0".
    """
    metrics = ServerMetrics()

    def load_servable(name: str, version: int, saved_model_path: Path) -> Servable:
        return Servable(name, version, saved_model_path, device, name in batchable_models, limits, metrics)

    repository = ModelRepository(model_root, load_servable, metrics)
    uvicorn_config = uvicorn.Config(
        Application(repository, access_control, limits, metrics, "gpu" if is_gpu_device(device) else "cpu"),
        interface="asgi3",
        http="zttp",
        lifespan="off",
        ws="none",
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_TIMEOUT_SECONDS,
        timeout_graceful_shutdown=limits.max_wait,
    )

    async def serve_models() -> None:
        await repository.refresh_models()
        model_names = ", ".join(sorted(repository.servables)) or "no model yet"
        log.info(f"Serving {model_names} on {device.removeprefix('/')} at {_format_url(listener)}")
        async with asyncio.TaskGroup() as task_group:
            polling_task = task_group.create_task(repository.poll_models())
            await uvicorn.Server(uvicorn_config).serve([listener])
            polling_task.cancel()

    # By default, each step of a request could wait 5 ms for the GIL while a thread loads a version.
    sys.setswitchinterval(0.0001)
    gc.freeze()  # The collection after a version swap then skips TensorFlow's own objects.
    gc.set_threshold(10_000)  # The command line sets a higher threshold, which suits only short-lived commands.
    asyncio.run(serve_models(), loop_factory=uvicorn_config.get_loop_factory())


def _format_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
