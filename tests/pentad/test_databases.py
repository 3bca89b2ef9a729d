"""Client errors are classified by substring, so these tests fail if redis-py or PyMongo renames or rewords one.

The authentication errors of real servers are tested in `crawling/test_shared_crawl.py`.
"""

import socket

import pymongo
import pytest
import redis

from pentad import InputError, databases
from pentad.crawling.frontier import open_redis_frontier
from pentad.databases import open_mongo_database, redact_url, translate_connection_errors

UNREACHABLE = "cannot be reached"
INVALID_URL = r"not a valid \w+ URL"


@pytest.mark.parametrize(
    ("url_template", "expected_message"),
    [
        ("redis://me:hunter2@{}/0", UNREACHABLE),
        ("redis://me:hunter2@hunter2@{}", UNREACHABLE),
        ("redis://me:hunter2/hunter2@{}", INVALID_URL),
        ("redis://me:hunter2?hunter2@{}", INVALID_URL),
        ("redis://{}/?password=hunter2", UNREACHABLE),
        ("mongodb://me:hunter2@{}/0", UNREACHABLE),
        ("mongodb://me:hunter2@hunter2@{}", INVALID_URL),
        ("mongodb://me:hunter2/hunter2@{}", INVALID_URL),
        ("mongodb://me:hunter2?hunter2@{}", INVALID_URL),
        ("mongodb://{}/?password=hunter2", UNREACHABLE),
    ],
)
@pytest.mark.filterwarnings("ignore:Unknown option")
def test_connection_error_is_classified_and_omits_password(url_template, expected_message, monkeypatch):
    # Only PyMongo retries a refused connection until the timeout.
    monkeypatch.setattr(databases, "TIMEOUT_SECONDS", 0.1)
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        url = url_template.format(f"127.0.0.1:{non_listening_socket.getsockname()[1]}")
        connection = open_mongo_database(url) if url.startswith("mongodb") else open_redis_frontier(url, "crawl")
        with pytest.raises(InputError, match=expected_message) as error_info, connection:
            pass
    assert "hunter2" not in str(error_info.value)
    assert error_info.value.__suppress_context__


@pytest.mark.parametrize(
    ("error", "expected_message"),
    [
        (redis.AuthenticationError("hunter2"), "authentication failed"),
        (redis.TimeoutError("hunter2"), UNREACHABLE),
        (redis.ResponseError("hunter2"), r"rejected the request \(ResponseError\)"),
        (pymongo.errors.InvalidURI("hunter2"), INVALID_URL),
        (pymongo.errors.AutoReconnect("hunter2"), UNREACHABLE),
    ],
)
def test_translate_connection_errors_classifies_by_exception_name(error, expected_message):
    with (
        pytest.raises(InputError, match=expected_message) as error_info,
        translate_connection_errors("Server", "server://127.0.0.1", type(error)),
    ):
        raise error
    assert "hunter2" not in str(error_info.value)


@pytest.mark.parametrize("url", ["me:hunter2@host", "redis://me:hunter2", "redis://host?password=a@hunter2"])
def test_redact_url_omits_password_of_malformed_url(url):
    assert "hunter2" not in redact_url(url)
