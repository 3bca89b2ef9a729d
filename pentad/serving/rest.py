"""TensorFlow Serving's REST endpoints: model status, metadata and predict.

Error messages that TensorFlow Serving also has use its wording, because clients may match on it.
"""

import re
import time

from starlette.requests import ClientDisconnect

from pentad.artifacts.metadata import DEFAULT_SIGNATURE
from pentad.serving.http_error import HTTPError
from pentad.serving.limits import Limits
from pentad.serving.metrics import ServerMetrics
from pentad.serving.repository import ModelRepository
from pentad.serving.request_parser import parse_inputs, parse_json_object
from pentad.serving.response_encoder import build_predict_response
from pentad.serving.servable import Servable
from pentad.serving.transport import BodyReader, JSONResponse, Request

_ROUTE_PATTERN = re.compile(
    r"/v1/models/(?P<name>[^/:]+)(?:/versions/(?P<version>[0-9]{1,18})|/labels/(?P<label>[^/:]+))?"
    r"(?P<action>|/metadata|:predict|:classify|:regress)"
)


class RestHandler:
    """Handles the requests under `/v1/` for the models in `repository`, within `limits`, and updates `metrics`."""

    def __init__(self, repository: ModelRepository, limits: Limits, metrics: ServerMetrics) -> None:
        self._repository = repository
        self._limits = limits
        self._metrics = metrics
        self._body_reader = BodyReader(limits)

    async def handle_request(self, request: Request) -> JSONResponse:
        """Returns the response to `request`, or raises `HTTPError`."""
        method, path = request.method, request.path
        if (method, path) == ("GET", "/v1/models"):
            raise HTTPError("Missing model name in request.")
        route = _ROUTE_PATTERN.fullmatch(path)
        if not route or method != ("POST" if route["action"].startswith(":") else "GET"):
            raise HTTPError(f"Malformed request: {method} {path[:200]}")
        if route["label"]:
            raise HTTPError(f"Unrecognized servable version label: {route['label']}")
        model_name = route["name"]
        version = int(route["version"]) if route["version"] else None
        match route["action"]:
            case "":
                return self._get_status(model_name, version)
            case "/metadata":
                return _build_metadata_response(self.get_servable(model_name, version))
            case ":predict":
                return await self._handle_predict(request, model_name, version)
        self.get_servable(model_name, version)  # An unknown model takes precedence over an unsupported action.
        raise HTTPError("Only :predict is supported, not the signatures that take a tf.Example.")

    def get_servable(self, model_name: str, version: int | None = None) -> Servable:
        """Returns the live servable of `model_name`. Raises `HTTPError` 404 if there is none or it is not `version`."""
        servable = self._repository.servables.get(model_name)
        if not servable or version not in (None, servable.version):
            servable_id = f"Latest({model_name})" if version is None else f"Specific({model_name}, {version})"
            raise HTTPError(f"Servable not found for request: {servable_id}", 404)
        return servable

    def _get_status(self, model_name: str, requested_version: int | None) -> JSONResponse:
        version_states = sorted(self._repository.version_states.get(model_name, {}).items(), reverse=True)
        statuses = [
            {"version": str(version), **state.get_status()}
            for version, state in version_states
            if requested_version in (None, version)
        ]
        if not statuses:
            description = "any versions" if requested_version is None else f"version {requested_version}"
            raise HTTPError(f"Could not find {description} of model {model_name}", 404)
        return JSONResponse({"model_version_status": statuses})

    async def _handle_predict(self, request: Request, model_name: str, version: int | None) -> JSONResponse:
        """Reads the body, runs the prediction, and records the status and latency."""
        start_time, status_code, body = time.perf_counter(), 500, bytearray()
        try:
            await self._body_reader.read_body(request, body)
            response = await self._run_prediction(body, model_name, version)
            status_code = response.status_code
            return response
        except ClientDisconnect:
            status_code = 499
            raise
        except HTTPError as error:
            status_code = error.status_code
            raise
        finally:
            self._body_reader.release_body(body)
            model_label = model_name if model_name in self._repository.version_states else ""
            self._metrics.record_request(model_label, status_code, time.perf_counter() - start_time)

    async def _run_prediction(self, body: bytearray, model_name: str, version: int | None) -> JSONResponse:
        document = parse_json_object(body)
        signature_name = document.get("signature_name", "")
        if not isinstance(signature_name, str):
            raise HTTPError("'signature_name' key must be a string value.")
        signature_name = signature_name or DEFAULT_SIGNATURE
        servable = self.get_servable(model_name, version)
        if not (signature := servable.signatures.get(signature_name)):
            raise HTTPError(f'Serving signature name: "{signature_name[:100]}" not found in signature def')
        pending_outputs = servable.batcher.submit(signature, parse_inputs(document, signature, self._limits))
        is_row_format = "instances" in document
        del document  # It can take many times the memory of the body, which is all that `BodyReader` counts.
        content = build_predict_response(await pending_outputs, is_row_format)
        return JSONResponse(content, 200, servable.response_headers)


def _build_metadata_response(servable: Servable) -> JSONResponse:
    model_spec = {"name": servable.name, "signature_name": "", "version": str(servable.version)}
    metadata = {"signature_def": {"signature_def": servable.session.signature_defs}}
    return JSONResponse({"model_spec": model_spec, "metadata": metadata})
