import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from re_bgru_2att.config import PRESETS, RelationConfig
from re_bgru_2att.data.examples import stream_examples
from re_bgru_2att.preprocessing.batching import build_bag_dataset, to_input_tensors
from re_bgru_2att.preprocessing.mention_locator import locate_mentions
from re_bgru_2att.preprocessing.preprocessor import Preprocessor
from re_bgru_2att.preprocessing.token_ids import (
    CHARACTER_CHANNEL,
    FIRST_ENTITY_ID,
    HEAD_DISTANCE_CHANNEL,
    HEAD_END_TYPE,
    HEAD_INSIDE_TYPE,
    HEAD_START_TYPE,
    MAX_DISTANCE,
    OUTSIDE_TYPE,
    PADDING_ID,
    RESERVED_TOKENS,
    SECOND_ENTITY_ID,
    TAIL_END_TYPE,
    TAIL_START_TYPE,
    TYPE_CHANNEL,
)

VOCABULARY = [*RESERVED_TOKENS, *"张三李梅王明华的妻子父亲是。和啊a,"]
NAME_STRATEGY = st.text("甲乙a", min_size=1, max_size=3)
ROWS_STRATEGY = st.lists(
    st.tuples(NAME_STRATEGY, NAME_STRATEGY, st.text("甲乙a😀", max_size=30)), min_size=1, max_size=8
)


def make_input_tensors(*rows):
    fields = ("head", "tail", "text", "head_start", "tail_start")
    return to_input_tensors(list(stream_examples([dict(zip(fields, row, strict=False)) for row in rows])))


def locate_offsets(*rows):
    """Returns each row's error or, if it has none, the offsets of its head and tail."""
    pairs = locate_mentions(*make_input_tensors(*rows))
    offsets = [(entity.start - pairs.text.row_starts()).numpy().tolist() for entity in (pairs.head, pairs.tail)]
    return [error.decode() or (head, tail) for error, head, tail in zip(pairs.error.numpy(), *offsets, strict=True)]


def locate_offsets_by_brute_force(head, tail, text):
    """Returns the offsets of the closest two mentions, or None if there is no valid pair."""

    def find_occurrences(name):
        return [offset for offset in range(len(text)) if text.startswith(name, offset)]

    def find_standalone_mentions(name, other_name):
        length_difference = len(other_name) - len(name)
        longer_starts = find_occurrences(other_name) if length_difference > 0 else []
        return [
            offset
            for offset in find_occurrences(name)
            if not any(0 <= offset - start <= length_difference for start in longer_starts)
        ]

    candidates = [
        (gap, min(head_start, tail_start), head_start, tail_start)
        for head_start in find_standalone_mentions(head, tail)
        for tail_start in find_standalone_mentions(tail, head)
        if (gap := max(tail_start - head_start - len(head), head_start - tail_start - len(tail))) >= 0
    ]
    return min(candidates)[2:] if candidates else None


def render_tokens(*row, **settings):
    encoded = Preprocessor(RelationConfig(**settings), VOCABULARY)(*make_input_tensors(row))
    return "".join(VOCABULARY[token_id] for token_id in encoded.tokens.values[:, CHARACTER_CHANNEL].numpy())


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (("张三", "王五", "张三是李四的老师。"), "tail 王五 is not in the text"),
        (("王明", "王明华", "王明华的父亲是王明。"), (7, 0)),
        (("王明", "王明华", "王明华来了。"), "head 王明 occurs only inside the other name"),
        (("张三", "李梅", "张三来了，张三和李梅。"), (5, 8)),
        (("张三", "李梅", "张三来了，张三和李梅。", 0), (0, 8)),
        (("张三", "李梅", "😀张三和李梅", 1, 4), (1, 4)),
        (("张三", "李梅", "张三和李梅", 1), "head 张三 is not at head_start, which counts characters from 0"),
        (("张三", "李梅", "张三和李梅", 0, "x"), "tail 李梅 is not at tail_start, which counts characters from 0"),
        (("张三", "张三", "张三，原名张三"), (0, 5)),
        (("张三", "张三", "张三来了"), "the text has no two separate mentions of 张三 and 张三"),
        (("", "李梅", "李梅"), "the head is empty"),
        (("张三", "李梅", ""), "the text is empty"),
        (("张三", "李梅", "啊" * 100_001), "the text is longer than 100,000 characters"),
        (("张三", "李" * 101, "张三"), "the tail is longer than 100 characters"),
    ],
    ids=range(14),
)
def test_locate_mentions_returns_offsets_or_error(row, expected):
    assert locate_offsets(row) == [expected]


@given(ROWS_STRATEGY)
def test_locate_mentions_matches_brute_force_search(rows):
    actual = [None if isinstance(result, str) else result for result in locate_offsets(*rows)]
    assert actual == [locate_offsets_by_brute_force(*row) for row in rows]


@given(ROWS_STRATEGY)
def test_window_contains_both_entities_and_is_independent_of_other_rows(rows):
    preprocessor = Preprocessor(RelationConfig(maximum_length=8), [*RESERVED_TOKENS, "甲", "a"])
    encoded = preprocessor(*make_input_tensors(*rows))
    assert encoded.tokens.to_list()[-1:] == preprocessor(*make_input_tensors(rows[-1])).tokens.to_list()
    entity_ids = [FIRST_ENTITY_ID, SECOND_ENTITY_ID]
    for tokens, error in zip(encoded.tokens.to_list(), encoded.error.numpy(), strict=True):
        markers = [token[CHARACTER_CHANNEL] for token in tokens if token[CHARACTER_CHANNEL] in entity_ids]
        assert markers == ([] if error else entity_ids)
        assert len(tokens) <= 8


def test_names_are_masked_and_characters_are_normalized():
    expected = "<first again>。<first>的妻子是<second>,a<unknown>"
    assert render_tokens("李梅", "张三", "张三。张三的妻子是李梅，Ａ好") == expected


def test_whitespace_is_ignored():
    assert render_tokens("张三 ", "李梅", "\u3000张三 的 妻子 是 李梅 。\r\n") == "<first>的妻子是<second>。"


def test_window_includes_pair_after_long_prefix():
    row = ("张三", "李梅", "啊" * 600 + "张三的妻子是李梅。")
    assert render_tokens(*row, margin=2) == "啊啊<first>的妻子是<second>。"
    assert render_tokens(*row, **PRESETS["paper"]) == row[2][-70:]


def test_window_drops_middle_of_distant_pair():
    row = ("张三", "李梅", "和张三的" + "啊" * 600 + "是李梅。")
    assert render_tokens(*row, maximum_length=8) == "和<first>的啊啊是<second>。"


def test_tokens_have_entity_types_and_distances():
    preprocessor = Preprocessor(RelationConfig(**PRESETS["paper"]), VOCABULARY)
    tokens = preprocessor(*make_input_tensors(("王明华", "张三", "张三和王明华"))).tokens[0].numpy()
    expected_types = [TAIL_START_TYPE, TAIL_END_TYPE, OUTSIDE_TYPE, HEAD_START_TYPE, HEAD_INSIDE_TYPE, HEAD_END_TYPE]
    assert tokens[:, TYPE_CHANNEL].tolist() == expected_types
    distances = tokens[:, HEAD_DISTANCE_CHANNEL:] - MAX_DISTANCE
    assert distances.T.tolist() == [[-3, -2, -1, 0, 1, 2], [0, 1, 2, 3, 4, 5]]


def test_epoch_has_each_bag_in_one_batch_with_little_padding():
    config = RelationConfig(bags_per_batch=4, sentences_per_bag=3)
    bag_ids = np.repeat(np.arange(201), [5, *[1, 2] * 100]).astype("int32")
    rows = [("张三", "李梅", f"张三{'啊' * (bag_id % 60)}李梅") for bag_id in bag_ids]
    encoded = Preprocessor(config, VOCABULARY)(*make_input_tensors(*rows))
    dataset, batch_count = build_bag_dataset(encoded, bag_ids, targets=bag_ids, config=config, epoch=1)
    batches = list(dataset.as_numpy_iterator())
    assert len(batches) == batch_count
    assert np.bincount(np.concatenate([targets for _, targets in batches])).tolist() == [3, *[1, 2] * 100]
    assert sum(len(set(targets)) for _, targets in batches) == 201
    character_ids = np.concatenate([inputs["tokens"][..., CHARACTER_CHANNEL].ravel() for inputs, _ in batches])
    assert np.mean(character_ids == PADDING_ID) < 0.15
