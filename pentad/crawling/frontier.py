"""The crawl frontier: a persistent queue of requests in SQLite or Redis.

A crawler leases a request and renews the lease until the page is stored. If the crawler is killed, the lease expires
and the request is leased again, so none is lost.
"""

import contextlib
import itertools
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, Protocol

from pentad.crawling.crawl_request import CrawlRequest
from pentad.databases import TIMEOUT_SECONDS, translate_connection_errors
from pentad.errors import InputError

LEASE_SECONDS = 6


class Frontier(Protocol):
    """A queue of requests that several crawler processes may share."""

    def add_requests(self, requests: Iterable[CrawlRequest]) -> None:
        """Enqueues `requests`. A known URL is enqueued again only with a greater `remaining_depth`."""

    def acquire_lease(self) -> CrawlRequest | None:
        """Leases a request that is waiting or whose lease has expired, or returns None if there is none."""

    def renew_leases(self, requests: Collection[CrawlRequest]) -> None:
        """Extends the leases of `requests` to `LEASE_SECONDS` from now."""

    def finish_request(self, request: CrawlRequest, has_failed: bool) -> None:
        """Releases the lease of `request`. If `has_failed`, `requeue_failed` will enqueue it again."""

    def count_unfinished(self) -> int:
        """Returns the number of waiting and leased requests."""

    def register_text(self, text_digest: str, url: str) -> bool:
        """Returns whether `url` is the first with `text_digest`, even among crawlers with separate page stores."""

    def requeue_failed(self) -> None:
        """Enqueues the failed requests again."""

    def clear(self) -> None:
        """Deletes all state, including the record of visited URLs."""


class SqliteFrontier:
    """A `Frontier` in the table `jobs_<crawl_id>` of `connection`.

    The stored columns are `url`; `job`, the request's JSON; `depth`, its remaining depth; `due`, the Unix time from
    which it can be leased, which is 0 while it waits and NULL once it is finished; and `failed`.
    """

    def __init__(self, connection: sqlite3.Connection, crawl_id: str) -> None:
        self._connection = connection
        self._table = f"jobs_{crawl_id}"
        self._execute_statement(f"CREATE TABLE IF NOT EXISTS {self._table} (url PRIMARY KEY, job, depth, due, failed)")
        self._execute_statement(
            f"CREATE INDEX IF NOT EXISTS {self._table}_due ON {self._table} (due) WHERE due NOT NULL"
        )

    def add_requests(self, requests: Iterable[CrawlRequest]) -> None:
        statement = f"""INSERT INTO {self._table} VALUES (?, ?, ?, 0, 0) ON CONFLICT DO UPDATE
            SET job = excluded.job, depth = excluded.depth, due = 0 WHERE excluded.depth > depth"""
        with self._connection:
            rows = ((request.url, request.to_json(), request.remaining_depth) for request in requests)
            self._connection.executemany(statement, rows)

    def acquire_lease(self) -> CrawlRequest | None:
        next_row_query = f"SELECT rowid FROM {self._table} WHERE due <= ?1 ORDER BY due, rowid LIMIT 1"
        statement = f"UPDATE {self._table} SET due = ?1 + ?2 WHERE rowid = ({next_row_query}) RETURNING job"
        rows = self._execute_statement(statement, time.time(), LEASE_SECONDS)
        return CrawlRequest.from_json(rows[0][0]) if rows else None

    def renew_leases(self, requests: Collection[CrawlRequest]) -> None:
        statement = f"UPDATE {self._table} SET due = ? WHERE url = ? AND due > 0"
        for request in requests:
            self._execute_statement(statement, time.time() + LEASE_SECONDS, request.url)

    def finish_request(self, request: CrawlRequest, has_failed: bool) -> None:
        statement = f"UPDATE {self._table} SET due = NULL, failed = ? WHERE url = ? AND depth = ?"
        self._execute_statement(statement, has_failed, request.url, request.remaining_depth)

    def count_unfinished(self) -> int:
        return self._execute_statement(f"SELECT count(*) FROM {self._table} WHERE due NOT NULL")[0][0]

    def register_text(self, text_digest: str, url: str) -> bool:
        return True  # This frontier belongs to a single page store, which drops duplicates itself.

    def requeue_failed(self) -> None:
        self._execute_statement(f"UPDATE {self._table} SET due = 0, failed = 0 WHERE failed")

    def clear(self) -> None:
        self._execute_statement(f"DELETE FROM {self._table}")

    def _execute_statement(self, statement: str, *parameters: Any) -> list[Any]:
        with self._connection:
            return self._connection.execute(statement, parameters).fetchall()


# Redis runs each script atomically, so killing a crawler cannot interrupt one. Leases use the server's clock.
_LUA_PRELUDE = "local seen, waiting, leased, failed = unpack(KEYS); local now = tonumber(redis.call('TIME')[1])"
_LUA_SCRIPTS = {
    "add_requests": """for index = 1, #ARGV, 3 do
        local url, depth, request = ARGV[index], ARGV[index + 1], ARGV[index + 2]
        if tonumber(depth) > tonumber(redis.call('HGET', seen, url) or -1) then
            redis.call('HSET', seen, url, depth)
            redis.call('RPUSH', waiting, request)
        end
    end""",
    "acquire_lease": """local expired_request = redis.call('ZRANGEBYSCORE', leased, 0, now, 'LIMIT', 0, 1)[1]
    local request = expired_request or redis.call('LPOP', waiting)
    if request then redis.call('ZADD', leased, now + ARGV[1], request) end
    return request""",
    "renew_leases": "for index = 2, #ARGV do redis.call('ZADD', leased, 'XX', now + ARGV[1], ARGV[index]) end",
    "finish_request": """redis.call('ZREM', leased, ARGV[1])
    if ARGV[2] == '1' then redis.call('RPUSH', failed, ARGV[1]) end""",
    "count_unfinished": "return redis.call('LLEN', waiting) + redis.call('ZCARD', leased)",
    "requeue_failed": "while redis.call('RPOPLPUSH', failed, waiting) do end",
}


class RedisFrontier:
    """A `Frontier` in the keys `pentad:crawl:<crawl_id>:*` of the Redis `client`.

    `seen` is a hash from URL to remaining depth. `waiting` and `failed` are lists of requests, and `leased` is a sorted
    set of requests by expiry time. `texts` is a hash from a text's digest to its first URL.
    """

    def __init__(self, client: Any, crawl_id: str) -> None:
        self._client = client
        key_prefix = f"pentad:crawl:{crawl_id}"
        self._texts_key = f"{key_prefix}:texts"
        self._keys = [*(f"{key_prefix}:{name}" for name in ("seen", "waiting", "leased", "failed")), self._texts_key]
        self._scripts = {name: client.register_script(f"{_LUA_PRELUDE}\n{body}") for name, body in _LUA_SCRIPTS.items()}

    def add_requests(self, requests: Iterable[CrawlRequest]) -> None:
        for batch in itertools.batched(requests, 1000, strict=False):
            entries = ((request.url, request.remaining_depth, request.to_json()) for request in batch)
            self._run_script("add_requests", *itertools.chain.from_iterable(entries))

    def acquire_lease(self) -> CrawlRequest | None:
        request_json = self._run_script("acquire_lease", LEASE_SECONDS)
        return CrawlRequest.from_json(request_json) if request_json else None

    def renew_leases(self, requests: Collection[CrawlRequest]) -> None:
        self._run_script("renew_leases", LEASE_SECONDS, *(request.to_json() for request in requests))

    def finish_request(self, request: CrawlRequest, has_failed: bool) -> None:
        self._run_script("finish_request", request.to_json(), int(has_failed))

    def count_unfinished(self) -> int:
        return self._run_script("count_unfinished")

    def register_text(self, text_digest: str, url: str) -> bool:
        is_new = self._client.hsetnx(self._texts_key, text_digest, url)
        return is_new or self._client.hget(self._texts_key, text_digest) == url.encode()

    def requeue_failed(self) -> None:
        self._run_script("requeue_failed")

    def clear(self) -> None:
        self._client.delete(*self._keys)

    def _run_script(self, script_name: str, *arguments: Any) -> Any:
        return self._scripts[script_name](self._keys, arguments)


@contextlib.contextmanager
def open_sqlite_frontier(path: Path, crawl_id: str) -> Iterator[Frontier]:
    """Opens or creates the frontier `crawl_id` in the database `path`. SQLite errors become `InputError`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with contextlib.closing(sqlite3.connect(path, timeout=60)) as connection:
            connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            yield SqliteFrontier(connection, crawl_id)
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path}: {error}. Delete the file to reset the queue; stored pages are kept.") from None


@contextlib.contextmanager
def open_redis_frontier(url: str, crawl_id: str) -> Iterator[Frontier]:
    """Opens the frontier `crawl_id` on the Redis server at `url`. Redis errors become `InputError`."""
    import redis

    with translate_connection_errors("Redis", url, redis.RedisError, ValueError, TypeError):
        client = redis.from_url(url, socket_connect_timeout=TIMEOUT_SECONDS, socket_timeout=TIMEOUT_SECONDS)
        client.ping()
    with client, translate_connection_errors("Redis", url, redis.RedisError):
        yield RedisFrontier(client, crawl_id)
