"""Runs `pentad crawl` with real Redis and MongoDB servers on the loopback interface."""

import functools
import json
import subprocess
import sys
import threading

import pymongo
import pytest

from headline.data.examples import read_labelled as read_articles
from pentad import InputError
from re_bgru_2att.data.examples import read_labelled_examples

PAIRS = [(f"张{character}", f"李{character}") for character in "一二三四五六七八九十百千万甲乙丙丁戊己庚辛壬癸子"]
TIMEOUT_SECONDS = 60


@pytest.mark.parametrize("store_type", ["file", "mongo"])
def test_second_crawler_finishes_shared_queue_after_first_is_killed(
    store_type, site, redis_url, request, run_command, tmp_path
):
    def serve_search_results(html):
        """Blocks one request of the first crawler. Any later request is then from the second crawler."""
        if len(site.requested_paths) > 8 and not first_blocked.is_set():
            first_blocked.set()
            first_killed.wait(TIMEOUT_SECONDS)
        elif first_blocked.is_set():
            second_started.set()
        return html

    first_blocked, second_started, first_killed = (threading.Event() for _ in range(3))
    site.pages["/shared"] = site.render_article("同", "这一页每次搜索都会出现。")
    for index, (head, tail) in enumerate(PAIRS):
        results_html = site.render_link_list(f"/{index}", "/shared", f"/shared?from={index}")
        text = f"{head}的妻子是{tail}。两人在县城住了很多年，一直没有搬过家。"
        site.pages[f"/s?q={head}+{tail}"] = functools.partial(serve_search_results, results_html)
        site.pages[f"/{index}"] = site.render_article(f"题{index}", text)
        site.pages[f"/shared?from={index}"] = site.pages["/shared"]
    pair_lines = "".join(f"{head},{tail},妻子\n" for head, tail in PAIRS)
    (tmp_path / "pairs.csv").write_text(f"人物1,人物2,关系\n{pair_lines}", "gbk")
    database_url = f"{request.getfixturevalue('mongo_url')}/people" if store_type == "mongo" else None
    command = [sys.executable, "-m", "pentad", "crawl", "--search", f"{site.url}/s?q={{head}}+{{tail}}", "--delay", "0"]
    command += ["--redis", redis_url, *(["--mongo", database_url] if database_url else [])]

    with subprocess.Popen([*command, "--pairs", "pairs.csv"], cwd=tmp_path) as first_crawler:
        assert first_blocked.wait(TIMEOUT_SECONDS)
        with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as second_crawler:
            has_second_started = second_started.wait(TIMEOUT_SECONDS)
            first_crawler.kill()
            first_killed.set()
            assert json.loads(second_crawler.communicate(timeout=2 * TIMEOUT_SECONDS)[0])["left"] == 0
    assert has_second_started
    titles = [article.title for article in read_articles(database_url or tmp_path / "pages.jsonl")]
    assert sorted(titles) == sorted(["同", *(f"题{index}" for index in range(len(PAIRS)))])

    if database_url:
        with pymongo.MongoClient(database_url) as client:
            client.people.corpus.insert_one({"head": "from an earlier labelling"})
        run_command("relation", "label", "pairs.csv", "--mongo", database_url, cwd=tmp_path)
        rows = [(*example.pair, example.relation) for example in read_labelled_examples(database_url)]
        assert sorted(rows) == sorted((*pair, "夫妻") for pair in PAIRS)
        with pytest.raises(InputError, match="authentication failed"):
            read_labelled_examples(database_url.replace("//", "//nobody:hunter2@"))


def test_redis_authentication_error_omits_password(redis_url, run_command, tmp_path, site):
    invalid_url = redis_url.replace("sesame", "hunter2")
    result = run_command("crawl", site.url, "--redis", invalid_url, cwd=tmp_path, expected_status=2)
    redacted_url = invalid_url.replace(":hunter2@", "")
    assert result.stderr == (
        f"pentad: Redis at {redacted_url}: authentication failed. Check the username and the password.\n"
    )
    assert not list(tmp_path.iterdir())
