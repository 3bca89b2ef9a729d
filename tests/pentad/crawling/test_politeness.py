"""The middleware changes Scrapy's private downloader slots, and Scrapy only logs an error in a signal handler.

These tests use a real downloader, so they fail if the slots change. They send no request.
"""

from types import SimpleNamespace

import pytest
from scrapy import Request, Spider, signals
from scrapy.core.downloader import Downloader
from scrapy.http import Response
from scrapy.robotstxt import ProtegoRobotParser
from scrapy.utils.test import get_crawler

from pentad.crawling.politeness import MAX_RETRY_AFTER_SECONDS, PolitenessMiddleware

URL = "http://127.0.0.1/page"
DEFAULT_DELAY_SECONDS = 0.5


@pytest.fixture
def crawler():
    settings = {
        "DOWNLOAD_DELAY": DEFAULT_DELAY_SECONDS,
        "DOWNLOAD_DELAY_JITTER": 0,
        "DOWNLOADER_MIDDLEWARES_BASE": {},
        "DOWNLOADER_MIDDLEWARES": {PolitenessMiddleware: 110},
        "DOWNLOAD_HANDLERS_BASE": {},
    }
    crawler = get_crawler(Spider, settings)
    crawler.spider = Spider("test")
    downloader = Downloader(crawler)
    downloader._start_slot_gc = lambda: None  # This would need a running event loop.
    crawler.engine = SimpleNamespace(downloader=downloader)
    return crawler


def get_slot_delay(crawler):
    """Returns the delay of the slot for `URL`, which the downloader creates if there is none."""
    _, slot = crawler.engine.downloader._get_slot(Request(URL))
    return slot.download_delay()


def test_crawl_delay_applies_to_existing_and_recreated_slot(crawler):
    assert get_slot_delay(crawler) == DEFAULT_DELAY_SECONDS
    parser = ProtegoRobotParser.from_crawler(crawler, b"User-agent: pentad\nCrawl-delay: 7")
    crawler.signals.send_catch_log(signals.robots_parsed, robotparser=parser, request=Request(URL))
    assert get_slot_delay(crawler) == 7

    crawler.engine.downloader.slots.clear()  # Scrapy deletes idle slots.
    assert get_slot_delay(crawler) == 7


@pytest.mark.parametrize(
    ("status", "headers", "expected_delay"),
    [
        (429, {"Retry-After": "5"}, 5),
        (503, {"Retry-After": "86400"}, MAX_RETRY_AFTER_SECONDS),
        (503, {}, 1),
        (200, {"Retry-After": "5"}, DEFAULT_DELAY_SECONDS),
    ],
)
def test_overload_response_increases_slot_delay(crawler, status, headers, expected_delay):
    slot_key, _ = crawler.engine.downloader._get_slot(Request(URL))
    request = Request(URL, meta={Downloader.DOWNLOAD_SLOT: slot_key})
    response = Response(URL, status, headers)
    crawler.signals.send_catch_log(signals.response_downloaded, response=response, request=request)
    assert get_slot_delay(crawler) == expected_delay
