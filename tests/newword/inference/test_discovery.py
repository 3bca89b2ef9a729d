"""Checks which strings of Weibo text are discovered as words."""

import datetime

import pytest

import newword
from pentad import InputError


def list_words(*sources, **options):
    return [row["word"] for row in newword.discover(*sources, **options)]


def embed_in_contexts(*phrases):
    """Returns eight lines per phrase, each with a different character on both sides of it."""
    contexts = list(zip("春夏秋冬东南西北", "金木水火土日月星", strict=True))
    return [f"{left}{phrase}{right}" for phrase in phrases for left, right in contexts]


def test_sample_yields_exactly_its_gold_words_in_score_order(posts, gold_words):
    rows = newword.discover(posts)
    assert {row["word"] for row in rows} == set(gold_words)
    assert [row["score"] for row in rows] == sorted((row["score"] for row in rows), reverse=True)


@pytest.mark.parametrize(
    ("phrases", "expected"),
    [
        (["xswl", "xswz"], {"xswl", "xswz"}),
        (["A圈人"], {"A圈人"}),
        (["5G"], {"5G"}),
        (["碎碎钞"], {"碎碎钞"}),
        (["工位养生文学"], {"工位养生文学"}),
        (["𠮷野屋"], {"𠮷野屋"}),
        (["我们", "已经", "碗糕侠"], {"碗糕侠"}),
        (["我們", "這個", "T恤"], set()),
        (["电脑，蛋糕", "蛋糕😀电脑", "蛋糕(电脑)"], set()),
        (["[二哈]", "［笑cry］", "[doge]"], set()),
        (["@碗糕侠 ", " https://t.cn/Ab3xyz ", "网页链接", "<br />", "&nbsp;"], set()),
        (["good morning my friend", "www.example.com", "the"], set()),
        (["2024", "三百二十五", "第九十九", "啊啊啊啊啊"], set()),
    ],
)
def test_scripts_punctuation_and_markup_determine_words(phrases, expected):
    assert set(list_words(embed_in_contexts(*phrases))) - {"啊啊", "啊啊啊"} == expected


def test_word_that_always_starts_its_line_is_discovered():
    assert list_words([f"工位养生文学{right}" for right in "金木水火土日月星"]) == ["工位养生文学"]


def test_variants_are_merged_under_most_common_surface_form():
    lines = embed_in_contexts("XSWL", "碎钞兽")
    lines[0], lines[8] = lines[0].replace("XSWL", "ｘｓｗｌ"), lines[8].replace("钞兽", "鈔獸")
    assert {row["word"]: row["count"] for row in newword.discover(lines)} == {"XSWL": 8, "碎钞兽": 8}


def test_duplicates_and_reposts_count_once(posts):
    texts = [post["text"] for post in posts]
    spam = "关注转发抽取鹿茸糕，鹿茸糕好吃 abcd"
    duplicates = [spam] * 50 + [f"转发微博//@用户{index}:{spam}[赞] http://t.cn/{index}" for index in range(50)]
    assert newword.discover(texts + duplicates, top=200) == newword.discover([*texts, spam], top=200)


def test_very_long_line_is_read_completely(posts, gold_words):
    line = "。".join(post["text"] for post in posts) + "啊" * 50_000
    counts = {row["word"]: row["count"] for row in newword.discover([line])}
    assert counts["云遛猫"] == 7
    assert len(counts.keys() & set(gold_words)) > 12


def test_known_words_are_excluded_before_top_is_applied(posts):
    ranked_words = list_words(posts)
    expected = [word for word in ranked_words[1:] if word not in ("xdwl", "碎钞兽")]
    assert list_words(posts, known=[ranked_words[0], "XDWL", "碎鈔獸"]) == expected
    assert list_words(posts, known=ranked_words[:2], top=3) == ranked_words[2:5]
    assert len(list_words(posts, top=len(ranked_words) + 4)) == len(ranked_words) + 4


def test_stock_phrase_in_formal_text_is_not_slang():
    formal_lines = [f"第{index}次会议在首都召开，各地的代表审议了有关的报告" for index in range(4000)]
    chat_lines = [f"第{index}次啦，你说我这是怎么了呢，真的累啊" for index in range(4000)]
    assert "工位养生文学" in list_words(embed_in_contexts("工位养生文学") + chat_lines)
    assert "工位养生文学" not in list_words(embed_in_contexts("工位养生文学") + formal_lines)


def test_paper_preset_takes_candidates_from_topic_tags_if_present(posts, gold_words):
    assert set(list_words(posts, preset="paper")) == set(gold_words) - {"碎钞兽", "xdwl"}
    assert set(list_words(posts, preset="paper", source="text")) >= set(gold_words)
    untagged_texts = [post["text"] for post in posts if not {*"#【"} & {*post["text"]}]
    assert "碎钞兽" in list_words(untagged_texts, preset="paper")


def test_since_returns_new_words_with_first_date_and_growth(posts, gold_words):
    rows = newword.discover(posts, since="2025年10月1日")
    assert {row["word"] for row in rows} == set(gold_words[8:])
    for row in rows:
        assert row["first_date"] == min(post["date"] for post in posts if row["word"] in post["text"])
        assert row["earlier_count"] == 0
        assert row["growth"] > 5


def test_growth_is_frequency_ratio_and_duplicate_keeps_earliest_date():
    # Both periods have 80 characters, without the duplicates and the posts after `until`.
    earlier_texts = [*embed_in_contexts("碎钞兽"), "云遛猫很好", *(f"普通{stem}文字" for stem in "甲乙丙丁戊己庚")]
    texts_by_date = {
        "2020-03-01": embed_in_contexts("茶颜山"),
        "2020-02-02": embed_in_contexts("云遛猫", "碗糕侠") + earlier_texts,
        "2020-01-01": earlier_texts,
    }
    dated_posts = [{"text": text, "date": date} for date, texts in texts_by_date.items() for text in texts]
    rows = newword.discover(dated_posts, since=datetime.date(2020, 2, 2), until="2020-02-02")
    columns = "count", "earlier_count", "growth", "first_date"
    assert {row["word"]: [row[name] for name in columns] for row in rows} == {
        "云遛猫": [8, 1, 8, "2020-01-01"],
        "碗糕侠": [8, 0, 16, "2020-02-02"],
    }


def test_invalid_dates_raise_only_for_bounded_period(posts):
    posts_by_message = {
        "row 114: '昨天' is not a full date": [*posts, {"text": "你好", "date": "昨天"}],
        "days or its months": [post | {"date": "01/02/2020"} for post in posts],
    }
    for expected_message, rows in posts_by_message.items():
        assert list_words(rows) == list_words(posts)
        with pytest.raises(InputError, match=expected_message):
            newword.discover(rows, since="2025-10-01")
