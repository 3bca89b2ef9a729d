"""Runs a SavedModel in a TensorFlow session, as TensorFlow Serving does. Closing the session frees the whole graph."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.json_format import MessageToDict
from tensorflow.core.protobuf.config_pb2 import CallableOptions

from pentad.artifacts.metadata import DEFAULT_SIGNATURE
from pentad.artifacts.signatures import SERVE_TAG, Signature, parse_signatures
from pentad.artifacts.warmup import read_warmup_requests
from pentad.errors import InputError
from pentad.runtime.devices import is_gpu_device
from pentad.serving.http_error import HTTPError
from pentad.serving.request_parser import NamedArrays

_HTTP_STATUS_BY_ERROR_CODE = {
    **dict.fromkeys([tf.errors.INVALID_ARGUMENT, tf.errors.FAILED_PRECONDITION, tf.errors.OUT_OF_RANGE], 400),
    **dict.fromkeys([tf.errors.ALREADY_EXISTS, tf.errors.ABORTED], 409),
    tf.errors.UNAUTHENTICATED: 401,
    tf.errors.PERMISSION_DENIED: 403,
    tf.errors.NOT_FOUND: 404,
    tf.errors.RESOURCE_EXHAUSTED: 429,
    tf.errors.CANCELLED: 499,
    tf.errors.UNIMPLEMENTED: 501,
    tf.errors.UNAVAILABLE: 503,
    tf.errors.DEADLINE_EXCEEDED: 504,
}
# Values of `RunOptions.inter_op_thread_pool`.
CALLER_THREAD, SESSION_THREAD_POOL = -1, 0
_NODE_NAME_PATTERN = re.compile(r"\s*\[\[.*?\]\]|\{\{.*?\}\}\s*")


class ModelSession:
    """Loads a SavedModel and runs its warm-up requests.

    Args:
        saved_model_path: The SavedModel directory.
        device: The TensorFlow device name.
        intra_op_thread_count: The number of threads that one op may use; 0 means one per core.
        is_batchable: Returns whether the requests for a signature are batched. Such a signature runs on the calling
            thread, because the batcher's other threads occupy the other cores.

    Attributes:
        signatures: The serving signatures, by name.
        signature_defs: Every `SignatureDef` as JSON, by name, for the metadata endpoint.
        batchable_signatures: The names of the signatures that `is_batchable` accepts.
        warmup_inputs: The inputs of a warm-up request, for each signature name that has one.

    Raises:
        InputError: If the model has no signature, or a warm-up request produces NaN.
    """

    def __init__(
        self, saved_model_path: Path, device: str, intra_op_thread_count: int, is_batchable: Callable[[Signature], bool]
    ) -> None:
        config = _build_session_config(device, intra_op_thread_count)
        self._session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
        try:
            with self._session.graph.as_default():
                meta_graph = tf.compat.v1.saved_model.load(self._session, [SERVE_TAG], str(saved_model_path))
            self.signatures = parse_signatures(meta_graph)
            if not self.signatures:
                raise InputError("The SavedModel has no signature.")
            self.signature_defs = {name: _convert_to_json(proto) for name, proto in meta_graph.signature_def.items()}
            self.batchable_signatures = {name for name, signature in self.signatures.items() if is_batchable(signature)}
            self._callables = {name: self._make_callable(signature) for name, signature in self.signatures.items()}
            self.warmup_inputs: dict[str, NamedArrays] = {}
            for signature_name, inputs in read_warmup_requests(saved_model_path):
                self._run_warmup_request(signature_name or DEFAULT_SIGNATURE, inputs)
        except BaseException:
            self.close()
            raise

    def run_signature(self, signature: Signature, inputs: NamedArrays) -> NamedArrays:
        """Returns the outputs of `signature` for `inputs`. A TensorFlow error is raised as an `HTTPError`."""
        try:
            outputs = self._callables[signature.name](*(inputs[name] for name in signature.inputs))
        except tf.errors.OpError as error:
            status_code = _HTTP_STATUS_BY_ERROR_CODE.get(error.error_code, 500)
            raise HTTPError(extract_error_message(error), status_code) from None
        # TensorFlow returns a scalar output as a plain value, not as an array.
        named_outputs = zip(signature.outputs.items(), outputs, strict=True)
        return {name: np.asarray(output, tensor_info.dtype) for (name, tensor_info), output in named_outputs}

    def close(self) -> None:
        """Releases the callables and the TensorFlow session."""
        self._callables = {}
        self._session.close()

    def _make_callable(self, signature: Signature) -> Callable[..., list[np.ndarray]]:
        """Compiles `signature` with a private TensorFlow API.

        The public `Session.run` would compile it during a client's first request, and adds 0.3 ms of Python overhead
        to every request.
        """
        thread_pool = CALLER_THREAD if signature.name in self.batchable_signatures else SESSION_THREAD_POOL
        options = CallableOptions(
            feed=[tensor_info.tensor_name for tensor_info in signature.inputs.values()],
            fetch=[tensor_info.tensor_name for tensor_info in signature.outputs.values()],
            run_options={"inter_op_thread_pool": thread_pool},
        )
        return self._session._make_callable_from_options(options)

    def _run_warmup_request(self, signature_name: str, inputs: NamedArrays) -> None:
        self.warmup_inputs[signature_name] = inputs
        for output_name, array in self.run_signature(self.signatures[signature_name], inputs).items():
            if array.dtype.kind == "f" and np.isnan(array).any():
                raise InputError(f"The warm-up request for {signature_name} produces NaN in the output {output_name}.")


def extract_error_message(error: BaseException) -> str:
    """Returns the message of `error`, or of the TensorFlow error that it wraps, without stack trace and node names."""
    while isinstance(error.__context__, tf.errors.OpError):
        error = error.__context__
    message = getattr(error, "message", None) or str(error) or type(error).__name__
    return _NODE_NAME_PATTERN.sub("", message).strip()[:1000]


def _convert_to_json(proto: Any) -> dict[str, Any]:
    return MessageToDict(proto, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)


def _build_session_config(device: str, intra_op_thread_count: int) -> tf.compat.v1.ConfigProto:
    # Each model has its own thread pools, so that the long ops of one model cannot block another.
    config = tf.compat.v1.ConfigProto(
        allow_soft_placement=True, use_per_session_threads=True, intra_op_parallelism_threads=intra_op_thread_count
    )
    if not is_gpu_device(device):
        config.device_count["GPU"] = 0
        config.graph_options.place_pruned_graph = True
    # A second Grappler iteration takes seconds and gives no speedup.
    config.graph_options.rewrite_options.meta_optimizer_iterations = "ONE"
    config.experimental.disable_thread_spinning = True  # Spinning threads would take CPU time from other requests.
    return config
