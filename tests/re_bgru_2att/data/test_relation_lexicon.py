from re_bgru_2att.data.relation_lexicon import look_up_relation, read_relation_words


def test_relation_is_found_by_longest_suffix_or_class_name():
    expected = {
        "第一任妻子": "夫妻",
        "三子": "父母",
        "外孙女": "祖孙",
        "小叔子": "亲戚",
        "弟子": "师生",
        "才子": "",
        "上下级": "上下级",
    }
    lexicon = read_relation_words()
    assert {word: look_up_relation(word, lexicon) for word in expected} == expected
