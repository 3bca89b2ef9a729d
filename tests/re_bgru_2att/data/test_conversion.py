from re_bgru_2att.data.conversion import (
    MAX_NEGATIVES_PER_SENTENCE,
    convert_document_to_rows,
    convert_rows_to_documents,
    find_directed_labels,
    join_documents,
)
from re_bgru_2att.data.examples import read_labelled_examples
from re_bgru_2att.data.labelled_documents import LabelledDocument, Mention, Triple, parse_document


def convert_record(text, **record):
    rows = list(convert_document_to_rows(parse_document(text, record, "row 1"), None, "无", ["父母", "雇佣"]))
    for row in rows:
        assert row.text.startswith(row.head, row.head_start) and row.text.startswith(row.tail, row.tail_start)
    return [f"{row.head} {row.tail} {row.relation}" for row in rows]


def test_relation_in_both_orders_or_built_in_as_symmetric_is_not_directed():
    triples = [["甲", "乙", "雇佣"], ["甲", "乙", "邻居"], ["乙", "甲", "邻居"], ["甲", "乙", "夫妻"]]
    assert find_directed_labels([parse_document("甲乙", {"triples": triples}, "row 1")]) == {"雇佣"}


def test_rows_of_one_text_become_one_partial_document():
    rows = [("张伟", "李娜", "夫妻"), ("王强", "张伟", "雇佣"), ("李娜", "王强", "无")]
    text = "张伟和妻子李娜为王强工作。"
    examples = read_labelled_examples([{"head": h, "tail": t, "relation": r, "text": text} for h, t, r in rows])
    (document,) = convert_rows_to_documents(examples, ["无", "夫妻", "雇佣"], "无", ["雇佣"])
    assert document.triples == (Triple(0, 1, "夫妻", "妻子", has_direction=False), Triple(2, 0, "雇佣"))
    assert document.unrelated_pairs == ((1, 2),) and not document.has_all_names


def test_only_a_custom_directed_relation_has_a_reversed_negative_row():
    triples = [["乙", "甲", "父母", "父亲"], ["丁", "丙", "雇佣"]]
    rows = convert_record("甲的父亲是乙。甲见到乙。丙为丁工作。", triples=triples)
    assert rows == ["甲 乙 父母", "丙 丁 无", "丁 丙 雇佣"]


def test_negative_rows_are_limited_and_exclude_optional_pairs_and_short_forms():
    assert len(convert_record("甲乙丙丁戊己", people=list("甲乙丙丁戊己"))) == MAX_NEGATIVES_PER_SENTENCE
    assert convert_record("甲和乙", optional=[["甲", "乙", "好友"]]) == []
    assert convert_record("鲁迅即周树人。周树人即树人。", people=[["鲁迅", "周树人", "树人"]]) == ["鲁迅 周树人 同人"]


def test_alias_row_is_found_when_a_repeated_name_is_closer():
    assert convert_record("鲁迅，鲁迅的原名是周树人。", people=[["鲁迅", "周树人"]]) == ["鲁迅 周树人 同人"]


def test_joined_documents_keep_their_triples_and_are_unrelated_to_each_other(monkeypatch):
    monkeypatch.setattr("re_bgru_2att.data.conversion.JOIN_RATE", 1)
    mentions, triples = (Mention(0, 1, 0), Mention(2, 3, 1)), (Triple(0, 1, "夫妻"),)
    documents = [LabelledDocument(text, mentions, triples, unrelated_pairs=()) for text in ("甲娶乙", "丙娶丁")]
    (joined,) = join_documents(documents, 0)
    names = {person: name for name, person in joined.person_by_name.items()}
    assert {names[triple.head] + names[triple.tail] for triple in joined.triples} == {"甲乙", "丙丁"}
    assert (joined.text[3], len(joined.unrelated_pairs)) == ("。", 4)
    assert len(join_documents(documents[:1] * 2, 0)) == 2
