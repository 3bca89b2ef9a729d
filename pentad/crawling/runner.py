"""Runs a crawl to completion and summarizes its outcomes."""

import logging
from typing import Any

from scrapy.crawler import AsyncCrawlerProcess

from pentad.console import log
from pentad.crawling.crawl_request import SiteAllowlist
from pentad.crawling.frontier import Frontier
from pentad.crawling.page_store import PageStore
from pentad.crawling.spider import DUPLICATE, FAILED, FOLLOWED, STORED, PageSpider
from pentad.errors import InputError


def run_crawl(
    frontier: Frontier, store: PageStore, allowlist: SiteAllowlist, max_pages: int, settings: dict[str, Any]
) -> dict[str, int]:
    """Crawls until `frontier` is exhausted. A process can call this only once, since Twisted's reactor cannot restart.

    Args:
        frontier: The queue of requests.
        store: The destination of the pages.
        allowlist: The sites that may be requested.
        max_pages: The number of stored pages at which the crawl stops early.
        settings: The Scrapy settings.

    Returns:
        The number of requests that were "stored", "duplicates", "failed" or "skipped", and that are "left".

    Raises:
        InputError: If requests were skipped or failed and `store` is still empty.
        KeyboardInterrupt: If a signal stopped the crawl.
    """
    logging.getLogger().addHandler(logging.NullHandler())  # Keeps the last-resort handler from printing library logs.
    process = AsyncCrawlerProcess(settings)
    crawler: Any = process.create_crawler(PageSpider)
    crawl_task = process.crawl(crawler, frontier, store, allowlist, max_pages)
    process.start()
    if crawl_task.done() and not crawl_task.cancelled():
        crawl_task.result()
    spider = crawler.spider
    if spider.fatal_error:
        raise spider.fatal_error
    if crawler.stats.get_value("finish_reason") in (None, "shutdown"):
        log.info("Repeat the command to resume.")
        raise KeyboardInterrupt
    return _summarize_outcomes(spider, frontier.count_unfinished(), store)


def _summarize_outcomes(spider: PageSpider, unfinished_count: int, store: PageStore) -> dict[str, int]:
    counts = spider.outcome_counts
    unstored_outcomes = [outcome for outcome in counts if outcome not in (STORED, DUPLICATE, FOLLOWED)]
    reasons = [
        f"{counts[outcome]:,} {outcome}, such as {spider.outcome_examples[outcome]}" for outcome in unstored_outcomes
    ]
    if reasons and store.is_empty() and not counts[DUPLICATE]:
        raise InputError(f"No page was stored: {'; '.join(reasons)}.")
    for reason in reasons:
        log.warning(f"Not stored: {reason}.")
    if unfinished_count or counts[FAILED]:
        log.info(f"Repeat the command to resume with {unfinished_count + counts[FAILED]:,} queued or failed URLs.")
    elif not counts:
        log.info("This crawl is already complete. Add --again to check for new pages.")
    return {
        **{outcome: counts[outcome] for outcome in (STORED, DUPLICATE, FAILED)},
        "skipped": sum(counts[outcome] for outcome in unstored_outcomes) - counts[FAILED],
        "left": unfinished_count,
    }
