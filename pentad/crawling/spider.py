"""The Scrapy spider. All requests pass through the persistent frontier, so killing the process loses none."""

import asyncio
import collections
import contextlib
import dataclasses
import time
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

import scrapy
from scrapy.http import Response
from scrapy.utils.response import get_meta_refresh
from w3lib.url import safe_url_string

from pentad.console import log
from pentad.crawling.crawl_request import CrawlRequest, SiteAllowlist, normalize_url
from pentad.crawling.frontier import Frontier
from pentad.crawling.page_parser import (
    MAX_SITEMAP_BYTES,
    decode_html,
    extract_article,
    extract_links,
    has_robots_directive,
    parse_sitemap,
)
from pentad.crawling.page_store import Page, PageStore, compute_digest

MAX_ACTIVE_REQUESTS = 8
MAX_HOPS = 10
LEASE_RENEWAL_INTERVAL_SECONDS = 1
POLL_INTERVAL_SECONDS = 0.2
PROGRESS_INTERVAL_SECONDS = 30

# The outcomes of a request. Any other outcome is a reason for skipping it. The first three are keys of the output.
STORED = "stored"
DUPLICATE = "duplicates"
FAILED = "failed"
FOLLOWED = "link lists and redirects"

# Scrapy raises the same exception classes for these permanent errors and for an interrupted download, which must be
# retried, so they are identified by their messages.
_OUTCOME_BY_ERROR_SUBSTRING = {
    "larger than download max size": "too large",
    "exceeded DOWNLOAD_MAXSIZE": "too large",
    "Forbidden by robots.txt": "forbidden by robots.txt",
}


class _ParseResult(NamedTuple):
    outcome: str  # If there is a `page`, this is replaced by STORED or DUPLICATE.
    new_requests: Sequence[CrawlRequest] = ()
    page: Page | None = None


class PageSpider(scrapy.Spider):
    """Fetches the requests of `frontier` that are on `allowlist`, until it has added `max_pages` pages to `store`.

    Attributes:
        outcome_counts: The number of finished requests with each outcome.
        outcome_examples: The first URL with each outcome, and the reason if it failed.
        fatal_error: The exception from the frontier or the store that stopped the crawl, if any.
    """

    name = "pentad"

    def __init__(self, frontier: Frontier, store: PageStore, allowlist: SiteAllowlist, max_pages: int) -> None:
        super().__init__()
        self.frontier = frontier
        self.store = store
        self.allowlist = allowlist
        self.max_pages = max_pages
        self.outcome_counts: collections.Counter[str] = collections.Counter()
        self.outcome_examples: dict[str, str] = {}
        self.fatal_error: Exception | None = None
        self._active_requests: set[CrawlRequest] = set()
        self._request_finished = asyncio.Event()

    async def start(self) -> AsyncIterator[scrapy.Request]:
        """Yields leased requests, and renews their leases, until none is left for any crawler."""
        last_renewal_time = last_progress_time = time.monotonic()
        with self._capture_fatal_error():
            while not self.fatal_error:
                if time.monotonic() > last_renewal_time + LEASE_RENEWAL_INTERVAL_SECONDS:
                    self.frontier.renew_leases(self._active_requests)
                    last_renewal_time = time.monotonic()
                stored_count = self.outcome_counts[STORED]
                if last_renewal_time > last_progress_time + PROGRESS_INTERVAL_SECONDS:
                    log.info(f"{stored_count:,} pages stored, {self.frontier.count_unfinished():,} URLs remaining.")
                    last_progress_time = last_renewal_time
                capacity = min(MAX_ACTIVE_REQUESTS, self.max_pages - stored_count) - len(self._active_requests)
                if capacity > 0 and (request := self.frontier.acquire_lease()):
                    if request not in self._active_requests:
                        self._active_requests.add(request)
                        yield self._build_scrapy_request(request)
                elif not self._active_requests and (capacity <= 0 or not self.frontier.count_unfinished()):
                    return
                else:
                    self._request_finished.clear()
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(self._request_finished.wait(), POLL_INTERVAL_SECONDS)

    def _build_scrapy_request(self, request: CrawlRequest) -> scrapy.Request:
        # Scrapy must not follow redirects. Each becomes a new request, so that it is checked and deduplicated.
        meta: dict[str, Any] = {"crawl_request": request, "handle_httpstatus_all": True}
        if request.request_type == "sitemap":
            meta["download_maxsize"] = MAX_SITEMAP_BYTES
        return scrapy.Request(
            request.url, self._handle_response, errback=self._handle_failure, meta=meta, dont_filter=True
        )

    def _handle_response(self, response: Response) -> None:
        request = response.meta["crawl_request"]
        with self._capture_fatal_error():
            try:
                outcome, new_requests, page = self._parse_response(request, response)
            except Exception as error:  # A page that crashes a parser must not stop the crawl.
                outcome, new_requests, page = _ParseResult(f"unreadable ({type(error).__name__})")
            self.frontier.add_requests(new_requests)
            if page:
                is_first_url = self.frontier.register_text(compute_digest(page["text"]), request.url)
                outcome = STORED if is_first_url and self.store.add_page(page) else DUPLICATE
            self._finish_request(request, outcome, f"HTTP {response.status}")

    def _handle_failure(self, failure: Any) -> None:
        message = str(failure.value) or type(failure.value).__name__
        outcome = next(
            (outcome for substring, outcome in _OUTCOME_BY_ERROR_SUBSTRING.items() if substring in message), FAILED
        )
        with self._capture_fatal_error():
            self._finish_request(failure.request.meta["crawl_request"], outcome, message)

    def _parse_response(self, request: CrawlRequest, response: Response) -> _ParseResult:
        if 300 <= response.status < 400 and (location := response.headers.get("Location")):
            return self._follow_redirect(request, safe_url_string(location))
        if response.status in (408, 429) or response.status >= 500:
            return _ParseResult(FAILED)
        if response.status != 200:
            return _ParseResult(f"HTTP {response.status}")
        if request.request_type == "sitemap":
            return self._follow_sitemap(request, response)
        if (html := decode_html(response)) is None:
            return _ParseResult("not HTML")
        if (refresh_url := get_meta_refresh(html)[1]) and refresh_url != request.url:
            return self._follow_redirect(request, refresh_url)
        new_requests = []
        if request.remaining_depth:
            template = CrawlRequest("", "page", request.remaining_depth - 1)
            new_requests = self._build_requests(extract_links(html), template)
        if has_robots_directive(html, "noindex"):
            return _ParseResult("marked noindex", new_requests)
        if request.request_type == "search" and new_requests and urlsplit(request.url).query:
            return _ParseResult(FOLLOWED, new_requests)  # A page of search results is not stored.
        return _ParseResult(FOLLOWED if new_requests else "without text", new_requests, extract_article(html))

    def _follow_sitemap(self, request: CrawlRequest, response: Response) -> _ParseResult:
        page_urls, sitemap_urls = parse_sitemap(response)
        new_requests = [
            *self._build_requests(page_urls, CrawlRequest("", "page", request.remaining_depth)),
            *self._build_requests(sitemap_urls, dataclasses.replace(request, hop_count=request.hop_count + 1)),
        ]
        return _ParseResult(FOLLOWED if new_requests else "sitemaps with no URL on the allowed sites", new_requests)

    def _follow_redirect(self, request: CrawlRequest, target_url: str) -> _ParseResult:
        template = dataclasses.replace(request, hop_count=request.hop_count + 1)
        new_requests = self._build_requests([urljoin(request.url, target_url)], template)
        return _ParseResult(FOLLOWED if new_requests else "redirected to another site or too many times", new_requests)

    def _build_requests(self, urls: Iterable[str], template: CrawlRequest) -> list[CrawlRequest]:
        """Returns a copy of `template` for each allowed URL in `urls`, unless `template` exceeds `MAX_HOPS`."""
        if template.hop_count > MAX_HOPS:
            return []
        return [dataclasses.replace(template, url=normalize_url(url)) for url in urls if url in self.allowlist]

    def _finish_request(self, request: CrawlRequest, outcome: str, failure_reason: str) -> None:
        """Records `outcome`. `failure_reason` is used only if that is `FAILED`."""
        has_failed = outcome == FAILED
        self.frontier.finish_request(request, has_failed)
        self.outcome_counts[outcome] += 1
        self.outcome_examples.setdefault(outcome, f"{request.url} ({failure_reason})" if has_failed else request.url)
        self._active_requests.discard(request)
        self._request_finished.set()

    @contextlib.contextmanager
    def _capture_fatal_error(self) -> Iterator[None]:
        """Saves an exception in `fatal_error`. Scrapy would only log a full disk or a database error, and continue."""
        try:
            yield
        except Exception as error:
            self.fatal_error = self.fatal_error or error
