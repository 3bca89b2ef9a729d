"""Encodes a signature's output arrays as the body of a predict response, in row or columnar format."""

import base64
import json
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import orjson

from pentad.serving.http_error import HTTPError
from pentad.serving.request_parser import NamedArrays

type JSONColumns = dict[str, Any]  # Each tensor by name, as nested lists of values that orjson can serialize.


def encode_arrays(arrays: NamedArrays) -> JSONColumns:
    """Converts `arrays` to nested lists. Strings are base64-encoded if the array's name ends in `_bytes`."""
    return {name: _encode_array(name, array) for name, array in arrays.items()}


def build_predict_response(columns: JSONColumns, is_row_format: bool) -> dict[str, Any]:
    """Builds the body of a predict response.

    Args:
        columns: The encoded outputs.
        is_row_format: Whether the request had `instances` instead of `inputs`.

    Returns:
        `{"predictions": rows}` in row format, otherwise `{"outputs": columns}`. A single output is not named.

    Raises:
        HTTPError: 400 in row format, if an output is a scalar or the outputs differ in row count.
    """
    content: Any = columns
    if is_row_format:
        _check_equal_row_counts(columns)
    if len(columns) == 1:
        (content,) = columns.values()
    elif is_row_format:
        content = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return {"predictions" if is_row_format else "outputs": content}


def _check_equal_row_counts(columns: JSONColumns) -> None:
    first_column = next(iter(columns.values()))
    for name, column in columns.items():
        if type(column) is not list:
            raise HTTPError(f"Tensor name: {name} has no shape information. Send 'inputs', not 'instances'.")
        if len(column) != len(first_column):
            raise HTTPError(f"Tensor name: {name} has inconsistent batch size. Send 'inputs', not 'instances'.")


def _encode_array(name: str, array: np.ndarray) -> Any:
    if array.dtype.hasobject:
        return _map_nested_lists(_encode_base64 if name.endswith("_bytes") else _decode_utf8, array.tolist())
    if array.dtype.kind != "f":
        return array.tolist()
    if not np.isfinite(array).all():
        return _map_nested_lists(_encode_float, array.tolist())
    # The round trip through text leaves a float32 with only the digits that are needed to parse it back exactly.
    return orjson.loads(orjson.dumps(array[()], option=orjson.OPT_SERIALIZE_NUMPY))


def _map_nested_lists(function: Callable[[Any], Any], value: Any) -> Any:
    return [_map_nested_lists(function, item) for item in value] if type(value) is list else function(value)


def _decode_utf8(value: bytes) -> str:
    return value.decode(errors="replace")


def _encode_base64(value: bytes) -> dict[str, str]:
    return {"b64": base64.b64encode(value).decode()}


def _encode_float(value: float) -> Any:
    """Preserves NaN and Infinity, which orjson would serialize as null."""
    return value if math.isfinite(value) else orjson.Fragment(json.dumps(value))
