"""Compares float32 training with the graph that mixed precision gives a GPU, both on a CPU.

python -m benchmarks.half_precision sentiment --train train.csv --test test.csv

Grappler rewrites each training step for a virtual GPU, and the result runs on the CPU's float16 kernels. That reveals
overflow and loss of quality, but measures neither speed nor cuDNN. The arguments are those of `pentad TASK train`.
"""

import argparse
import contextlib
import sys
import tempfile
from collections.abc import Callable
from typing import Any
from unittest import mock

from benchmarks.harness.timing import run_in_new_process
from pentad.cli.main import main as run_pentad
from pentad.runtime.startup import initialize_tensorflow

# The name of the method that every trainer traces as its training step.
TRAINING_STEP_NAME = "update_weights"


def rewrite_for_gpu(concrete_function: Any) -> Callable[..., Any]:
    """Returns the float16 rewrite of `concrete_function`, which maps its flat input tensors to its first output."""
    import tensorflow as tf
    from tensorflow.core.protobuf.device_properties_pb2 import NamedDevice
    from tensorflow.python.eager.wrap_function import function_from_graph_def
    from tensorflow.python.grappler import cluster, tf_optimizer

    graph = concrete_function.graph
    input_names, output_names = ([tensor.name for tensor in tensors] for tensors in (graph.inputs, graph.outputs))
    meta_graph = tf.compat.v1.train.export_meta_graph(graph_def=graph.as_graph_def(), graph=graph)
    meta_graph.collection_def["train_op"].node_list.value.extend([*output_names, *input_names])
    for node in meta_graph.graph_def.node:
        node.device = ""
    devices = [NamedDevice(name=f"/device:{name}:0", properties={"type": name}) for name in ("CPU", "GPU")]
    devices[1].properties.environment.update(architecture="8.0", cuda="12000", cudnn="9000")
    rewrite_options = {"auto_mixed_precision": "ON", "remapping": "OFF", "layout_optimizer": "OFF"}
    config = tf.compat.v1.ConfigProto(graph_options={"rewrite_options": rewrite_options})
    graph_def = tf_optimizer.OptimizeGraph(config, meta_graph, cluster=cluster.Cluster(devices=devices))
    for node in graph_def.node:
        node.device = ""
    is_float16 = [node.attr["T"].type == tf.float16 for node in graph_def.node if "MatMul" in node.op]
    print(f"{sum(is_float16)} of {len(is_float16)} matrix multiplications are in float16.", file=sys.stderr)
    function = function_from_graph_def(graph_def, input_names, output_names)
    return lambda *tensors: function(*map(tf.convert_to_tensor, tensors), *concrete_function.captured_inputs)[0]


def train_with_precision(pentad_args: list[str], precision: str) -> None:
    """Runs `pentad TASK train` with `precision`. `pentad_args` is the task followed by its options."""
    initialize_tensorflow(enable_onednn=True)
    import tensorflow as tf

    original_tf_function = tf.function

    def trace_function(function: Any = None, *args: Any, **kwargs: Any) -> Any:
        traced = original_tf_function(function, *args, **kwargs)
        if precision == "float32" or getattr(function, "__name__", "") != TRAINING_STEP_NAME:
            return traced
        train_step = rewrite_for_gpu(traced.get_concrete_function())
        return lambda *inputs: train_step(*tf.nest.flatten(inputs))

    with (
        tempfile.TemporaryDirectory() as output_directory,
        mock.patch("tensorflow.function", trace_function),
        # The CPU's own bfloat16 rewrite must not be applied as well.
        mock.patch("pentad.training.loop.mixed_precision_scope", contextlib.nullcontext),
    ):
        print(precision, flush=True)
        run_pentad([pentad_args[0], "train", *pentad_args[1:], "--precision", precision, "--out", output_directory])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pentad_args", nargs=argparse.REMAINDER)
    for precision in ("mixed", "float32"):
        run_in_new_process(train_with_precision, parser.parse_args().pentad_args, precision)


if __name__ == "__main__":
    main()
