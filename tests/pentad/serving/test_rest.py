import json
import math
import urllib.parse

import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

MODEL_PATH = "/v1/models/toy"
PREDICT_PATH = f"{MODEL_PATH}:predict"
NUMERIC_INSTANCE = {"x": [0.45, 3], "n": 1, "flag": True}


def make_numeric_request(**overrides):
    """Returns a body with two instances. `overrides` apply to the second."""
    return {"signature_name": "numbers", "instances": [NUMERIC_INSTANCE, NUMERIC_INSTANCE | overrides]}


def test_row_format_request_gets_row_format_response(server):
    expected = [{"text": "好!", "batch_size": 2, "weight": 1.0}, {"text": "?!", "batch_size": 2, "weight": 1.0}]
    assert server.predict("toy", instances=["好", "\ud83d"]) == expected
    named_instances = [{"text": "好"}, {"text": "?"}]
    assert server.predict("toy/versions/7", instances=named_instances, signature_name="", extra=1) == expected
    assert server.predict(urllib.parse.quote("外来 model"), instances=["a"])[0]["text"] == "a!"


def test_columnar_request_gets_columnar_response(server):
    expected = {"text": ["好!"], "batch_size": [1], "weight": [1.0]}
    assert server.predict("toy", inputs=["好"]) == expected
    assert server.predict("toy", inputs={"text": ["好"], "extra": 1}) == expected
    assert server.predict("toy", inputs=[]) == {"text": [], "batch_size": [], "weight": []}
    joint_outputs = server.predict("toy", signature_name="joint", inputs={"text": ["a", "b"], "suffix": "-"})
    assert joint_outputs == {"joined": "a-b-", "tiled": ["a", "b", "a", "b"]}


def test_floats_and_bytes_are_encoded_as_in_tensorflow_serving(server):
    response = server.send_request(PREDICT_PATH, make_numeric_request())
    assert response.data.startswith(b'{"predictions":[{"flag":false,"n":2,"x":[0.9,6.0]},')
    assert response.headers["pentad-version"] == "7"
    nan_value, infinite_value = server.predict("toy", **make_numeric_request(x=[math.nan, -math.inf]))[1]["x"]
    assert math.isnan(nan_value)
    assert infinite_value == -math.inf
    instances = [{"b64": "/wA="}, "a"]
    assert server.predict("toy", signature_name="raw", instances=instances) == [{"b64": "/wA="}, {"b64": "YQ=="}]


@pytest.mark.parametrize("path", [MODEL_PATH, f"{MODEL_PATH}/versions/07"])
def test_status_endpoint_reports_live_version(server, path):
    expected = {"version": "7", "state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
    assert server.send_request(path).json == {"model_version_status": [expected]}


def test_metadata_endpoint_lists_signatures(server):
    content = server.send_request(f"{MODEL_PATH}/metadata").json
    assert content["model_spec"] == {"name": "toy", "signature_name": "", "version": "7"}
    signatures = content["metadata"]["signature_def"]["signature_def"]
    assert signatures.keys() == {"__saved_model_init_op", "serving_default", "numbers", "raw", "joint"}
    assert signatures["serving_default"]["inputs"]["text"] == {
        "dtype": "DT_STRING",
        "name": "serving_default_text:0",
        "tensor_shape": {"dim": [{"size": "-1", "name": ""}], "unknown_rank": False},
    }


@pytest.mark.parametrize(
    ("path", "body", "expected_status", "expected_message"),
    [
        ("/v1/other", None, 400, "Malformed request: GET /v1/other"),
        (PREDICT_PATH, None, 400, "Malformed request: GET"),
        (f"{MODEL_PATH}/", None, 400, "Malformed request"),
        (MODEL_PATH, {}, 400, "Malformed request: POST"),
        ("/v1/models", None, 400, "Missing model name in request."),
        ("/v1/models/none:predict", {}, 404, "Servable not found for request: Latest(none)"),
        ("/v1/models/none:predict", b"{", 400, "JSON Parse error: "),
        ("/v1/models/none:predict", {"signature_name": 1}, 400, "must be a string"),
        (f"{MODEL_PATH}/versions/3/metadata", None, 404, "Specific(toy, 3)"),
        ("/v1/models/none", None, 404, "Could not find any versions of model none"),
        (f"{MODEL_PATH}/versions/3", None, 404, "Could not find version 3 of model toy"),
        (f"{MODEL_PATH}/labels/stable:predict", {}, 400, "Unrecognized servable version label: stable"),
        (f"{MODEL_PATH}:classify", {}, 400, "Only :predict"),
        (PREDICT_PATH, b"", 400, "JSON Parse error: "),
        (PREDICT_PATH, b'{"instances": ["\xff"]}', 400, "JSON Parse error: "),
        (PREDICT_PATH, [1], 400, "Is not object"),
        (PREDICT_PATH, {"signature_name": "\ud83d"}, 400, 'Serving signature name: "?" not found in signature def'),
        (PREDICT_PATH, {}, 400, "Missing 'inputs' or 'instances' key"),
        (PREDICT_PATH, {"inputs": [], "instances": []}, 400, "expecting only one of"),
        (PREDICT_PATH, {"instances": []}, 400, "No values in 'instances' array"),
        (PREDICT_PATH, {"instances": [{"text": "a"}, {"text": "a", "id": 1}]}, 400, "Failed to process element: 1"),
        (PREDICT_PATH, {"instances": ["a", {"text": "a"}]}, 400, "Failed to process element: 1"),
        (PREDICT_PATH, {"instances": ["a", None]}, 400, "null is not of expected type: string"),
        (PREDICT_PATH, {"instances": [{"b64": "!"}]}, 400, "base64"),
        (PREDICT_PATH, {"inputs": "a"}, 400, "Expecting the shape [-1]"),
        (PREDICT_PATH, {"inputs": {"txt": ["a"]}}, 400, "Missing named input: text in 'inputs' object."),
        (PREDICT_PATH, {"signature_name": "numbers", "instances": [1]}, 400, "one input"),
        (PREDICT_PATH, make_numeric_request(n=1.0), 400, "is not of expected type: int32"),
        (PREDICT_PATH, make_numeric_request(n=True), 400, "is not of expected type: int32"),
        (PREDICT_PATH, make_numeric_request(n=2**31), 400, "Failed to process element: 1"),
        (PREDICT_PATH, make_numeric_request(x=[1, 10**400]), 400, "out of range"),
        (PREDICT_PATH, make_numeric_request(x=[1]), 400, "Failed to process element: 1"),
        (PREDICT_PATH, make_numeric_request(flag=1), 400, "is not of expected type: bool"),
        (PREDICT_PATH, {"instances": ["fail"]}, 400, "assertion failed: [Invalid text.]"),
        (
            "/v1/models/links-model:predict",
            {"inputs": {"head": ["a"], "relation": ["b", "c"], "tail": [""]}},
            400,
            "one item for each row",
        ),
        (PREDICT_PATH, {"instances": ["a"] * 1001}, 400, "--max-rows"),
        (PREDICT_PATH, {"inputs": ["a"] * 1001}, 400, "--max-rows"),
        (PREDICT_PATH, {"inputs": ["好" * 100_001]}, 400, "--max-text"),
        (
            "/v1/models/sentiment-model:predict",
            {"signature_name": "explain", "inputs": ["好" * 1001, *"a" * 99]},
            400,
            "The row count times the longest text",
        ),
        (PREDICT_PATH, b'{"inputs": ["a"], "extra": ' + b"[" * 16 + b"]" * 16 + b"}", 400, "nested more than 16"),
        (PREDICT_PATH, b"[" * 1_000_000, 400, "nested more than 16"),
        (PREDICT_PATH, b" " * (8 * 2**20 + 1), 413, "--max-body"),
        ("/web/../serving/app.py", None, 404, "No route matches"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_invalid_request_gets_one_line_error(server, path, body, expected_status, expected_message):
    response = server.send_request(path, body)
    assert response.status == expected_status
    assert expected_message in response.json["error"]
    assert "\n" not in response.json["error"]


def test_size_limit_applies_to_chunked_body(server):
    chunks = b"".join(b"100000\r\n" + b" " * 2**20 + b"\r\n" for _ in range(9)) + b"0\r\n\r\n"
    assert server.send_request(PREDICT_PATH, chunks, {"transfer-encoding": "chunked"}).status == 413


JSON_KEY_STRATEGY = st.sampled_from(["text", "x", "n", "flag", "suffix", "b64"])
JSON_VALUE_STRATEGY = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda children: st.lists(children, max_size=3) | st.dictionaries(JSON_KEY_STRATEGY, children, max_size=3),
)


@given(st.sampled_from(["", "numbers", "raw", "joint"]), st.sampled_from(["inputs", "instances"]), JSON_VALUE_STRATEGY)
def test_arbitrary_json_causes_no_server_error(server, signature_name, format_key, value):
    body = {"signature_name": signature_name, format_key: value}
    assert server.send_request(PREDICT_PATH, body).status in (200, 400)


def test_metrics_count_requests_and_omit_unknown_model_names(server):
    def scrape_metrics():
        families = text_string_to_metric_families(server.send_request("/monitoring/prometheus/metrics").data.decode())
        samples = [sample for family in families for sample in family.samples]
        return {(sample.name, *sample.labels.values()): sample.value for sample in samples}

    metrics_before = scrape_metrics()
    server.predict("toy", instances=["a"])
    server.send_request("/v1/models/nonexistent:predict", {})
    metrics_after = scrape_metrics()
    counter_key = ("pentad_requests_total", "toy", "200")
    assert metrics_after[counter_key] == metrics_before.get(counter_key, 0) + 1
    assert metrics_after["pentad_model_version", "toy"] == 7
    assert metrics_after["pentad_queued_requests", "toy"] == 0
    assert "nonexistent" not in json.dumps(list(metrics_after))


def test_health_endpoint_reports_ok(server):
    assert server.send_request("/health").json == {"status": "ok"}
