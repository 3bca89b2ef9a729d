import re_bgru_2att

KNOWN_PAIRS = [
    {"head": "王明", "tail": "王明华", "relation": "儿子"},
    {"head": "张伟", "tail": "李娜", "relation": "搭档"},
    {"head": "李娜", "tail": "张伟", "relation": "丈夫"},
    {"head": "张伟", "tail": "王明", "relation": "偶像"},
    {"head": "赵四", "tail": "钱五", "relation": "好友"},
]
TEXTS = [
    "王明华的父亲是王明。王明华来了。张伟和搭档李娜。李娜看着张伟。",
    "张伟见过王明。赵四的妻子李娜。赵四遇到王明。李娜看着张伟。",
]


def test_label_generates_positive_and_negative_rows():
    rows = re_bgru_2att.label(KNOWN_PAIRS, TEXTS, negatives=9)
    assert [(*sorted([row["head"], row["tail"]]), row["relation"]) for row in rows] == [
        ("王明", "王明华", "父母"),
        ("张伟", "李娜", "合作"),
        ("张伟", "李娜", "夫妻"),
        ("王明", "赵四", "unknown"),
    ]


def test_label_uses_custom_lexicon():
    (row,) = re_bgru_2att.label(KNOWN_PAIRS, TEXTS, words=[{"word": "偶像", "relation": "idol"}], negatives=0)
    assert list(row.values()) == ["张伟", "王明", "idol", "张伟见过王明。", 0, 4, "input, row 2"]
