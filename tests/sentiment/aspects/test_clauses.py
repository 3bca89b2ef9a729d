import re

import pytest
import tensorflow as tf

from pentad.tensor_ops import to_string_tensor
from sentiment.aspects.model import BEGIN, INSIDE, OUTSIDE
from sentiment.aspects.signature import build_aspect_outputs, decode_aspects
from sentiment.aspects.tagger import decode_tags

LABELS = ["neutral", "positive", "negative"]


def classify_by_keyword(clauses):
    """Labels a clause negative if it has 慢 or 贵, else positive if it has 好, else neutral."""
    texts = ["".join(map(chr, keys)) for keys in clauses.keys.to_list()]
    return tf.one_hot([2 if re.search("[慢贵]", text) else int("好" in text) for text in texts], len(LABELS))


def find_aspects(tokenizer, marked_texts):
    """Returns `target/label/clause` for each aspect of each text, whose targets are between braces."""
    texts = [re.sub("[{}]", "", text) for text in marked_texts]
    tokens, tags = tokenizer(to_string_tensor(texts)), []
    for marked_text, starts in zip(marked_texts, tokens.keys.with_values(tokens.starts).to_list(), strict=True):
        tag_text = re.sub(r"\{.(.*?)\}|.", lambda m: "O" if m[1] is None else "B" + "I" * len(m[1]), marked_text)
        tags += [{"O": OUTSIDE, "B": BEGIN, "I": INSIDE}[tag_text[start]] for start in starts]
    outputs = build_aspect_outputs(tokens, tf.constant(tags, tf.int32), classify_by_keyword, LABELS)
    rows = [
        {name: values[index].numpy() for name, values in outputs.items() if name != "error"}
        for index in range(len(texts))
    ]
    return [
        ["{target}/{label}/{clause}".format(**aspect) for aspect in decode_aspects(text, row)]
        for text, row in zip(texts, rows, strict=True)
    ]


@pytest.mark.parametrize(
    ("marked_text", "expected"),
    [
        ("{菜}好吃，{送餐}慢", ["菜/positive/菜好吃", "送餐/negative/送餐慢"]),
        ("{菜}好吃 {送餐}慢。", ["菜/positive/菜好吃", "送餐/negative/送餐慢"]),
        ("{味道}好但是{价格}贵", ["味道/positive/味道好", "价格/negative/但是价格贵"]),
        ("{味道}好但{价格}贵", ["味道/positive/味道好", "价格/negative/但价格贵"]),
        ("{环境}和{服务}都好", ["环境/positive/环境和服务都好", "服务/positive/环境和服务都好"]),
        ("！点了{鱼}，，很好吃", ["鱼/positive/很好吃"]),
        ("点了{鱼}，{上菜}慢", ["上菜/negative/上菜慢"]),
        ("很好", []),
    ],
)
def test_each_target_gets_label_of_its_clause(tokenizer, marked_text, expected):
    assert find_aspects(tokenizer, [marked_text]) == [expected]


def test_clauses_and_targets_do_not_cross_rows(tokenizer):
    actual = find_aspects(tokenizer, ["点了{鱼}", "好", "", "，", "好{菜}", "{车}慢"])
    assert actual == [[], [], [], [], ["菜/positive/好菜"], ["车/negative/车慢"]]


@pytest.mark.parametrize(
    ("probabilities", "expected"),
    [
        pytest.param([(0.1, 0.9, 0), (0.1, 0, 0.9), (0.1, 0.9, 0)], [BEGIN, INSIDE, BEGIN], id="adjacent_targets"),
        pytest.param([(0.55, 0.45, 0), (0.45, 0, 0.55), (1, 0, 0)], [BEGIN, INSIDE, OUTSIDE], id="uncertain_start"),
        pytest.param([(0.45, 0.55, 0), (0.55, 0, 0.45), (1, 0, 0)], [BEGIN, INSIDE, OUTSIDE], id="uncertain_end"),
        pytest.param([(0.9, 0.1, 0), (0.4, 0, 0.6), (1, 0, 0)], [OUTSIDE] * 3, id="no_start"),
    ],
)
def test_decoding_keeps_or_drops_whole_spans(probabilities, expected):
    padded_logits = tf.math.log(tf.constant([[*probabilities, (0, 0, 1)]], tf.float32) + 1e-9)
    tags = decode_tags(padded_logits, tf.constant([[True, True, True, False]]))
    assert tags.numpy().tolist() == [[*expected, OUTSIDE]]
