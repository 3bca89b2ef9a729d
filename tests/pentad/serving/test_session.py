"""The behaviour of the private `Session._make_callable_from_options` that `ModelSession` relies on."""

import contextlib
import threading

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf.config_pb2 import CallableOptions

from pentad.serving.http_error import HTTPError
from pentad.serving.session import CALLER_THREAD, SESSION_THREAD_POOL, ModelSession


@pytest.fixture(scope="module")
def session(save_toy_model, tmp_path_factory):
    saved_model_path = save_toy_model(tmp_path_factory.mktemp("session") / "toy")
    with contextlib.closing(ModelSession(saved_model_path, "/CPU:0", 1, lambda _: False)) as model_session:
        yield model_session


def test_callable_feeds_and_fetches_in_signature_order(session):
    inputs = {"x": np.array([[1, 2]], np.float32), "n": np.array([3], np.int32), "flag": np.array([True])}
    outputs = session.run_signature(session.signatures["numbers"], inputs)
    assert {name: array.tolist() for name, array in outputs.items()} == {"x": [[2, 4]], "n": [4], "flag": [False]}


def test_callable_error_becomes_http_error(session):
    with pytest.raises(HTTPError, match=r"^assertion failed: \[Invalid text\.\]$") as error_info:
        session.run_signature(session.signatures["serving_default"], {"text": np.array([b"fail"], object)})
    assert error_info.value.status_code == 400


@pytest.mark.parametrize(("thread_pool", "runs_on_caller"), [(CALLER_THREAD, True), (SESSION_THREAD_POOL, False)])
def test_callable_options_select_thread(thread_pool, runs_on_caller):
    config = tf.compat.v1.ConfigProto(use_per_session_threads=True)
    with tf.compat.v1.Session(graph=tf.Graph(), config=config) as tf_session:
        thread_id = tf.numpy_function(lambda: np.int64(threading.get_native_id()), [], tf.int64)
        options = CallableOptions(fetch=[thread_id.name], run_options={"inter_op_thread_pool": thread_pool})
        (actual_thread_id,) = tf_session._make_callable_from_options(options)()
    assert (actual_thread_id == threading.get_native_id()) == runs_on_caller
