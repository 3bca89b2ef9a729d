import dataclasses

import numpy as np
import pytest
import tensorflow as tf

from re_bgru_2att.data.labelled_documents import LabelledDocument, parse_document
from re_bgru_2att.ner.tag_ids import BEGIN, END, OUTSIDE
from re_bgru_2att.training.document_batches import BatchBuilder
from tests.re_bgru_2att.extraction.helpers import VOCABULARY, get_preprocessor

RECORD = {"people": ["张伟", "李娜"], "triples": [["李娜", "张伟", "父母", "母亲"]], "optional_people": ["是"]}
DOCUMENT = parse_document(" 张伟的 母亲是李娜", RECORD, "row 1")
UNRELATED = dataclasses.replace(DOCUMENT, triples=())


@pytest.fixture(scope="module")
def builder():
    return BatchBuilder(get_preprocessor(), VOCABULARY, passage_length=32)


def get_acceptable_classes(builder, *documents):
    return [np.flatnonzero(mask).tolist() for mask in builder.build_batch(documents)[1].class_mask]


def test_targets_skip_whitespace_and_earlier_documents(builder):
    batch = _, targets = builder.build_batch([LabelledDocument("\ud800\n", (), ()), DOCUMENT])
    assert targets.tags.tolist() == [OUTSIDE, BEGIN, END, *[OUTSIDE] * 4, BEGIN, END]
    assert targets.joins.tolist() == [-1, -1, -1, 0, 1, 0, -1, -1, -1]
    assert np.flatnonzero(targets.word_mask[targets.word_ids[0]]).tolist() == [4, 5]
    assert np.flatnonzero(targets.missing_rates).tolist() == [6]
    for spec, values in zip(*map(tf.nest.flatten, ((builder.input_spec, builder.target_spec), batch)), strict=True):
        assert spec.is_compatible_with(tf.constant(values, spec.dtype))


def test_class_mask_has_every_acceptable_class(builder):
    expected_classes = {
        DOCUMENT: [3],
        UNRELATED: [0],
        dataclasses.replace(DOCUMENT, triples=(DOCUMENT.triples[0]._replace(has_direction=False),)): [1, 3],
        dataclasses.replace(UNRELATED, optional=DOCUMENT.triples): [0, 3],
        dataclasses.replace(UNRELATED, unrelated_pairs=((1, 0),)): [0],
        dataclasses.replace(UNRELATED, unrelated_pairs=()): [0, 1, 2, 3, 4],
    }
    assert get_acceptable_classes(builder, *expected_classes) == list(expected_classes.values())
    assert get_acceptable_classes(builder, LabelledDocument("的", (), ())) == []


def test_only_the_passage_with_the_closest_mentions_must_state_the_relation(builder):
    text = "张伟的母亲是李娜。" + ("的" * 40 + "。") * 3 + "李娜和张伟。"
    assert sorted(get_acceptable_classes(builder, parse_document(text, RECORD, "row 1"))) == [[0, 3], [3]]


def test_link_mask_accepts_earlier_mentions_of_the_person_or_no_antecedent(builder):
    document = parse_document("张伟和李娜和老张", {"people": [["张伟", "老张"], "李娜"]}, "row 1")
    inputs, targets = builder.build_batch([document])
    assert targets.link_mask[:, 0].tolist() == [True, True, False]
    assert inputs.links.antecedents[targets.link_mask[:, 1:]].tolist() == [0]
