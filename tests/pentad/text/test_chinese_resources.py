"""These loaders use undocumented attributes and data files, so the tests fail if jieba or pystopwords changes them."""

import pytest

from pentad.text.chinese_resources import create_jieba_tokenizer, load_jieba_dictionary, load_stopwords


@pytest.fixture(scope="module")
def tokenizer():
    return create_jieba_tokenizer()


def test_jieba_tokenizer_segments_without_calling_initialize(tokenizer, monkeypatch):
    monkeypatch.setattr(tokenizer, "initialize", lambda *_: pytest.fail("jieba would read its cache file."))
    assert tokenizer.lcut("我来到北京清华大学", HMM=False) == ["我", "来到", "北京", "清华大学"]


def test_jieba_dictionary_file_matches_tokenizer(tokenizer):
    dictionary = load_jieba_dictionary()
    assert dictionary["count"].sum() == tokenizer.total
    # This also checks that `MAX_WORD_LENGTH` truncates no word. `FREQ` has a count of 0 for each prefix of a word.
    assert set(dictionary["word"].tolist()) == {word for word, count in tokenizer.FREQ.items() if count}
    assert dictionary[dictionary["word"] == "北京"].tolist() == [("北京", tokenizer.FREQ["北京"], "ns")]


@pytest.mark.parametrize("list_name", ["zh.hit", "zh.baidu"])
def test_load_stopwords_reads_package_data(list_name):
    stopwords = load_stopwords(list_name)
    assert {"的", "了"} <= set(stopwords)
    assert "北京" not in stopwords
