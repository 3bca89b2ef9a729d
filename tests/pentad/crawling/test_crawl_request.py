import pytest

from pentad.crawling.crawl_request import CrawlRequest, SiteAllowlist, build_search_urls
from pentad.data.entity_pairs import EntityPair


@pytest.mark.parametrize(
    ("url", "is_allowed"),
    [
        ("https://example.org/a", True),
        ("http://WWW.Example.org:80/a", True),
        ("https://news.example.net/a", True),
        ("https://news.example.org/a", False),
        ("https://example.org:8080/a", False),
        ("https://badexample.net/", False),
        ("https://example.org@example.com/", False),
        ("https://example.com\\.example.net/", False),
        ("ftp://example.org/a", False),
        ("http://[", False),
    ],
)
def test_allowlist_contains_only_seed_sites_and_listed_domains(url, is_allowed):
    assert (url in SiteAllowlist(["http://www.example.org/news"], ["example.net"])) == is_allowed


def test_build_search_urls_percent_encodes_names():
    (url,) = build_search_urls("https://example.org/s?q={head}+{tail}", [EntityPair("a&b={tail}", "李/#", "")])
    assert url == "https://example.org/s?q=a%26b%3D%7Btail%7D+%E6%9D%8E%2F%23"


def test_request_json_matches_stored_format():
    request = CrawlRequest("https://example.org/a", "sitemap", remaining_depth=2, hop_count=1)
    stored_json = '["https://example.org/a", "sitemap", 2, 1]'
    assert request.to_json() == stored_json
    assert CrawlRequest.from_json(stored_json) == request
