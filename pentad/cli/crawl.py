"""The `pentad crawl` command. Scrapy is imported only when a crawl starts."""

import argparse
import contextlib
import math
import re
import warnings
from pathlib import Path

from pentad.cli.arguments import add_reader_arguments
from pentad.crawling.crawl_request import CrawlRequest, RequestType, SiteAllowlist, build_search_urls, normalize_url
from pentad.crawling.frontier import open_redis_frontier, open_sqlite_frontier
from pentad.crawling.page_store import compute_digest, open_json_lines_store, open_mongo_store
from pentad.data.entity_pairs import read_entity_pairs
from pentad.databases import redact_url
from pentad.errors import InputError, check_at_least_one
from pentad.tables import write_table
from pentad.tables.decoding import read_text

DEFAULT_DEPTHS: dict[RequestType, int] = {"page": 3, "search": 1, "sitemap": 0}


def add_crawl_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments and the handler of `pentad crawl` to `parser`."""
    parser.set_defaults(handler=run_crawl_command)
    parser.add_argument("urls", nargs="*", metavar="URL", help="seed URLs, or text files with one URL per line")
    parser.add_argument(
        "--sitemap", action="append", default=[], metavar="URL", help="a sitemap, or a robots.txt that lists sitemaps"
    )
    parser.add_argument(
        "--search",
        action="append",
        default=[],
        metavar="TEMPLATE",
        help="a search URL with {head} and {tail} placeholders",
    )
    parser.add_argument("--pairs", metavar="FILE", help="a table of the name pairs to search for")
    parser.add_argument(
        "--site", action="append", default=[], metavar="HOST", help="an additional host to allow, with its subdomains"
    )
    parser.add_argument(
        "--out", type=Path, metavar="FILE.jsonl", help="the file to append pages to (default: pages.jsonl)"
    )
    parser.add_argument("--mongo", metavar="URL", help="store the pages in MongoDB instead of a file")
    parser.add_argument("--redis", metavar="URL", help="store the queue in Redis, shared by crawlers of the same sites")
    parser.add_argument(
        "--depth", type=int, metavar="N", help="the maximum link depth (default: 3; from a search 1; from a sitemap 0)"
    )
    parser.add_argument(
        "--max-pages", type=int, default=10_000, metavar="N", help="stop after storing N pages (default: 10000)"
    )
    parser.add_argument(
        "--max-bytes", type=int, default=2_000_000, metavar="N", help="skip pages over N bytes (default: 2000000)"
    )
    parser.add_argument(
        "--delay",
        type=float,
        default=1.0,
        metavar="SECONDS",
        help="the minimum interval between requests to one host (default: 1)",
    )
    parser.add_argument("--contact", metavar="TEXT", help="your e-mail address or URL, sent in the User-Agent header")
    parser.add_argument("--again", action="store_true", help="revisit the URLs of a complete crawl to find new pages")
    add_reader_arguments(parser)


def run_crawl_command(args: argparse.Namespace) -> None:
    """Starts or resumes the crawl that `args` describes, and prints the number of requests with each outcome."""
    _validate_arguments(args)
    warnings.simplefilter("ignore")  # The user cannot act on the libraries' warnings.
    allowlist, seed_requests = _build_seed_requests(args)
    crawl_id = _compute_crawl_id(allowlist, args.mongo)
    output_path = args.out or Path("pages.jsonl")
    with contextlib.ExitStack() as stack:
        # Redis is opened first, so that a connection error leaves no file behind.
        redis_frontier = stack.enter_context(open_redis_frontier(args.redis, crawl_id)) if args.redis else None
        store = stack.enter_context(open_mongo_store(args.mongo) if args.mongo else open_json_lines_store(output_path))
        queue_path = output_path.with_name(f".{output_path.name}.queue")
        frontier = redis_frontier or stack.enter_context(open_sqlite_frontier(queue_path, crawl_id))
        # A local frontier is stale if the user has deleted the pages.
        if args.again or (not redis_frontier and store.is_empty()):
            frontier.clear()
        else:
            frontier.requeue_failed()
        frontier.add_requests(seed_requests)
        from pentad.crawling.politeness import build_scrapy_settings
        from pentad.crawling.runner import run_crawl

        settings = build_scrapy_settings(args.delay, args.max_bytes, args.contact)
        counts = run_crawl(frontier, store, allowlist, args.max_pages, settings)
    write_table([{**counts, "pages": redact_url(args.mongo) if args.mongo else str(output_path)}])


def _compute_crawl_id(allowlist: SiteAllowlist, mongo_url: str | None) -> str:
    """Returns the stored name of the frontier, which differs for each set of sites and each MongoDB database."""
    database_name = mongo_url and redact_url(mongo_url).rpartition("/")[2]
    return compute_digest(repr([sorted(allowlist.exact_sites), sorted(allowlist.domains), database_name]))[:16]


def _build_seed_requests(args: argparse.Namespace) -> tuple[SiteAllowlist, list[CrawlRequest]]:
    page_urls = [url for argument in args.urls for url in _expand_url_argument(argument, args.encoding)]
    allowlist = SiteAllowlist([*page_urls, *args.sitemap, *args.search], args.site)
    pairs = []
    if args.pairs:
        pairs = read_entity_pairs(args.pairs, labelled=False, columns=dict(args.column), encoding=args.encoding)
    urls_by_type: dict[RequestType, list[str]] = {
        "page": page_urls,
        "sitemap": args.sitemap,
        "search": [url for template in args.search for url in build_search_urls(template, pairs)],
    }
    return allowlist, [
        CrawlRequest(
            normalize_url(url), request_type, DEFAULT_DEPTHS[request_type] if args.depth is None else args.depth
        )
        for request_type, urls in urls_by_type.items()
        for url in urls
    ]


def _validate_arguments(args: argparse.Namespace) -> None:
    if not (args.urls or args.sitemap or args.search):
        raise InputError("Pass a seed URL, --sitemap, or --search with --pairs.")
    # A crawler that joins others needs no --pairs, because their search URLs are already in Redis.
    if (args.pairs and not args.search) or (args.search and not (args.pairs or args.redis)):
        raise InputError("--search and --pairs must be used together.")
    if args.out and (args.mongo or args.out.suffix.lower() != ".jsonl"):
        raise InputError("Pass either --out FILE.jsonl or --mongo URL as the destination of the pages.")
    if not 0 <= args.delay < math.inf or (args.depth or 0) < 0:
        raise InputError("--delay and --depth must be 0 or more.")
    if args.contact and not re.fullmatch(r"[ -~]+", args.contact):
        raise InputError("--contact must be one line of ASCII, such as an e-mail address.")
    check_at_least_one("--max-pages", args.max_pages)
    check_at_least_one("--max-bytes", args.max_bytes)


def _expand_url_argument(argument: str, encoding: str | None) -> list[str]:
    """Returns the URLs in the file `argument`, or `argument` itself if it is not a file."""
    if "://" in argument or not Path(argument).is_file():
        return [argument]
    if urls := re.findall(r"(?im)^[\s\"]*(https?://[^\s\"]+)", read_text(argument, encoding)):
        return urls
    raise InputError(f"{argument} contains no URL. Write one per line, starting with https:// or http://.")
