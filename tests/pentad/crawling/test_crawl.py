"""Runs `pentad crawl` against a mock site."""

import functools
import gzip
import itertools
import json
import subprocess
import sys
import threading

from headline.data.examples import read_labelled as read_articles
from re_bgru_2att.data.examples import SAMPLE_PATH, read_labelled_examples

FILLER_TEXT = "这是本地档案馆整理的一段往事，全文依据当事人的回忆写成，细节已经过核对。"
TIMEOUT_SECONDS = 60


def read_pages(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def build_site_pages(site, other_site, texts):
    """Returns a page for each of the four `texts`, a duplicate, a server error, and 10 pages that must be skipped."""
    gbk_with_meta_charset = site.render_article("往事1", texts[1], '<meta charset="gbk">').encode("gbk")
    gbk_without_charset = site.render_article("往事2", texts[2]).encode("gbk")
    large_article = site.render_article("大", FILLER_TEXT * 2000)
    linked_pages = {
        "/a": site.render_article("往事0", texts[0], links=["/", "/a#top", "/too-deep"]),
        "/b": (200, {"Content-Type": "text/html; charset=ISO-8859-1"}, gbk_with_meta_charset),
        "/c": (200, {}, gbk_without_charset),
        "/duplicate": site.render_article("往事0", texts[0]),
        "/redirect": (301, {"Location": "/d"}, b""),
        "/redirect-off-site": (302, {"Location": f"{other_site.url}/x"}, b""),
        "/redirect-disallowed": (302, {"Location": "/private/b"}, b""),
        "/redirect-loop": (302, {"Location": "/redirect-loop"}, b""),
        "/refresh": f'<html><head><meta http-equiv="refresh" content="0;url={other_site.url}/y"></head></html>',
        "/server-error": (500, {}, b""),
        "/large": large_article,
        "/large-gzipped": (200, {"Content-Encoding": "gzip"}, gzip.compress(large_article.encode())),
        "/wrong-charset": (200, {"Content-Type": "text/html; charset=utf-8"}, gbk_without_charset),
        "/pdf": (200, {"Content-Type": "application/pdf"}, b"%PDF"),
        "/noindex": site.render_article("隐", FILLER_TEXT, '<meta name="ROBOTS" content="NOINDEX">'),
    }
    return linked_pages | {
        "/": site.render_link_list(*linked_pages, "/private/a", "/not-found", other_site.url),
        "/d": site.render_article("往事3", texts[3]),
        "/robots.txt": (200, {"Content-Type": "text/plain"}, b"User-agent: pentad\nDisallow: /private"),
    }


def test_crawl_label_train_and_extract_end_to_end(site, other_site, run_command, tmp_path):
    run_in_directory = functools.partial(run_command, cwd=tmp_path)
    word_by_relation = {"夫妻": "第二任妻子", "师生": "恩师"}
    examples = [
        example for example in read_labelled_examples(SAMPLE_PATH) if example.relation in (*word_by_relation, "unknown")
    ]
    texts = ["".join(example.text for example in examples[index::4]) for index in range(4)]
    site.pages = build_site_pages(site, other_site, texts)
    options = ["--delay", 0, "--depth", 1, "--max-bytes", 100_000, "--contact", "a@example.org"]
    crawl_result = run_in_directory("crawl", f"{site.url}/", *options)

    pages = sorted(read_pages(tmp_path / "pages.jsonl"), key=lambda page: page["title"])
    assert [(page["title"], page["date"], page["text"]) for page in pages] == [
        (f"往事{index}", "2021-03-04", text) for index, text in enumerate(texts)
    ]
    assert crawl_result.rows == [
        {"stored": 4, "duplicates": 1, "failed": 1, "skipped": 10, "left": 0, "pages": "pages.jsonl"}
    ]
    assert all(line.startswith(("Not stored:", "Repeat")) for line in crawl_result.stderr.splitlines())
    # These outcomes are identified by the text of Scrapy's error messages.
    assert "2 too large" in crawl_result.stderr
    assert "2 forbidden by robots.txt" in crawl_result.stderr
    assert not other_site.requested_paths
    assert not [path for path in site.requested_paths if path.startswith(("/private", "/too-deep"))]
    assert all(agent.startswith("pentad/") and "a@example.org" in agent for agent in site.user_agents)
    articles = read_articles(tmp_path / "pages.jsonl")
    assert sorted(article.title for article in articles) == [page["title"] for page in pages]

    related_examples = [example for example in examples if example.relation in word_by_relation]
    pair_lines = [
        *(
            f"{example.head}###{example.tail}###{word_by_relation[example.relation]}###0"
            for example in related_examples
        ),
        *(f"{name}###某人###偶像###2" for example in examples for name in example.pair),
    ]
    (tmp_path / "pairs.txt").write_text("\n".join(pair_lines), "utf-8")
    label_result = run_in_directory("relation", "label", "pairs.txt", "pages.jsonl", "--out", "rows.csv")
    assert any("no class" in line and "偶像" in line for line in label_result.stderr.splitlines())

    settings = ["units=16", "character_dim=16", "epochs=6", "name_epochs=5", "refit_rows=0"]
    settings += ["document_epochs=5", "document_dim=32", "document_units=16", "generated_documents=600"]
    setting_options = [f"--set={setting}" for setting in settings]
    run_in_directory("relation", "train", "--train", "rows.csv", "--out", "run", *setting_options)
    triples = run_in_directory("relation", "extract", "run", "pages.jsonl", "--min-probability=0.3").rows
    actual = {(frozenset((triple["head"], triple["tail"])), triple["predicted"]) for triple in triples}
    expected = {(frozenset(example.pair), example.relation) for example in related_examples}
    assert len(actual & expected) > 0.3 * max(len(expected), len(actual))
    assert {triple["evidence"][0]["source"] for triple in triples} == {page["url"] for page in pages}


def test_sitemap_crawl_obeys_crawl_delay_and_resumes_after_kill(site, run_command, tmp_path):
    def render_sitemap(root_tag, entry_tag, paths):
        entries = "".join(f"<{entry_tag}><loc> {site.url}{path} </loc></{entry_tag}>" for path in paths)
        return f'<{root_tag} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root_tag}>'.encode()

    def serve_article(index):
        """Blocks the fourth article request, in whatever order they arrive, until the crawler is killed."""
        if next(request_counter) == 4:
            request_blocked.set()
            crawler_killed.wait(TIMEOUT_SECONDS)
        return site.render_article(f"题{index}", f"{index}{FILLER_TEXT}")

    request_counter = itertools.count(1)
    request_blocked, crawler_killed = threading.Event(), threading.Event()
    articles = {f"/{index}": functools.partial(serve_article, index) for index in range(6)}
    site.pages = articles | {
        "/robots.txt": (200, {}, f"User-agent: *\nCrawl-delay: 0.3\nSitemap: {site.url}/index.xml".encode()),
        "/index.xml": (200, {}, render_sitemap("sitemapindex", "sitemap", ["/sitemap.xml.gz"])),
        "/sitemap.xml.gz": (200, {}, gzip.compress(render_sitemap("urlset", "url", articles))),
    }
    output_path = tmp_path / "news.jsonl"
    arguments = ["crawl", "--sitemap", f"{site.url}/robots.txt", "--delay", "0", "--out", output_path]
    with subprocess.Popen([sys.executable, "-m", "pentad", *arguments]) as process:
        assert request_blocked.wait(TIMEOUT_SECONDS)
        process.kill()
    crawler_killed.set()
    assert min(later - earlier for earlier, later in itertools.pairwise(site.request_times[1:])) > 0.2
    # The last stored page is excluded, because the kill may have preceded the release of its lease.
    finished_paths = [page["url"].removeprefix(site.url) for page in read_pages(output_path)][:-1]
    assert finished_paths
    with output_path.open("ab") as file:
        file.write('{"url": "http://x", "title": "半'.encode()[:-1])  # A record that is truncated within a character.

    run_command(*arguments)
    assert sorted(page["title"] for page in read_pages(output_path)) == [f"题{index}" for index in range(6)]
    assert all(site.requested_paths.count(path) == 1 for path in finished_paths)
    assert "already complete" in run_command(*arguments).stderr


def test_crawl_fetches_nothing_while_robots_txt_is_unreachable(site, other_site, run_command, tmp_path):
    run_crawl = functools.partial(run_command, "crawl", site.url, "--delay", 0, cwd=tmp_path)
    site.pages = {
        "/robots.txt": (302, {"Location": f"{other_site.url}/robots.txt"}, b""),
        "/": site.render_article("题", FILLER_TEXT),
    }
    assert "another site" in run_crawl(expected_status=2).stderr
    site.pages["/robots.txt"] = (500, {}, b"")
    assert "robots.txt cannot be read: HTTP 500" in run_crawl(expected_status=2).stderr
    assert (set(site.requested_paths), other_site.requested_paths) == ({"/robots.txt"}, [])
    del site.pages["/robots.txt"]
    assert run_crawl().rows[0]["stored"] == 1
