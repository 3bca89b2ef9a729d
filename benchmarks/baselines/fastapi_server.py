"""A typical FastAPI wrapper around a SavedModel: `python -m benchmarks.baselines.fastapi_server DIR`.

FastAPI runs a `def` in a thread pool and an `async def` on its event loop. Either can be faster, so both are served.
"""

import socket
import sys
from typing import Any

import fastapi
import pydantic
import tensorflow as tf
import uvicorn


class PredictRequest(pydantic.BaseModel):
    """A request body in TensorFlow Serving's row format."""

    instances: list[dict[str, str]]


def main() -> None:
    saved_model, app = tf.saved_model.load(sys.argv[1]), fastapi.FastAPI()

    @app.post("/threads")
    def predict_in_thread(body: PredictRequest) -> dict[str, Any]:
        inputs = {name: tf.constant([row[name] for row in body.instances]) for name in body.instances[0]}
        tensors = saved_model.signatures["serving_default"](**inputs)
        outputs = {name: tensor.numpy().tolist() for name, tensor in tensors.items()}
        return {"predictions": [dict(zip(outputs, row, strict=True)) for row in zip(*outputs.values(), strict=True)]}

    @app.post("/loop")
    async def predict_on_loop(body: PredictRequest) -> dict[str, Any]:
        return predict_in_thread(body)

    listener = socket.create_server(("127.0.0.1", 0))
    print(f"Serving at http://127.0.0.1:{listener.getsockname()[1]}/", file=sys.stderr, flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="error", access_log=False)).run([listener])


if __name__ == "__main__":
    main()
