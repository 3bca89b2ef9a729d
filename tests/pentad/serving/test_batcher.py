"""The batcher and its queues, with a fake model that blocks until it is released."""

import asyncio
import contextlib
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pentad.artifacts.signatures import Signature
from pentad.serving.batcher import THREADS_PER_QUEUE, Batcher
from pentad.serving.http_error import HTTPError
from pentad.serving.limits import Limits

BATCHABLE_SIGNATURE = Signature("batchable", {}, {})
JOINT_SIGNATURE = Signature("joint", {}, {})


class BlockingModel:
    """Appends `suffix` to each text once `release_event` is set, and fails on the text "fail"."""

    def __init__(self):
        self.texts_by_signature = {BATCHABLE_SIGNATURE.name: [], JOINT_SIGNATURE.name: []}  # One list per call.
        self.release_event = threading.Event()
        self.started_calls = threading.Semaphore(0)

    def __call__(self, signature, inputs):
        self.started_calls.release()
        self.release_event.wait()
        self.texts_by_signature[signature.name].append(inputs["text"].tolist())
        if b"fail" in inputs["text"].tolist():
            raise HTTPError("Invalid text.")
        return {"text": inputs["text"] + inputs["suffix"].item()}


def make_inputs(*texts, suffix="!"):
    return {"text": np.array([text.encode() for text in texts], object), "suffix": np.array(suffix.encode(), object)}


def create_batcher(model, **limits):
    return Batcher(model, {BATCHABLE_SIGNATURE.name}, Limits(**limits), lambda _: None)


@contextlib.asynccontextmanager
async def create_blocked_batcher(**limits):
    """Yields a model and a batcher whose threads are all blocked in it, so that further requests stay queued."""
    model = BlockingModel()
    batcher = create_batcher(model, **limits)
    blocking_futures = []
    for signature in (BATCHABLE_SIGNATURE, JOINT_SIGNATURE) * THREADS_PER_QUEUE:
        blocking_futures.append(batcher.submit(signature, make_inputs("blocker")))
        model.started_calls.acquire()
    try:
        yield model, batcher
    finally:
        model.release_event.set()
        await asyncio.gather(*blocking_futures)
        batcher.close()


REQUEST_STRATEGY = st.tuples(
    st.sampled_from([BATCHABLE_SIGNATURE, BATCHABLE_SIGNATURE, JOINT_SIGNATURE]),
    st.lists(st.sampled_from(["", "a", "b", "好" * 50, "c" * 9000, "fail"]), max_size=4),
    st.sampled_from("!?"),
)


@given(st.lists(REQUEST_STRATEGY, max_size=20))
def test_each_request_gets_own_result_or_own_error(requests):
    async def run_requests():
        async with create_blocked_batcher() as (model, batcher):
            futures = [
                batcher.submit(signature, make_inputs(*texts, suffix=suffix)) for signature, texts, suffix in requests
            ]
            model.release_event.set()
            return model, await asyncio.gather(*futures, return_exceptions=True)

    model, results = asyncio.run(run_requests())
    for (_, texts, suffix), result in zip(requests, results, strict=True):
        if "fail" in texts:
            assert isinstance(result, HTTPError)
        else:
            assert result == {"text": [text + suffix for text in texts]}
    joint_calls = [
        [text.encode() for text in texts] for signature, texts, _ in requests if signature is JOINT_SIGNATURE
    ]
    blocking_calls = [[b"blocker"]] * THREADS_PER_QUEUE
    assert sorted(model.texts_by_signature[JOINT_SIGNATURE.name]) == sorted(joint_calls + blocking_calls)


def test_queued_requests_are_batched_and_completed_before_close():
    async def run_requests():
        async with create_blocked_batcher() as (model, batcher):
            futures = [batcher.submit(BATCHABLE_SIGNATURE, make_inputs(str(index))) for index in range(40)]
        return model, await asyncio.gather(*futures)

    model, results = asyncio.run(run_requests())
    assert results == [{"text": [f"{index}!"]} for index in range(40)]
    assert len(model.texts_by_signature[BATCHABLE_SIGNATURE.name]) <= THREADS_PER_QUEUE + 10


def test_large_request_neither_blocks_small_request_nor_times_out_midway():
    release_event = threading.Event()

    def run_model(signature, inputs):
        if inputs["text"][0] != b"small":
            release_event.wait()
        return {"text": inputs["text"]}

    async def run_requests():
        batcher = create_batcher(run_model, max_wait=1)
        large_future = batcher.submit(BATCHABLE_SIGNATURE, make_inputs(*["a" * 100_000] * 20))
        small_future = batcher.submit(BATCHABLE_SIGNATURE, make_inputs("small"))
        assert await asyncio.wait_for(small_future, 10) == {"text": ["small"]}
        await asyncio.sleep(1.05)
        release_event.set()
        assert len((await large_future)["text"]) == 20
        batcher.close()

    asyncio.run(run_requests())


def test_full_queue_raises_503_and_queue_timeout_raises_504():
    async def collect_errors():
        async with create_blocked_batcher(max_queue=2, max_wait=1) as (model, batcher):
            queued_futures = [batcher.submit(BATCHABLE_SIGNATURE, make_inputs("a")) for _ in range(2)]
            with pytest.raises(HTTPError) as error_info:
                batcher.submit(BATCHABLE_SIGNATURE, make_inputs("a"))
            await asyncio.sleep(1.05)
            model.release_event.set()
            return [error_info.value, *await asyncio.gather(*queued_futures, return_exceptions=True)]

    assert [error.status_code for error in asyncio.run(collect_errors())] == [503, 504, 504]
