import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow.python.saved_model.pywrap_saved_model import fingerprinting

from pentad.artifacts.saved_model import write_saved_model


def test_constant_deduplication_preserves_outputs_and_updates_fingerprint(tmp_path):
    def compute_total(start):
        _, total = tf.while_loop(lambda step, _: step < 7, lambda step, x: (step + 1, (x + 1) * 7 + 1), (0, start))
        return {"total": (total + 7) * 7, "seven": tf.constant(7)}

    function = tf.function(compute_total, [tf.TensorSpec([], tf.int32, "start")], autograph=False)
    write_saved_model(tf.Module(), {"serving_default": function}, {}, {}, tmp_path)

    loaded = tf.saved_model.load(str(tmp_path))
    assert loaded.signatures["serving_default"](start=tf.constant(2)) == function(2)
    library = SavedModel.FromString((tmp_path / "saved_model.pb").read_bytes()).meta_graphs[0].graph_def.library
    (loop_body,) = (function_def for function_def in library.function if "body" in function_def.signature.name)
    assert sorted(node.attr["value"].tensor.int_val[0] for node in loop_body.node_def if node.op == "Const") == [1, 7]
    expected = tf.saved_model.experimental.Fingerprint.from_proto(fingerprinting.CreateFingerprintDef(str(tmp_path)))
    assert tf.saved_model.experimental.read_fingerprint(str(tmp_path)).singleprint() == expected.singleprint()
