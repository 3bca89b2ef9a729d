"""The values of `--device` and `--precision`, and TensorFlow device names."""

DEVICES = ("auto", "cpu", "gpu")
PRECISIONS = ("auto", "float32", "mixed")


def is_gpu_device(device: str) -> bool:
    """Returns whether the TensorFlow device name `device`, such as "/GPU:0", is a GPU."""
    return "GPU" in device
