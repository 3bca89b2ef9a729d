"""TensorFlow Serving's warm-up file, a TFRecord of `PredictionLog` messages.

The messages are encoded by field number, because the `tensorflow-serving-api` package pins the TensorFlow version.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet
from google.protobuf.wrappers_pb2 import BytesValue
from tensorflow.core.framework.tensor_pb2 import TensorProto

from pentad.artifacts.metadata import EXTRA_ASSETS_DIRECTORY

WARMUP_FILE = f"{EXTRA_ASSETS_DIRECTORY}/tf_serving_warmup_requests"
# Protocol buffer field numbers.
_PREDICT_LOG, _REQUEST, _MODEL_SPEC, _SIGNATURE_NAME, _INPUTS, _KEY, _VALUE = 6, 1, 1, 3, 2, 1, 2


def write_warmup_requests(saved_model_path: Path, warmup_inputs: Mapping[str, Mapping[str, Any]]) -> None:
    """Writes one request per entry of `warmup_inputs`, which maps a signature name to its input values."""
    with tf.io.TFRecordWriter(str(saved_model_path / WARMUP_FILE)) as writer:
        for signature_name, inputs in warmup_inputs.items():
            request = _encode_field(_MODEL_SPEC, _encode_field(_SIGNATURE_NAME, signature_name.encode()))
            for name, value in inputs.items():
                tensor = tf.make_tensor_proto(value).SerializeToString()
                request += _encode_field(_INPUTS, _encode_field(_KEY, name.encode()) + _encode_field(_VALUE, tensor))
            writer.write(_encode_field(_PREDICT_LOG, _encode_field(_REQUEST, request)))


def read_warmup_requests(saved_model_path: Path) -> Iterator[tuple[str, dict[str, np.ndarray]]]:
    """Yields the signature name, which may be empty, and the inputs of each warm-up request of a SavedModel."""
    if not (saved_model_path / WARMUP_FILE).exists():
        return
    for record in tf.compat.v1.io.tf_record_iterator(str(saved_model_path / WARMUP_FILE)):
        if request := _read_field(_read_field(record, _PREDICT_LOG), _REQUEST):
            inputs = {
                _read_field(entry, _KEY).decode(): tf.make_ndarray(TensorProto.FromString(_read_field(entry, _VALUE)))
                for entry in _read_repeated_field(request, _INPUTS)
            }
            yield _read_field(_read_field(request, _MODEL_SPEC), _SIGNATURE_NAME).decode(), inputs


def _encode_field(field_number: int, payload: bytes) -> bytes:
    # `BytesValue` encodes the payload as length-delimited field 1, so only the tag byte differs.
    return bytes([field_number << 3 | 2]) + BytesValue(value=payload).SerializeToString()[1:]


def _read_repeated_field(message: bytes, field_number: int) -> list[bytes]:
    return [field.data for field in UnknownFieldSet(Empty.FromString(message)) if field.field_number == field_number]


def _read_field(message: bytes, field_number: int) -> bytes:
    return b"".join(_read_repeated_field(message, field_number))
