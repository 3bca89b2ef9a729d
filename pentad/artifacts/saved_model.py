"""Writes and loads SavedModels."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow.python.saved_model.fingerprinting_utils import write_fingerprint

from pentad.artifacts.metadata import JOINT_SIGNATURES_KEY, SAVED_MODEL_FILE, write_metadata
from pentad.artifacts.warmup import write_warmup_requests
from pentad.errors import InputError
from pentad.runtime.memory import pause_garbage_collection


def write_saved_model(
    module: tf.Module,
    signatures: Mapping[str, Any],
    warmup_inputs: Mapping[str, Mapping[str, Any]],
    metadata: Mapping[str, Any],
    directory: Path,
    joint_signatures: Sequence[str] = (),
) -> None:
    """Writes a SavedModel with its metadata and its TensorFlow Serving warm-up requests.

    Args:
        module: The root object to save.
        signatures: The serving functions, by signature name.
        warmup_inputs: The inputs of one warm-up request, by signature name.
        metadata: The content of `pentad.json`.
        directory: The output directory.
        joint_signatures: Signatures whose output for one row depends on the other rows. A server must not batch
            their requests.
    """
    tf.saved_model.save(module, str(directory), signatures=dict(signatures))
    deduplicate_constants(directory)
    joint_signatures = [name for name in joint_signatures if name in signatures]
    write_metadata(directory, {**metadata, JOINT_SIGNATURES_KEY: joint_signatures})
    write_warmup_requests(directory, warmup_inputs)


def load_saved_model(directory: Path, device: str) -> Any:
    """Returns the root object of the SavedModel in `directory`, with its variables on `device`."""
    try:
        with tf.device(device), pause_garbage_collection():
            return tf.saved_model.load(str(directory))
    except OSError, ValueError, LookupError, tf.errors.OpError:
        raise InputError(
            f"The SavedModel in {directory} is incomplete or corrupt. Restore the complete directory."
        ) from None


def deduplicate_constants(directory: Path) -> None:
    """Merges equal `Const` nodes of the SavedModel in `directory`. They can be 40% of all nodes, and slow loading."""
    saved_model = SavedModel.FromString((directory / SAVED_MODEL_FILE).read_bytes())
    for meta_graph in saved_model.meta_graphs:
        for function in meta_graph.graph_def.library.function:
            _deduplicate_function_constants(function)
    (directory / SAVED_MODEL_FILE).write_bytes(saved_model.SerializeToString(deterministic=True))
    write_fingerprint(str(directory))


def _deduplicate_function_constants(function: Any) -> None:
    canonical_names: dict[tuple[str, bytes], str] = {}
    replacements = {}
    # Function outputs and control dependencies refer to nodes in another syntax, so those nodes are kept.
    pinned_names = {name.partition(":")[0] for name in (*function.ret.values(), *function.control_ret.values())}
    pinned_names |= {name[1:] for node in function.node_def for name in node.input if name.startswith("^")}
    for node in function.node_def:
        if node.op == "Const" and not node.input and node.name not in pinned_names:
            key = (node.device, node.attr["value"].SerializeToString())
            canonical_name = canonical_names.setdefault(key, node.name)
            if canonical_name != node.name:
                replacements[f"{node.name}:output:0"] = f"{canonical_name}:output:0"
    remaining_nodes = [node for node in function.node_def if f"{node.name}:output:0" not in replacements]
    for node in remaining_nodes:
        node.input[:] = [replacements.get(name, name) for name in node.input]
    function.ClearField("node_def")
    function.node_def.extend(remaining_nodes)
