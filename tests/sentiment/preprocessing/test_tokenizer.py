import random
import re

import pytest

from pentad.tensor_ops import to_string_tensor
from sentiment.config import SentimentConfig, resolve_config
from sentiment.preprocessing.tokenizer import Tokenizer


def extract_token_strings(tokenizer, texts):
    tokens = tokenizer(to_string_tensor(texts))
    row_starts, row_ends = (tokens.keys.with_values(offsets).to_list() for offsets in (tokens.starts, tokens.ends))
    return [
        [text[start:end] for start, end in zip(starts, ends, strict=True)]
        for text, starts, ends in zip(texts, row_starts, row_ends, strict=True)
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[捂脸][doge]", "[捂脸]|[doge]"),
        ("[泪][泪]", "[泪]|[泪]"),
        (" 好  OK666\u200b ", "好|OK|666"),
        ("#话题# @张三_a 看http://t.cn/A6v吧", "#|话|题|#|@张三_a|看|http://t.cn/A6v|吧"),
        ("太差 //@甲:真好//@乙:好", "太|差"),
        ("转发微博//@甲: //@乙:真好//@丙:差", "真|好"),
        ("回复@甲: \u200b//@甲:真好", "真|好"),
        ("not  good<br />at all.", "not|good|at|all"),
        ("。。。", "。"),
        ("好。<3 a<b", "好|。|<|3|a|<|b"),
        ("二//三", "二|/|/|三"),
    ],
)
def test_default_tokenizer_applies_weibo_rules(tokenizer, text, expected):
    assert extract_token_strings(tokenizer, [text]) == [expected.split("|")]


@pytest.mark.parametrize(
    "texts",
    [
        ("这里的头发很干，了解一下[泪]", "這裡的頭髮很乾，瞭解一下[淚]", "這裏的頭髮很幹,了解一下［泪］"),
        ("好 ok", "好\u200b\u3000ＯＫ\u200b", "好 \ue412 Ok\U000f0001", "好\r\nok\ufe0f"),
        ("@开心 http://a.cn/1 好", "＠伤心 https://b.cn/2 好"),
        ("真好[泪]", "真 好 [ 泪 ] 。", "真好[泪]。。.", "回复 @ 甲 乙 : 真好[泪]", "真好[泪] ...展开全文c"),
        (
            "真好",
            "真好//<a href='/n/甲'>@甲</a>:太差",
            "真好 / / @ 甲 : 太 差",
            "真好&hellip;",
            "真好 [组图共9张] 原图",
        ),
        ("真好", "转发理由:真好。\n原始用户: 甲\n转发内容: 太差", "转发理由:转发微博\n原始用户: 甲\n转发内容: 真好"),
        ("好[泪]@甲", '好<span class="url-icon"><img alt=[泪] src="a.png" /></span><a href="/n/甲">@甲</a>'),
        ("好[泪]了", '好<img src="a.png" alt="[泪]">了', '好<img src="a.png">[泪]了'),
    ],
)
def test_equivalent_spellings_have_equal_keys(tokenizer, texts):
    expected_keys, *variant_keys = tokenizer(to_string_tensor(texts)).keys.to_list()
    assert variant_keys == [expected_keys] * len(variant_keys)


@pytest.mark.parametrize("tokens", ["characters", "words"])
def test_spaces_and_final_full_stop_do_not_change_keys(sample_rows, tokens):
    tokenizer, rng = Tokenizer(SentimentConfig(tokens=tokens)), random.Random(0)
    texts = [row["text"] for row in sample_rows if "@" not in row["text"]]
    variants = [re.sub("(?<=[一-鿿])", lambda _: rng.choice(["", " ", "\u3000"]), text) + "。" for text in texts]
    assert tokenizer(to_string_tensor(variants)).keys.to_list() == tokenizer(to_string_tensor(texts)).keys.to_list()


def test_paper_preset_cleans_drops_stop_words_and_truncates():
    tokenizer = Tokenizer(resolve_config("paper", None, {"maximum_length": 3}))
    texts = ["@张三 我不是很满意http://t.cn/a 电影", "北京 上海 广州 深圳", "的"]
    assert extract_token_strings(tokenizer, texts) == [["很", "满意", "电影"], ["北京", "上海", "广州"], []]
    assert tokenizer(to_string_tensor(["的", " "])).errors.numpy().tolist() == [b"", b"the text is empty"]
