"""The requests of a crawl, their URLs, and the allowlist of sites."""

import dataclasses
import json
import re
from collections.abc import Iterable, Iterator
from typing import Literal, Self
from urllib.parse import quote, urldefrag, urlsplit

from pentad.data.entity_pairs import EntityPair
from pentad.databases import redact_url
from pentad.errors import InputError

MAX_URL_LENGTH = 2000
_PLACEHOLDER_PATTERN = re.compile(r"\{(head|tail|relation)\}")

type RequestType = Literal["page", "search", "sitemap"]


@dataclasses.dataclass(frozen=True)
class CrawlRequest:
    """A URL in the crawl frontier.

    Attributes:
        url: The URL to fetch.
        request_type: How the response is parsed.
        remaining_depth: The number of link levels that may still be followed from this URL.
        hop_count: The number of consecutive redirects or nested sitemaps that led to this URL.
    """

    url: str
    request_type: RequestType
    remaining_depth: int
    hop_count: int = 0

    def to_json(self) -> str:
        """Returns the stored form, a JSON array. Redis also uses this exact string as the key of a lease."""
        return json.dumps([self.url, self.request_type, self.remaining_depth, self.hop_count])

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Parses `text`, a result of `to_json`."""
        return cls(*json.loads(text))


class SiteAllowlist:
    """The sites that a crawl may request, as a container of URLs. A site is a host without www, and its port.

    Args:
        seed_urls: URLs whose exact sites are allowed.
        domains: Hosts or URLs whose sites are allowed with their subdomains.
    """

    def __init__(self, seed_urls: Iterable[str], domains: Iterable[str]) -> None:
        self.exact_sites = set(map(_require_site, seed_urls))
        self.domains = {_require_site(domain if "://" in domain else f"http://{domain}") for domain in domains}

    def __contains__(self, url: str) -> bool:
        site = _parse_site(url)
        if site is None or len(url) > MAX_URL_LENGTH:
            return False
        return site in self.exact_sites or any(f".{site}".endswith(f".{domain}") for domain in self.domains)


def _parse_site(url: str) -> str | None:
    """Returns the host without www, with any non-default port. Returns None unless `url` is a plain HTTP(S) URL."""
    try:
        components = urlsplit(url)
        host, port = (components.hostname or "").encode("idna").decode().removeprefix("www."), components.port
    except ValueError:
        return None
    # Some parsers treat a backslash as a slash, and credentials in the URL would be stored with the page.
    if components.scheme not in ("http", "https") or not host or re.search(r"[@\\\s{}]", components.netloc):
        return None
    return host if port in (None, 80, 443) else f"{host}:{port}"


def _require_site(url: str) -> str:
    if site := _parse_site(url):
        return site
    raise InputError(
        f"Cannot crawl {redact_url(url) if '@' in url else url[:100]}. "
        "Pass an absolute URL without credentials, such as https://example.org/news."
    )


def normalize_url(url: str) -> str:
    """Returns `url` percent-encoded and without its fragment."""
    from w3lib.url import safe_url_string

    return safe_url_string(urldefrag(url).url)


def build_search_urls(template: str, pairs: Iterable[EntityPair]) -> Iterator[str]:
    """Yields `template` for each of `pairs`, with {head}, {tail} and {relation} replaced by percent-encoded values."""
    if not re.search(r"\{(head|tail)\}", template):
        raise InputError("--search needs a {head} or {tail} placeholder: 'https://example.org/s?q={head}+{tail}'.")
    segments = _PLACEHOLDER_PATTERN.split(template)  # The placeholder names are at the odd indices.
    for pair in pairs:
        values = {"head": pair.head, "tail": pair.tail, "relation": pair.relation_word}
        yield "".join(
            quote(values[segment], "", errors="replace") if index % 2 else segment
            for index, segment in enumerate(segments)
        )
