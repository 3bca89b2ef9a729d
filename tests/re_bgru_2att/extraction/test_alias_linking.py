import numpy as np
import pytest
import tensorflow as tf

from re_bgru_2att.extraction.alias_linking import find_link_candidates, link_names
from tests.re_bgru_2att.extraction.helpers import decode_strings, encode_mentions, generate_texts, to_lists

NAMES = [first + second for first in "张李王赵钱孙" for second in "伟娜强明华"]


def link_all_names(texts, names, is_listed=False):
    """Links each name to the preceding mention, and returns the canonical names and the aliases."""
    documents, mentions, _ = encode_mentions(texts, names)
    mentions = mentions._replace(is_listed=tf.fill(mentions.starts.shape, is_listed))
    candidates = find_link_candidates(documents, mentions)
    links = link_names(candidates, tf.fill(candidates.mask.shape, 9.0), mentions)
    return [decode_strings(tf.gather(mentions.names, indices)) for indices in links[:2]]


@pytest.mark.parametrize(
    ("texts", "expected_people", "expected_aliases"),
    [
        ([""], [], []),
        (["鲁迅原名周树人，字豫才"], ["鲁迅"] * 3, ["周树人", "豫才"]),
        (["树人即周树人，周"], ["周树人"] * 3, []),
        (["鲁迅。", "周树人和周樹人"], ["鲁迅", "周树人", "周树人"], []),
    ],
)
def test_canonical_name_is_the_first_full_name_in_the_document(texts, expected_people, expected_aliases):
    assert link_all_names(texts, ["鲁迅", "周树人", "周樹人", "树人", "周", "豫才"]) == [
        expected_people,
        expected_aliases,
    ]


@pytest.mark.parametrize("seed", range(4))
def test_random_links_never_merge_listed_people_or_cross_documents(seed):
    rng = np.random.default_rng(seed)
    documents, mentions, first_mentions = encode_mentions(generate_texts(seed, NAMES), NAMES)
    is_listed = (rng.random(len(first_mentions)) < 0.3)[first_mentions]
    mentions = mentions._replace(is_listed=tf.constant(is_listed))
    candidates = find_link_candidates(documents, mentions)
    logits = tf.constant(rng.normal(-3, 2, candidates.mask.shape), tf.float32)
    people = link_names(candidates, logits, mentions).person_ids.numpy()
    document_ids = documents.document_ids.numpy()[mentions.starts]
    assert (people[is_listed] == first_mentions.numpy()[is_listed]).all()
    assert (document_ids[people] == document_ids).all() and (people[people] == people).all()
    for anaphor, antecedents, mask in zip(*to_lists(*candidates[1:4]), strict=True):
        earlier = [index for index in range(anaphor) if document_ids[index] == document_ids[anaphor]]
        assert sorted(np.compress(mask, antecedents)) == earlier[:1] + earlier[1:][1 - len(mask) :]
