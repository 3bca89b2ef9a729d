import contextlib
import http.server
import threading
import time
from urllib.parse import unquote

import pytest

from tests.support.database_servers import start_database_server


class MockSite(http.server.ThreadingHTTPServer):
    """A web site on the loopback interface that records its requests.

    `pages` maps a path to HTML, to (status, headers, body), or to a function that returns either.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), MockSiteHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages = {}
        self.requested_paths = []
        self.request_times = []
        self.user_agents = set()

    def handle_error(self, *_):
        """Ignores the error, since a crawler may close its connection early."""

    @staticmethod
    def render_article(title, text, head_html="", links=()):
        anchors = "".join(f'<a href="{link}">更多</a>' for link in links)
        return (
            f'<html><head><title>{title}</title><meta property="article:published_time" content="2021-03-04">'
            f"{head_html}</head><body><nav>{anchors}</nav><article><h1>{title}</h1><p>{text}</p></article>"
            "<footer>版权所有</footer></body></html>"
        )

    @staticmethod
    def render_link_list(*links):
        items = "".join(f'<li><a href="{link}">第{index}篇报道的标题</a></li>' for index, link in enumerate(links))
        return f"<html><head><title>目录</title></head><body><ul>{items}</ul></body></html>"


class MockSiteHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        site, path = self.server, unquote(self.path)
        site.requested_paths.append(path)
        site.request_times.append(time.monotonic())
        site.user_agents.add(self.headers["User-Agent"])
        page = site.pages.get(path, (404, {}, b""))
        page = page() if callable(page) else page
        status, headers, body = (200, {}, page.encode()) if isinstance(page, str) else page
        self.send_response(status)
        for name, value in {"Content-Type": "text/html", "Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def start_mock_site():
    with MockSite() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def site():
    with start_mock_site() as server:
        yield server


@pytest.fixture
def other_site():
    with start_mock_site() as server:
        yield server


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    arguments = ["--bind", "127.0.0.1", "--dir", tmp_path_factory.mktemp("redis"), "--requirepass", "sesame"]
    with start_database_server("redis-server", *arguments) as port:
        yield f"redis://:sesame@127.0.0.1:{port}"


@pytest.fixture(scope="session")
def mongo_url(tmp_path_factory):
    arguments = ["--bind_ip", "127.0.0.1", "--nounixsocket", "--dbpath", tmp_path_factory.mktemp("mongo")]
    with start_database_server("mongod", *arguments) as port:
        yield f"mongodb://127.0.0.1:{port}"
