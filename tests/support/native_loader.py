"""Runs a SavedModel in TensorFlow's C++ loader, which TensorFlow Serving uses, without the TensorFlow Python package.

Standard input is a JSON list of the SavedModel directory and the calls, each a pair of feeds and fetches. Standard
output is the flattened outputs of each call.
"""

import ctypes
import importlib.util
import json
import sys
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np

NUMPY_DTYPES = {1: "float32", 3: "int32", 7: "object", 9: "int64", 10: "bool"}  # By `TF_DataType` value.
TSTRING_BYTES = 24
LIBRARY = ctypes.CDLL(str(Path(importlib.util.find_spec("tensorflow").origin).with_name("libtensorflow_cc.so.2")))


class Output(ctypes.Structure):
    _fields_ = (("operation", c_void_p), ("index", c_int))


def call_api(name, *args, return_type=c_void_p):
    """Calls the C function `TF_<name>`. A Python int is passed as a pointer or a size."""
    function = getattr(LIBRARY, f"TF_{name}")
    function.restype = return_type
    return function(*(c_void_p(arg) if isinstance(arg, int) else arg for arg in args))


def call_api_with_status(name, *args):
    status = call_api("NewStatus")
    result = call_api(name, *args, status)
    if call_api("GetCode", status, return_type=c_int):
        sys.exit(call_api("Message", status, return_type=c_char_p).decode())
    return result


def find_outputs(graph, tensor_names):
    outputs = [
        Output(call_api("GraphOperationByName", graph, operation_name.encode()), int(index))
        for operation_name, index in (name.split(":") for name in tensor_names)
    ]
    return (Output * len(outputs))(*outputs)


def create_tensor(dtype_enum, value):
    array = np.array(value, NUMPY_DTYPES[dtype_enum])
    byte_count = array.size * TSTRING_BYTES if array.dtype == object else array.nbytes
    tensor = call_api("AllocateTensor", dtype_enum, (c_int64 * array.ndim)(*array.shape), array.ndim, byte_count)
    data_pointer = call_api("TensorData", tensor)
    if array.dtype != object:
        ctypes.memmove(data_pointer, array.tobytes(), byte_count)
        return tensor
    for index, text in enumerate(array.flat):
        call_api("StringInit", data_pointer + index * TSTRING_BYTES)
        call_api("StringCopy", data_pointer + index * TSTRING_BYTES, text.encode(), len(text.encode()))
    return tensor


def read_string(pointer):
    byte_count = call_api("StringGetSize", pointer, return_type=c_size_t)
    return ctypes.string_at(call_api("StringGetDataPointer", pointer), byte_count).decode()


def read_tensor(tensor):
    dtype = NUMPY_DTYPES[call_api("TensorType", tensor, return_type=c_int)]
    data_pointer = call_api("TensorData", tensor) or 0
    byte_count = call_api("TensorByteSize", tensor, return_type=c_size_t)
    if dtype != "object":
        return np.frombuffer(ctypes.string_at(data_pointer, byte_count), dtype).tolist()
    return list(map(read_string, range(data_pointer, data_pointer + byte_count, TSTRING_BYTES)))


def run_session(session, graph, feeds, fetches):
    input_tensors = (c_void_p * len(feeds))(*(create_tensor(*feed) for feed in feeds.values()))
    output_tensors = (c_void_p * len(fetches))()
    feed_args = find_outputs(graph, feeds), input_tensors, len(feeds)
    fetch_args = find_outputs(graph, fetches), output_tensors, len(fetches)
    call_api_with_status("SessionRun", session, None, *feed_args, *fetch_args, None, 0, None)
    return list(map(read_tensor, output_tensors))


def main():
    directory, calls = json.load(sys.stdin)
    graph, tags = call_api("NewGraph"), (c_char_p * 1)(b"serve")
    session = call_api_with_status(
        "LoadSessionFromSavedModel", call_api("NewSessionOptions"), None, directory.encode(), tags, 1, graph, None
    )
    print(json.dumps([run_session(session, graph, feeds, fetches) for feeds, fetches in calls]))


if __name__ == "__main__":
    main()
