"""Parses the body of a predict request, in row or columnar format, into a signature's input arrays.

Error messages that TensorFlow Serving also has use its wording, because clients may match on it.
"""

import base64
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from pentad.artifacts.signatures import Signature, TensorInfo
from pentad.serving.http_error import HTTPError
from pentad.serving.limits import MAX_JSON_DEPTH, Limits

type NamedArrays = dict[str, np.ndarray]

_JSON_TYPES_BY_DTYPE_KIND: dict[str, set[type]] = {"b": {bool}, "i": {int}, "u": {int}, "f": {int, float}}
_JSON_DECODER = json.JSONDecoder()  # Unlike orjson, it accepts NaN and Infinity, as the REST API requires.
_MAX_DEPTH_ERROR = f"JSON Parse error: the document is nested more than {MAX_JSON_DEPTH} deep."


def parse_json_object(body: bytearray) -> dict[str, Any]:
    """Decodes the UTF-8 `body`. Raises `HTTPError` unless it is a JSON object of at most `MAX_JSON_DEPTH` levels."""
    try:
        document = _JSON_DECODER.decode(body.decode().removeprefix("\ufeff"))
    except RecursionError:
        raise HTTPError(_MAX_DEPTH_ERROR) from None
    except ValueError as error:
        raise HTTPError(f"JSON Parse error: {error}") from None
    if not isinstance(document, dict):
        raise HTTPError("JSON Value: the body Is not object")
    if body.count(b"[") + body.count(b"{") > MAX_JSON_DEPTH:
        _check_json_depth(document)
    return document


def parse_inputs(document: Mapping[str, Any], signature: Signature, limits: Limits) -> NamedArrays:
    """Converts a predict request to the inputs of a signature.

    Args:
        document: The decoded body, with either `instances` (row format) or `inputs` (columnar format).
        signature: Provides the names, dtypes and shapes of the inputs.
        limits: Provides `max_rows` and `max_text`.

    Returns:
        One array per input of `signature`. Strings are `bytes` in an array of dtype `object`.

    Raises:
        HTTPError: 400 if the request does not match `signature` or exceeds `limits`.
    """
    is_row_format = "instances" in document
    if is_row_format and "inputs" in document:
        raise HTTPError("Not formatted correctly expecting only one of 'inputs' or 'instances' keys to exist")
    if not is_row_format and "inputs" not in document:
        raise HTTPError("Missing 'inputs' or 'instances' key")
    input_names = list(signature.inputs)
    if is_row_format:
        columns = _parse_row_format(document["instances"], input_names, limits)
    else:
        columns = _parse_columnar_format(document["inputs"], input_names)
    arrays = {}
    for name, tensor_info in signature.inputs.items():
        try:
            arrays[name] = _parse_tensor(columns[name], tensor_info, limits, signature.has_padded_outputs)
        except HTTPError as error:
            if is_row_format and (index := _find_invalid_row(columns[name], tensor_info)) is not None:
                raise HTTPError(
                    f"Failed to process element: {index} key: {name} of 'instances' list. {error}"
                ) from None
            raise HTTPError(f"Input {name}: {error}") from None
    return arrays


def _check_json_depth(document: dict[str, Any]) -> None:
    containers: list[Any] = [document]
    for _ in range(MAX_JSON_DEPTH):
        children = (child for parent in containers for child in (parent.values() if type(parent) is dict else parent))
        if not (containers := [child for child in children if type(child) in (dict, list)]):
            return
    raise HTTPError(_MAX_DEPTH_ERROR)


def _parse_row_format(instances: Any, input_names: list[str], limits: Limits) -> Mapping[str, Any]:
    """Transposes `instances` into one list of values per input."""
    if not isinstance(instances, list):
        raise HTTPError("Expecting 'instances' to be an list/array")
    if not instances:
        raise HTTPError("No values in 'instances' array")
    _check_row_count(len(instances), limits)
    if not _is_named_inputs(instances[0]):
        return _bind_single_input(instances, input_names)
    expected_keys = set(input_names)
    for index, instance in enumerate(instances):
        if not _is_named_inputs(instance) or instance.keys() != expected_keys:
            raise HTTPError(
                f"Failed to process element: {index} of 'instances' list. "
                f"Expecting an object with exactly these keys: {', '.join(input_names)}"
            )
    return {name: [instance[name] for instance in instances] for name in input_names}


def _parse_columnar_format(inputs: Any, input_names: list[str]) -> Mapping[str, Any]:
    if not _is_named_inputs(inputs):
        return _bind_single_input(inputs, input_names)
    for name in input_names:
        if name not in inputs:
            raise HTTPError(f"Missing named input: {name} in 'inputs' object.")
    return inputs


def _bind_single_input(value: Any, input_names: list[str]) -> dict[str, Any]:
    if len(input_names) != 1:
        raise HTTPError(
            "An unnamed list or value is valid only for a signature with one input. "
            f"Send an object with these keys: {', '.join(input_names)}"
        )
    return {input_names[0]: value}


def _is_named_inputs(value: Any) -> bool:
    return type(value) is dict and not _is_base64_object(value)


def _is_base64_object(value: Any) -> bool:
    return type(value) is dict and len(value) == 1 and type(value.get("b64")) is str


def _parse_tensor(value: Any, tensor_info: TensorInfo, limits: Limits, has_padded_outputs: bool) -> np.ndarray:
    shape, elements = _flatten_lists(value)
    if shape:
        _check_row_count(shape[0], limits)
    array = _convert_elements(elements, tensor_info.dtype)
    if array.dtype.hasobject:
        _check_text_limits(array.tolist(), limits, has_padded_outputs)
    if not tensor_info.accepts_shape(shape):
        expected_shape = list(tensor_info.shape or ())
        raise HTTPError(f"Expecting the shape {expected_shape}, where -1 is any size, but got {list(shape)}")
    return array.reshape(shape)


def _flatten_lists(value: Any) -> tuple[tuple[int, ...], list[Any]]:
    """Returns the shape of the nested lists `value`, and their elements in row-major order."""
    shape, elements = [], [value]
    while elements and type(elements[0]) is list:
        shape.append(len(elements[0]))
        if any(type(element) is not list or len(element) != shape[-1] for element in elements):
            raise HTTPError("Lists at the same depth must have the same length")
        elements = [child for element in elements for child in element]
    return tuple(shape), elements


def _convert_elements(elements: list[Any], dtype: np.dtype) -> np.ndarray:
    if dtype.hasobject:
        return np.array([_convert_to_bytes(element) for element in elements], object)
    for element in elements:
        if type(element) not in _JSON_TYPES_BY_DTYPE_KIND.get(dtype.kind, ()):
            raise _make_type_error(element, dtype.name)
    try:
        with np.errstate(over="raise"):
            return np.array(elements, dtype)
    except OverflowError, FloatingPointError:
        raise HTTPError(f"A number is out of range, and so is not of expected type: {dtype.name}") from None


def _convert_to_bytes(element: Any) -> bytes:
    if type(element) is str:
        return element.encode(errors="replace")  # A lone surrogate becomes "?", as in `predict`.
    if not _is_base64_object(element):
        raise _make_type_error(element, "string")
    try:
        return base64.b64decode(element["b64"], validate=True)
    except ValueError:
        raise HTTPError("Unable to base64 decode") from None


def _make_type_error(element: Any, expected_type: str) -> HTTPError:
    return HTTPError(f"JSON Value: {json.dumps(element)[:100]} is not of expected type: {expected_type}")


def _check_row_count(row_count: int, limits: Limits) -> None:
    if row_count > limits.max_rows:
        raise HTTPError(
            f"{row_count:,} rows exceed the limit of {limits.max_rows:,}. Send fewer per request, or raise --max-rows."
        )


def _check_text_limits(texts: list[bytes], limits: Limits, has_padded_outputs: bool) -> None:
    _check_row_count(sum(map(bool, texts)), limits)
    # The size of a padded output is the row count times the longest text.
    max_length = limits.max_text // max(len(texts), 1) if has_padded_outputs else limits.max_text
    if any(len(text) > max_length and len(text.decode(errors="replace")) > max_length for text in texts):
        subject = "The row count times the longest text" if max_length < limits.max_text else "A text"
        raise HTTPError(f"{subject} exceeds {limits.max_text:,} characters. Send less text, or raise --max-text.")


def _find_invalid_row(rows: list[Any], tensor_info: TensorInfo) -> int | None:
    """Returns the index of the first of `rows` with a wrong type or shape, or None if there is none."""
    for index, row in enumerate(rows):
        try:
            shape, elements = _flatten_lists(row)
            _convert_elements(elements, tensor_info.dtype)
        except HTTPError:
            return index
        if index == 0:
            first_shape = shape
        if shape != first_shape or not tensor_info.accepts_shape((len(rows), *shape)):
            return index
    return None
