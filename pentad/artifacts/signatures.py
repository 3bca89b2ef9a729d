"""The input and output specs of a SavedModel's signatures, read without loading the model."""

import dataclasses
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from pentad.artifacts.metadata import DEFAULT_SIGNATURE, SAVED_MODEL_FILE

SERVE_TAG = "serve"


@dataclasses.dataclass(frozen=True)
class TensorInfo:
    """An input or output of a signature.

    Attributes:
        dtype: The NumPy dtype; `object` for strings.
        shape: The dimensions, with -1 for a dynamic one; None if the rank is unknown.
        tensor_name: The name of the tensor in the graph.
    """

    dtype: np.dtype
    shape: tuple[int, ...] | None
    tensor_name: str = dataclasses.field(compare=False)

    def accepts_shape(self, shape: tuple[int, ...]) -> bool:
        """Returns whether a value of `shape` is compatible with this tensor."""
        if self.shape is None:
            return True
        return len(shape) == len(self.shape) and all(
            expected in (-1, actual) for expected, actual in zip(self.shape, shape, strict=True)
        )


@dataclasses.dataclass(frozen=True)
class Signature:
    """A signature's name, and its inputs and outputs by name."""

    name: str
    inputs: dict[str, TensorInfo]
    outputs: dict[str, TensorInfo]

    @functools.cached_property
    def has_padded_outputs(self) -> bool:
        """Whether outputs are padded to the longest text: they have a dynamic width that no other input can set."""
        only_text_inputs = all(tensor.dtype == object and tensor.shape == (-1,) for tensor in self.inputs.values())
        has_dynamic_width = any(-1 in (tensor.shape or ())[1:] for tensor in self.outputs.values())
        return only_text_inputs and has_dynamic_width and self.name != DEFAULT_SIGNATURE


def read_signatures(saved_model_path: Path) -> dict[str, Signature]:
    """Returns the serving signatures of the SavedModel directory `saved_model_path`, by name."""
    meta_graphs = SavedModel.FromString((saved_model_path / SAVED_MODEL_FILE).read_bytes()).meta_graphs
    return parse_signatures(next(graph for graph in meta_graphs if graph.meta_info_def.tags == [SERVE_TAG]))


def parse_signatures(meta_graph: Any) -> dict[str, Signature]:
    """Returns the signatures of the `MetaGraphDef` `meta_graph` by name, without TensorFlow's internal ones."""
    return {
        name: Signature(name, _parse_tensors(signature.inputs), _parse_tensors(signature.outputs))
        for name, signature in sorted(meta_graph.signature_def.items())
        if not name.startswith("__saved_model_")
    }


def _parse_tensors(tensor_protos: Mapping[str, Any]) -> dict[str, TensorInfo]:
    return {
        name: TensorInfo(
            np.dtype(tf.as_dtype(tensor.dtype).as_numpy_dtype),
            None if tensor.tensor_shape.unknown_rank else tuple(axis.size for axis in tensor.tensor_shape.dim),
            tensor.name,
        )
        for name, tensor in sorted(tensor_protos.items())
    }
