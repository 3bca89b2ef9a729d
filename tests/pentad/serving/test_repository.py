import concurrent.futures
import math
import shutil
import threading

MODEL_NAME = "reloaded"
PREDICT_PATH = f"/v1/models/{MODEL_NAME}:predict"


def test_versions_are_swapped_under_load_without_failed_requests(server, save_toy_model):
    """Each version's `weight` equals its version number, which identifies the version behind a response."""
    model_directory, stop_event = server.model_root / MODEL_NAME, threading.Event()
    save_toy_model(model_directory / "1", weight=1.0)
    server.wait_for_state(MODEL_NAME, 1, "AVAILABLE")

    def run_client(text):
        predictions = []
        while not stop_event.wait(0.002):
            response = server.send_request(PREDICT_PATH, {"instances": [text]})
            assert response.status == (400 if text == "fail" else 200), response.data
            predictions += response.json.get("predictions", [])
        assert {prediction["text"] for prediction in predictions} <= {f"{text}!"}
        return {prediction["weight"] for prediction in predictions}

    def get_live_version():
        return server.predict(MODEL_NAME, instances=["a"])[0]["weight"]

    with concurrent.futures.ThreadPoolExecutor(6) as executor:
        client_futures = [executor.submit(run_client, text) for text in [*"abcde", "fail"]]
        try:
            save_toy_model(model_directory / "2", weight=2.0)
            server.wait_for_state(MODEL_NAME, 2, "AVAILABLE")
            server.wait_for_state(MODEL_NAME, 1, "END")
            response = server.send_request(f"/v1/models/{MODEL_NAME}/versions/1:predict", {"instances": ["a"]})
            assert response.status == 404

            # Version 3 has corrupt variables, version 4 produces NaN, and version 5 is empty.
            staging_path = save_toy_model(model_directory / "staging", weight=3.0)
            (variables_path,) = staging_path.glob("variables/*.data*")
            intact_variables = variables_path.read_bytes()
            variables_path.write_bytes(bytes(len(intact_variables)))
            staging_path.rename(model_directory / "3")
            save_toy_model(model_directory / "4", weight=math.nan)
            (model_directory / "5").mkdir()
            assert "NaN" in server.wait_for_state(MODEL_NAME, 4, "END", has_error=True)
            server.wait_for_state(MODEL_NAME, 3, "END", has_error=True)
            assert get_live_version() == 2

            # Version 3 becomes valid, as when a slow copy completes.
            (model_directory / "3" / variables_path.relative_to(staging_path)).write_bytes(intact_variables)
            server.wait_for_state(MODEL_NAME, 3, "AVAILABLE")
            assert get_live_version() == 3

            (model_directory / "3").rename(model_directory / "3.withdrawn")
            server.wait_for_state(MODEL_NAME, 2, "AVAILABLE")
            assert get_live_version() == 2
        finally:
            stop_event.set()
    observed_versions = set().union(*(future.result() for future in client_futures))
    assert {1, 2} <= observed_versions <= {1, 2, 3}

    model_directory.rename(server.model_root / ".removed")
    server.wait_for_state(MODEL_NAME, 2, "END")
    assert server.send_request(PREDICT_PATH, {"instances": ["a"]}).status == 404
    shutil.rmtree(server.model_root / ".removed")
