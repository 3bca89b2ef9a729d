import itertools

import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from pentad.tensor_ops import to_string_tensor
from sentiment.preprocessing.lexicon_features import (
    LEXICON_PATH,
    NEGATIVE,
    POLARITY_KEY_OFFSET,
    POSITIVE,
    FeatureExtractor,
)

TEXT_FRAGMENTS = [
    *("好", "不", " ", "\n", "\u200b", "\x01", "[泪]", "[", "@张三", "//@李四:", "http://t.cn/a", "Ok", "6", "😂"),
    *("不是", "开", "心", "很"),
]


@pytest.fixture(scope="module")
def extract_features(tokenizer):
    """Returns a function that gives the token starts, token ends and feature keys of each text, as lists."""
    feature_extractor = FeatureExtractor(tokenizer)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
    def extract_ragged_features(texts):
        tokens = tokenizer(texts)
        feature_keys = feature_extractor(tokens).keys
        return [tokens.keys.with_values(values) for values in (tokens.starts, tokens.ends, feature_keys)]

    def extract_features_by_row(texts):
        return list(
            zip(*(ragged.to_list() for ragged in extract_ragged_features(to_string_tensor(texts))), strict=True)
        )

    return extract_features_by_row


@given(st.lists(st.lists(st.sampled_from(TEXT_FRAGMENTS), max_size=8).map("".join), max_size=5))
def test_tokens_and_features_are_independent_of_other_rows(extract_features, texts):
    for text, batched_result in zip(texts, extract_features(texts), strict=True):
        assert extract_features([text]) == [batched_result]
        starts, ends, _ = batched_result
        offsets = [0, *itertools.chain(*zip(starts, ends, strict=True)), len(text)]
        assert offsets == sorted(offsets)


@pytest.mark.parametrize(
    ("text", "expected_signs"),
    [
        ("我很舒服", "+"),
        ("我不是很舒服", "-"),
        ("不满意", "-"),
        ("一点也不好吃", "-"),
        ("并不难过", ""),
        ("特别开心", "+"),
        ("不过好看", "+"),
        ("不是不喜欢", "+"),
        ("好不好看", "+"),
        ("不，开心[泪]", "+-"),
        ("不上班真开心", "+"),
        ("痛快", "+"),
    ],
)
def test_negation_changes_polarity_only_within_its_scope(extract_features, text, expected_signs):
    sign_by_key = {POLARITY_KEY_OFFSET + POSITIVE: "+", POLARITY_KEY_OFFSET + NEGATIVE: "-"}
    ((_, _, feature_keys),) = extract_features([text])
    assert "".join(sign_by_key.get(token_keys[-1], "") for token_keys in feature_keys) == expected_signs


def test_every_lexicon_word_has_a_table_entry(tokenizer):
    lines = LEXICON_PATH.read_text("utf-8").splitlines()[1:]
    words = [word for line in lines for word in line.split("\t")[1].split()]
    assert int(FeatureExtractor(tokenizer).category_table.size()) == len(words)
