import numpy as np
import pytest
import tensorflow as tf

from re_bgru_2att.extraction.alias_linking import Links
from re_bgru_2att.extraction.evidence import (
    EVIDENCE_MARGIN,
    append_alias_statements,
    build_evidence,
    select_relation_statements,
)
from re_bgru_2att.extraction.passages import build_passages
from tests.re_bgru_2att.extraction.helpers import BIOGRAPHY, VOCABULARY, decode_strings, encode_mentions


def extract_evidence(texts, triples, word="", joined_characters="", alias_indices=()):
    """Returns the evidence rows of a mock model that predicts the `(head, tail, relation, logit)` `triples`.

    Its word attention is on the first `word`, and its join logits are positive at `joined_characters`. It links the
    mentions at `alias_indices` to mention 0.
    """
    documents, mentions, person_ids = encode_mentions(texts)
    person_ids = tf.where(np.isin(range(len(person_ids)), alias_indices), 0, person_ids)
    passages = build_passages(documents, mentions, person_ids, 512)
    pairs, characters = passages.pairs, "".join(decode_strings(documents.sentences.to_strings()))
    anchors, targets = (np.array(decode_strings(tf.gather(mentions.names, indices)), str) for indices in pairs[1:3])
    logits = np.full((len(anchors), 5), [0, -20, -20, -20, -20], np.float32)
    for head, tail, relation, logit in triples:
        class_id = VOCABULARY.labels.index(relation)
        logits[(anchors == head) & (targets == tail), class_id] = logit
        logits[(anchors == tail) & (targets == head), class_id + 2] = logit
    weights = (1 / np.bincount(pairs.bags)[pairs.bags]).astype(np.float32)
    outputs = [tf.constant(logits), tf.constant(weights), tf.fill(weights.shape, characters.index(word))]
    links = Links(person_ids, tf.constant(alias_indices, tf.int32), tf.fill([len(alias_indices)], 0.9))
    statements = select_relation_statements(VOCABULARY, documents, passages, outputs)
    statements = append_alias_statements(VOCABULARY, statements, links)
    joins = tf.constant([1.0 if character in joined_characters else -1.0 for character in characters], tf.float32)
    evidence = build_evidence(documents, mentions, person_ids, statements, joins)
    columns = [decode_strings(values) if values.dtype == tf.string else values.numpy() for values in evidence.values()]
    return [dict(zip(evidence, row, strict=True)) for row in zip(*columns, strict=True)]


@pytest.mark.parametrize("texts", [[], [""], ["张伟和李娜。"]])
def test_no_relation_gives_no_evidence(texts):
    assert extract_evidence(texts, []) == []


def test_evidence_has_the_relation_word_and_offsets_in_the_original_document():
    (row,) = extract_evidence(["王强。", BIOGRAPHY], [("张伟", "李娜", "夫妻", 5)], "妻", joined_characters="妻")
    assert [row[key] for key in ("document", "head", "tail", "word", "senior")] == [1, "张伟", "李娜", "妻子", 0]
    assert [BIOGRAPHY[row[f"{end}_start"] : row[f"{end}_end"]] for end in ("head", "tail")] == ["张伟", "李\n娜"]
    assert row["text"] == BIOGRAPHY[row["start"] : row["end"]].replace("\n", "") and row["inferred"]


def test_least_probable_side_of_an_inconsistent_triangle_is_dropped():
    triples = [("李娜", "张伟", "父母", 5), ("李娜", "王强", "父母", 4), ("张伟", "王强", "父母", 3)]
    rows = extract_evidence(["张伟和李娜和王强"], triples)
    assert [(row["head"], row["tail"], row["senior"]) for row in rows] == [("张伟", "李娜", -1), ("李娜", "王强", 1)]


def test_alias_keeps_its_name_only_in_the_alias_row():
    rows = extract_evidence(["张伟即王强和李娜"], [("王强", "李娜", "夫妻", 60)], alias_indices=[1])
    labelled_pairs = [(row["head"], row["tail"], VOCABULARY.labels[row["logits"].argmax()]) for row in rows]
    assert labelled_pairs == [("张伟", "王强", "同人"), ("张伟", "李娜", "夫妻")]


def test_text_of_a_long_sentence_is_bounded():
    (row,) = extract_evidence([("的" * 2000).join(["", "张伟和李娜", ""])], [("张伟", "李娜", "夫妻", 5)])
    assert row["text"] == ("的" * EVIDENCE_MARGIN).join(["", "张伟和李娜", ""])


@pytest.mark.parametrize("texts", [["张伟娶李娜为妻", "王强来了。"], ["王强来了。", "妻李娜随张伟"]])
def test_relation_word_does_not_extend_into_another_document(texts):
    index = int("妻" in texts[1])
    (row,) = extract_evidence(texts, [("张伟", "李娜", "夫妻", 5)], "妻", joined_characters="妻。"[index])
    assert (row["word"], row["document"], row["text"]) == ("妻", index, texts[index])
