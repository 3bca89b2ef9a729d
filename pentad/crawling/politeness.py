"""The crawler's politeness policy: Scrapy settings, and a middleware for the rules that have no setting."""

from importlib import metadata
from typing import Any, Self
from urllib.parse import urlsplit

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

USER_AGENT_NAME = "pentad"
MAX_RETRY_AFTER_SECONDS = 60


def build_scrapy_settings(delay_seconds: float, max_page_bytes: int, contact: str | None) -> dict[str, Any]:
    """Returns the Scrapy settings of a crawl.

    Args:
        delay_seconds: The minimum interval between requests to one host.
        max_page_bytes: The maximum size of a response body, also after decompression.
        contact: The operator's e-mail address or URL, which is appended to the User-Agent.
    """
    comment = f"text-mining crawler; {contact}" if contact else "text-mining crawler"
    return {
        "USER_AGENT": f"{USER_AGENT_NAME}/{metadata.version('pentad')} ({comment})",
        "DEFAULT_REQUEST_HEADERS": {"Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.5"},
        "ROBOTSTXT_OBEY": True,
        "ROBOTSTXT_USER_AGENT": USER_AGENT_NAME,
        "DOWNLOAD_DELAY": delay_seconds,
        "DOWNLOAD_DELAY_JITTER": 0,
        "AUTOTHROTTLE_ENABLED": True,
        "AUTOTHROTTLE_START_DELAY": delay_seconds,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 1,
        "DOWNLOAD_MAXSIZE": max_page_bytes,
        "DOWNLOAD_TIMEOUT": 60,
        "DOWNLOAD_VERIFY_CERTIFICATES": True,
        "COOKIES_ENABLED": False,
        "METAREFRESH_ENABLED": False,
        "DOWNLOADER_MIDDLEWARES": {PolitenessMiddleware: 110},  # Directly after RobotsTxtMiddleware.
        # Both would listen on a port and execute the code that they receive.
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        "LOG_INSTALL_ROOT_HANDLER": False,
    }


class PolitenessMiddleware:
    """A downloader middleware that extends Scrapy's handling of robots.txt and of overloaded servers.

    It restricts robots.txt redirects to the spider's allowlist, blocks a site whose robots.txt is unreachable, applies
    Crawl-delay, and backs off after HTTP 429 or 503. Scrapy has no public API to change a host's delay during a crawl,
    so this uses the downloader's `slots` and `per_slot_settings`.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler: Any = crawler
        self._robots_error_by_netloc: dict[str, str] = {}
        self._hosts_with_crawl_delay: set[str] = set()
        crawler.signals.connect(self._apply_crawl_delay, signals.robots_parsed)
        crawler.signals.connect(self._apply_retry_after, signals.response_downloaded)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        """Drops `request` if its site is not allowed or has an unreachable robots.txt."""
        if request.url not in self._crawler.spider.allowlist:
            raise IgnoreRequest("it redirects to another site; allow that with --site")
        components = urlsplit(request.url)
        if reason := self._robots_error_by_netloc.get(components.netloc):
            # RFC 9309: while robots.txt is unreachable, the entire site is disallowed.
            raise IgnoreRequest(f"robots.txt cannot be read: {reason}")
        request.meta["autothrottle_dont_adjust_delay"] = components.hostname in self._hosts_with_crawl_delay

    def process_response(self, request: Request, response: Response) -> Response:
        """Treats a 5xx or 429 `response` to a robots.txt `request` as a download error."""
        if response.status >= 500 or response.status == 429:
            self.process_exception(request, OSError(f"HTTP {response.status}"))
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        """Records `exception` for the site if `request` is for its robots.txt."""
        if request.meta.get("is_robotstxt_request"):
            original_url = request.meta.get("redirect_urls", [request.url])[0]
            self._robots_error_by_netloc[urlsplit(original_url).netloc] = str(exception) or type(exception).__name__

    # Scrapy passes the arguments of a signal by name.
    def _apply_crawl_delay(self, robotparser: Any, request: Request) -> None:
        delay_seconds = robotparser.crawl_delay(USER_AGENT_NAME) or 0
        if delay_seconds > self._crawler.settings.getfloat("DOWNLOAD_DELAY"):
            host = urlsplit(request.url).hostname or ""
            self._hosts_with_crawl_delay.add(host)
            self._crawler.engine.downloader.per_slot_settings[host] = {"delay": delay_seconds}
            self._increase_slot_delay(host, delay_seconds)

    def _apply_retry_after(self, response: Response, request: Request) -> None:
        if response.status in (429, 503):
            retry_after = response.headers.get("Retry-After") or b""
            delay_seconds = min(int(retry_after) if retry_after.isdigit() else 1, MAX_RETRY_AFTER_SECONDS)
            self._increase_slot_delay(request.meta["download_slot"], delay_seconds)

    def _increase_slot_delay(self, host: str, delay_seconds: float) -> None:
        if slot := self._crawler.engine.downloader.slots.get(host):
            slot.delay = max(slot.delay, delay_seconds)
