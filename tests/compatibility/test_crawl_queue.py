"""A crawl continues from a stored queue. Never regenerate this fixture.

The stored crawl of `SITE_URL` has finished `/` and `/stored`, failed on `/failed`, and was killed while it held a
lease on `/leased`, with `/waiting` still queued. Queue names are a hash of the host and port, so the site keeps a
fixed, unresolvable URL and a local HTTP proxy serves it.
"""

import http.server
import json
import os
import shutil
import threading

import pymongo
import pytest
import redis

from tests.support.database_servers import start_database_server
from tests.support.paths import FIXTURES_DIRECTORY

CRAWL_FIXTURE = FIXTURES_DIRECTORY / "crawl-format-1"
SITE_URL = "http://archive.invalid"
# Maps each path to its article text and its links.
PAGES = {
    "/": ("", ["/stored", "/failed", "/leased", "/waiting"]),
    "/stored": ("邵文澜生于绍兴，父亲邵德昌在城里经营一家酱园。", []),
    "/failed": ("邵德昌晚年双目失明，账目全交给长子邵文澜打理。", []),
    "/leased": ("蒋秀芬每天给女儿陆小满准备午饭，一直没有间断过。", []),
    "/waiting": ("两人在县城住了很多年，一直没有搬过家。", ["/stored", "/duplicate"]),
    # Has the text of `/stored`. Its link is beyond the stored depth.
    "/duplicate": ("邵文澜生于绍兴，父亲邵德昌在城里经营一家酱园。", ["/too-deep"]),
}
EXPECTED_REQUESTS = ["/duplicate", "/failed", "/leased", "/robots.txt", "/waiting"]
EXPECTED_URLS = [SITE_URL + path for path in ("/failed", "/leased", "/stored", "/waiting")]
EXPECTED_COUNTS = {"stored": 3, "duplicates": 1, "failed": 0, "skipped": 0, "left": 0}


class ProxyHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.removeprefix(SITE_URL)
        self.server.requested_paths.append(path)
        if path not in PAGES:
            self.send_error(404)
            return
        text, links = PAGES[path]
        anchors = "".join(f'<a href="{link}"></a>' for link in links)
        body = f"<html><body><nav>{anchors}</nav><article><p>{text}</p></article></body></html>".encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def continue_crawl(run_command, tmp_path):
    """Runs `pentad crawl` in `tmp_path`, and checks that it fetches only what the stored queue has left."""

    def run_crawl(*options):
        environment = os.environ | {"http_proxy": f"http://127.0.0.1:{proxy.server_port}", "no_proxy": ""}
        arguments = ["crawl", f"{SITE_URL}/", "--depth", 2, "--delay", 0, *options]
        (counts,) = run_command(*arguments, cwd=tmp_path, env=environment, timeout=120).rows
        assert sorted(proxy.requested_paths) == EXPECTED_REQUESTS
        assert {name: counts[name] for name in EXPECTED_COUNTS} == EXPECTED_COUNTS

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), ProxyHandler) as proxy:
        proxy.requested_paths = []
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        yield run_crawl
        proxy.shutdown()


def restore_redis_keys(client):
    for key, entry in json.loads((CRAWL_FIXTURE / "redis.json").read_bytes()).items():
        match entry["type"]:
            case "hash":
                client.hset(key, mapping=entry["value"])
            case "list":
                client.rpush(key, *entry["value"])
            case "zset":
                client.zadd(key, entry["value"])


def test_crawl_continues_from_sqlite_queue(continue_crawl, tmp_path):
    shutil.copy(CRAWL_FIXTURE / "pages.jsonl", tmp_path)
    shutil.copy(CRAWL_FIXTURE / "queue.sqlite", tmp_path / ".pages.jsonl.queue")

    continue_crawl()

    lines = (tmp_path / "pages.jsonl").read_bytes().splitlines()
    assert sorted(json.loads(line)["url"] for line in lines) == EXPECTED_URLS


def test_crawl_continues_from_redis_queue_and_mongodb_pages(continue_crawl, tmp_path, tmp_path_factory):
    mongo_options = ["--bind_ip", "127.0.0.1", "--nounixsocket", "--dbpath", tmp_path_factory.mktemp("mongo")]
    with (
        start_database_server("redis-server", "--bind", "127.0.0.1", "--dir", tmp_path) as redis_port,
        start_database_server("mongod", *mongo_options) as mongo_port,
        redis.Redis("127.0.0.1", redis_port) as redis_client,
        pymongo.MongoClient("127.0.0.1", mongo_port) as mongo_client,
    ):
        restore_redis_keys(redis_client)
        stored_keys = set(redis_client.keys())
        database = mongo_client["archive"]
        for name, documents in json.loads((CRAWL_FIXTURE / "mongodb.json").read_bytes()).items():
            database[name].insert_many(documents)

        continue_crawl(
            "--redis", f"redis://127.0.0.1:{redis_port}", "--mongo", f"mongodb://127.0.0.1:{mongo_port}/archive"
        )

        assert set(redis_client.keys()) <= stored_keys
        documents = list(database["pages"].find())
        assert sorted(document["url"] for document in documents) == EXPECTED_URLS
        assert all(document.keys() == documents[0].keys() for document in documents)
