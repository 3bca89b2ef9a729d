"""Control of the garbage collector and the allocator."""

import contextlib
import ctypes
import gc
import platform
from collections.abc import Iterator


@contextlib.contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Disables the cycle collector in a block that allocates many long-lived objects, which it would rescan."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def release_memory() -> None:
    """Collects reference cycles, such as those of a deleted `tf.Graph`, and returns glibc's free heap to the system."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
