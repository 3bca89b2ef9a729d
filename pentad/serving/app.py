"""The ASGI application: it authorizes and routes every request, and converts exceptions to JSON error responses."""

from pathlib import Path
from typing import Any

import prometheus_client
from starlette.requests import ClientDisconnect
from starlette.responses import FileResponse, Response
from starlette.types import Receive, Scope, Send

from pentad.artifacts.metadata import DEFAULT_SIGNATURE
from pentad.console import log
from pentad.serving.access_control import AccessControl
from pentad.serving.http_error import HTTPError
from pentad.serving.limits import Limits
from pentad.serving.metrics import ServerMetrics
from pentad.serving.repository import ModelRepository
from pentad.serving.response_encoder import encode_arrays
from pentad.serving.rest import RestHandler
from pentad.serving.servable import Servable
from pentad.serving.transport import JSONResponse, Request
from pentad.serving.uploads import UploadHandler

_WEB_DIRECTORY = Path(__file__).parent.with_name("web")
_STATIC_FILE_BY_PATH = {
    "/": _WEB_DIRECTORY / "index.html",
    **{f"/web/{path.name}": path for path in _WEB_DIRECTORY.iterdir() if path.suffix in (".js", ".css")},
}
_STATIC_FILE_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}
_ERROR_HEADERS_BY_STATUS = {401: [(b"www-authenticate", b"Bearer")], 503: [(b"retry-after", b"1")]}
_MEDIA_TYPE_BY_SUFFIX = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}


class Application:
    """The ASGI application of `pentad serve`.

    Args:
        repository: The loaded models.
        access_control: Authorizes each request.
        limits: The request limits.
        metrics: The Prometheus metrics to update and expose.
        device_option: The `--device` value, "cpu" or "gpu", for the commands that process uploaded files.
    """

    def __init__(
        self,
        repository: ModelRepository,
        access_control: AccessControl,
        limits: Limits,
        metrics: ServerMetrics,
        device_option: str,
    ) -> None:
        self._repository = repository
        self._access_control = access_control
        self._metrics = metrics
        self._rest_handler = RestHandler(repository, limits, metrics)
        self._upload_handler = UploadHandler(limits, device_option)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            response = await self._route_request(request)
        except ClientDisconnect:
            return
        except HTTPError as error:
            # The traceback's frames reference the request, in a cycle that only the garbage collector would free.
            error.__traceback__ = error.__context__ = None
            message = str(error).encode(errors="replace").decode()
            headers = _ERROR_HEADERS_BY_STATUS.get(error.status_code, [])
            response = JSONResponse({"error": message}, error.status_code, headers)
        except Exception:
            log.exception("Unhandled exception in a request.")
            response = JSONResponse({"error": "Internal server error. See the server's log."}, 500)
        await response(scope, receive, send)

    async def _route_request(self, request: Request) -> JSONResponse | Response:
        path = request.path
        is_public_path = path in _STATIC_FILE_BY_PATH or path == "/health"
        self._access_control.authorize_request(request.headers, is_public_path)
        if path.startswith("/v1/"):
            return await self._rest_handler.handle_request(request)
        match request.method, path:
            case "GET" | "HEAD", _ if file_path := _STATIC_FILE_BY_PATH.get(path):
                media_type = _MEDIA_TYPE_BY_SUFFIX[file_path.suffix]
                return FileResponse(file_path, headers=_STATIC_FILE_HEADERS, media_type=media_type)
            case "GET" | "HEAD", "/health":
                if not self._repository.servables:
                    raise HTTPError("No model is loaded.", 503)
                return JSONResponse({"status": "ok"})
            case "GET", "/metrics" | "/monitoring/prometheus/metrics":
                exposition = prometheus_client.generate_latest(self._metrics.registry)
                return Response(exposition, media_type=prometheus_client.CONTENT_TYPE_PLAIN_0_0_4)
            case "GET", "/models":
                servables = sorted(self._repository.servables.items())
                return JSONResponse({"models": [_describe_servable(servable) for _, servable in servables]})
            case "POST", _ if path.startswith("/files/"):
                servable = self._rest_handler.get_servable(path.removeprefix("/files/"))
                return await self._upload_handler.handle_request(request, servable)
        raise HTTPError(f"No route matches {request.method} {path[:200]}.", 404)


def _describe_servable(servable: Servable) -> dict[str, Any]:
    """Returns one entry of `GET /models`, which is the web page's only source of information on a model."""
    return {
        "name": servable.name,
        "version": servable.version,
        "card": servable.metadata,
        "signatures": list(servable.signatures),
        "example": encode_arrays(servable.session.warmup_inputs.get(DEFAULT_SIGNATURE, {})),
    }
