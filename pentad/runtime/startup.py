"""TensorFlow initialization. Call `initialize_tensorflow` before importing any module that imports TensorFlow."""

import contextlib
import functools
import os
import platform
import sys
from collections.abc import Iterator

from pentad.errors import InputError
from pentad.runtime.devices import DEVICES
from pentad.runtime.memory import pause_garbage_collection

_KERAS_TRIGGER_MODULE = "keras.src.optimizers"


def initialize_tensorflow(device: str = "auto", enable_onednn: bool = False) -> str:
    """Imports TensorFlow with its logs suppressed, and selects a device.

    Args:
        device: One of `DEVICES`.
        enable_onednn: Whether to enable oneDNN, which TensorFlow disables on older x86 CPUs. It speeds up large
            matrix multiplications and slows down single rows. Only the first call in a process has this effect.

    Returns:
        The TensorFlow device name, "/CPU:0" or "/GPU:0".
    """
    if enable_onednn and platform.machine() in ("x86_64", "AMD64"):
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    if device not in DEVICES:
        raise InputError(f"Unknown device {device!r}. Choose one of: {', '.join(DEVICES)}.")
    has_gpu = _import_and_detect_gpu()
    if device == "gpu" and not has_gpu:
        raise InputError(
            "TensorFlow found no GPU. Install CUDA support with `pip install -e '.[gpu]'` and check "
            "`nvidia-smi`, or use --device cpu."
        )
    return "/GPU:0" if has_gpu and device != "cpu" else "/CPU:0"


def disable_onednn() -> None:
    """Disables oneDNN, whose cache grows with every new input shape. Call it before `initialize_tensorflow`."""
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")


@functools.cache
def _import_and_detect_gpu() -> bool:
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    logs_enabled = os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") != "3"
    with contextlib.nullcontext() if logs_enabled else _suppress_native_stderr():
        with _defer_keras_import():
            import tensorflow as tf
        if not logs_enabled:
            tf.get_logger().setLevel("ERROR")
        return bool(tf.config.list_physical_devices("GPU"))


@contextlib.contextmanager
def _defer_keras_import() -> Iterator[None]:
    """Halves the time of `import tensorflow`.

    TensorFlow imports Keras eagerly, and Keras imports pandas and matplotlib; running a SavedModel needs none of
    them. If importing `_KERAS_TRIGGER_MODULE` fails, TensorFlow loads Keras on first use instead.
    """
    sys.modules.setdefault(_KERAS_TRIGGER_MODULE, None)  # type: ignore[arg-type]
    try:
        with pause_garbage_collection():
            yield
    finally:
        if sys.modules[_KERAS_TRIGGER_MODULE] is None:
            del sys.modules[_KERAS_TRIGGER_MODULE]


@contextlib.contextmanager
def _suppress_native_stderr() -> Iterator[None]:
    """Redirects file descriptor 2, because TensorFlow writes some notices before it reads its log level."""
    stderr_descriptor, null_descriptor = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(null_descriptor, 2)
    try:
        yield
    finally:
        os.dup2(stderr_descriptor, 2)
        os.close(stderr_descriptor)
        os.close(null_descriptor)
