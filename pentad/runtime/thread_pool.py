"""A parallel map over a stream, in bounded memory."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

THREAD_COUNT = min(os.process_cpu_count() or 1, 4)


def map_in_threads[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yields `function(item)` for each of `items` in order, reading at most `THREAD_COUNT + 1` items ahead.

    `function` should release the GIL, as NumPy and TensorFlow do.
    """
    with ThreadPoolExecutor(THREAD_COUNT) as executor:
        yield from executor.map(function, items, buffersize=THREAD_COUNT + 1)
