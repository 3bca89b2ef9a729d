"""Extracts the title, date, main text and links from a page, and the URLs from a sitemap."""

import datetime
import gzip
import io
import re
from typing import Any

import trafilatura
from scrapy import Selector
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor

MAX_SITEMAP_BYTES = 50 * 2**20  # The limit of the sitemap protocol.
# A few U+FFFD occur in correctly decoded pages, in summaries that were truncated within a character.
MAX_REPLACEMENT_CHARACTERS = 20
_LINK_EXTRACTOR = LinkExtractor()


def decode_html(response: Response) -> HtmlResponse | None:
    """Returns `response` decoded as a browser would decode it, or None if it is not HTML.

    The exception is a Content-Type of ISO-8859-1, which is ignored because unconfigured servers send it by default.
    """
    if not isinstance(response, HtmlResponse):
        return None
    headers = response.headers.copy()
    headers["Content-Type"] = re.sub(rb"(?i)charset=\W?iso-8859-1\b", b"", headers.get("Content-Type") or b"")
    return HtmlResponse(response.url, headers=headers, body=response.body)


def has_robots_directive(page: HtmlResponse, directive: str) -> bool:
    """Returns whether the robots meta tag or X-Robots-Tag of `page` implies `directive`: "noindex" or "nofollow"."""
    meta_values = page.xpath("//meta[translate(@name, 'ROBTS', 'robts') = 'robots']/@content").getall()
    header_values = [value.decode("latin-1") for value in page.headers.getlist("X-Robots-Tag")]
    return bool({directive, "none"} & set(re.split(r"[\s,]+", " ".join(meta_values + header_values).lower())))


def extract_links(page: HtmlResponse) -> list[str]:
    """Returns the absolute URLs of the links in `page`, except those to which `nofollow` applies."""
    if has_robots_directive(page, "nofollow"):
        return []
    return [link.url for link in _LINK_EXTRACTOR.extract_links(page) if not link.nofollow]


def extract_article(page: HtmlResponse) -> dict[str, Any] | None:
    """Returns the record to store for `page`, or None if its main text is empty or consists mostly of links.

    Raises:
        UnicodeError: If the decoded page has more than `MAX_REPLACEMENT_CHARACTERS` replacement characters.
    """
    if page.text.count("\ufffd") > MAX_REPLACEMENT_CHARACTERS:
        raise UnicodeError("the page is not in its declared encoding")
    # With `extensive_search`, a date that the text only mentions could be returned as the publication date.
    date_options = {"original_date": True, "extensive_search": False}
    document: Any = trafilatura.bare_extraction(
        page.text, page.url, include_comments=False, with_metadata=True, date_extraction_params=date_options
    )
    if not document:
        return None
    title = (document.title or "").strip()
    # A title at the start of the text would leak the target to a headline model.
    text = re.sub(rf"\A{re.escape(title)}\s*(\n|\Z)", "", (document.text or "").strip())
    if _is_link_list(text, page):
        return None
    fetch_time = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    return {"url": page.url, "title": title, "date": document.date, "text": text, "fetched": fetch_time}


def _is_link_list(text: str, page: HtmlResponse) -> bool:
    """Returns whether `text` is empty or consists mostly of the anchor texts of `page`."""
    anchor_texts = {anchor_text.strip() for anchor_text in page.xpath("//a").xpath("string()").getall()}
    lines = [line.lstrip("- ") for line in text.splitlines()]
    unlinked_length = sum(len(line) for line in lines if line not in anchor_texts)
    if 2 * unlinked_length <= sum(map(len, lines)):
        return True
    anchor_length = sum(len(anchor_text) for anchor_text in anchor_texts if anchor_text in text)
    return anchor_length > 0.8 * len("".join(text.split()))


def parse_sitemap(response: Response) -> tuple[list[str], list[str]]:
    """Returns the page URLs and sitemap URLs in `response`: robots.txt, or an optionally gzipped XML or text file."""
    body = response.body
    if body.startswith(b"\x1f\x8b"):
        body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_SITEMAP_BYTES)
    if b"<" not in body[:100]:
        text = body.decode("utf-8-sig", "replace")
        return re.findall(r"(?m)^\s*(https?://\S+)", text), re.findall(r"(?im)^\s*sitemap:\s*(\S+)", text)
    selector = Selector(body=body, type="xml")
    query = "/*/*[local-name() = $tag]/*[local-name() = 'loc']/text()"
    page_urls, sitemap_urls = (
        [url.strip() for url in selector.xpath(query, tag=tag).getall()] for tag in ("url", "sitemap")
    )
    return page_urls, sitemap_urls
