"""The Python API. TensorFlow is imported only after the arguments are validated and the port is bound."""

import contextlib
import os
from collections.abc import Collection, Iterable
from pathlib import Path

from pentad.atomic_files import PathLike
from pentad.runtime.startup import disable_onednn, initialize_tensorflow
from pentad.serving.access_control import TOKEN_VARIABLE, AccessControl
from pentad.serving.limits import Limits
from pentad.serving.model_discovery import check_model_root

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8501


def serve(
    models: PathLike,
    *,
    host: str = DEFAULT_HOST,
    port: int = DEFAULT_PORT,
    token: str | None = None,
    allow_hosts: Iterable[str] = (),
    batch: Collection[str] = (),
    limits: Limits | None = None,
    device: str = "auto",
) -> None:
    """Serves models over HTTP until the process is interrupted, as `pentad serve` does.

    Args:
        models: A directory of model directories, one model directory, a run directory or a SavedModel.
        host: The address to listen on. Any address but loopback requires a token.
        port: The TCP port; 0 selects a free one.
        token: The bearer token that clients must send. By default, the environment variable `PENTAD_TOKEN`.
        allow_hosts: Host names besides loopback that a reverse proxy may forward in the `Host` header.
        batch: The names of third-party models whose default signature may be batched across requests.
        limits: The request limits. By default, `Limits()`.
        device: "auto", "cpu" or "gpu".

    Raises:
        InputError: If an argument is invalid or the address cannot be bound.
    """
    model_root = Path(models)
    check_model_root(model_root)
    access_control = AccessControl(host, port, token or os.environ.get(TOKEN_VARIABLE), allow_hosts)
    with access_control.create_listener() as listener, contextlib.suppress(KeyboardInterrupt):
        disable_onednn()
        os.environ.setdefault("TF_OVERRIDE_GLOBAL_THREADPOOL", "1")  # Lets each session size its own intra-op pool.
        device_name = initialize_tensorflow(device)
        from pentad.serving.server import run_server

        run_server(model_root, listener, access_control, batch, limits or Limits(), device_name)
