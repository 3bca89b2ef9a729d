import hashlib
import http.server
import threading

import pytest

from pentad import InputError
from pentad.data.catalog import Dataset, Download

FILE_CONTENT = "张三\t李梅\t夫妻\t张三的妻子是李梅。\n".encode()


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("PENTAD_DATA", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.request_count += 1
            self.send_response(200 if self.path == "/train.txt" else 404)
            self.end_headers()
            self.wfile.write(FILE_CONTENT)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.request_count = 0
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def make_dataset(server, file_name="train.txt", expected_content=FILE_CONTENT):
    url = f"http://127.0.0.1:{server.server_port}/{file_name}"
    return Dataset(
        name="toy",
        summary="",
        terms="Free.",
        downloads=(Download(url, hashlib.sha256(expected_content).hexdigest()),),
        prepare_splits=lambda directory: {"train": directory / file_name},
    )


def test_fetch_uses_cache_unless_file_is_corrupt(server):
    path = make_dataset(server).fetch_splits()["train"]
    assert make_dataset(server).fetch_splits()["train"].read_bytes() == FILE_CONTENT
    assert server.request_count == 1
    path.write_text("corrupt")
    assert make_dataset(server).fetch_splits()["train"].read_bytes() == FILE_CONTENT


def test_fetch_rejects_hash_mismatch(server):
    dataset = make_dataset(server, expected_content=b"other")
    with pytest.raises(InputError, match="sha256 differs"):
        dataset.fetch_splits()
    assert not dataset.is_cached


def test_failed_download_names_path_for_manual_copy(server, tmp_path):
    dataset, cache_path = make_dataset(server, "missing.txt"), tmp_path / "toy" / "missing.txt"
    with pytest.raises(InputError) as error_info:
        dataset.fetch_splits()
    assert str(cache_path) in str(error_info.value)
    cache_path.write_bytes(FILE_CONTENT)
    assert dataset.fetch_splits()["train"].read_bytes() == FILE_CONTENT


def test_data_command_lists_datasets_and_rejects_unknown_name(run_command):
    names = {row["name"] for row in run_command("data", "list").rows}
    assert {"bgru-sample", "percent4", "distant55k", "finre"} <= names
    assert "Choose one of" in run_command("data", "fetch", "unknown", expected_status=2).stderr
