import itertools

import numpy as np
import pytest
import tensorflow as tf

from re_bgru_2att.extraction.passages import MENTION_COST, NEIGHBOUR_COUNT, build_passages, pool_bags
from re_bgru_2att.extraction.preprocessor import MAX_UNIT_LENGTH
from tests.re_bgru_2att.extraction.helpers import encode_mentions, generate_texts, to_lists

# The second text has a name that crosses a unit boundary.
LONG_SENTENCES = ["王强" + "张伟和李娜" * 150, "王强" + "的" * (MAX_UNIT_LENGTH - 3) + "张伟和李娜"]


def iter_reference_passages(documents, starts, length):
    """Yields the context positions and the body positions of each passage, in text order."""
    unit_starts, document_ids, sentence_ids = to_lists(
        documents.unit_starts, documents.document_ids, documents.sentences.sentence_ids
    )
    starts_paragraph = documents.sentences.starts_paragraph.numpy()
    all_units = itertools.starmap(range, itertools.pairwise([*unit_starts, len(document_ids)]))
    for _, (*units,) in itertools.groupby(all_units, lambda unit: document_ids[unit[0]]):
        costs = [unit[0] + MENTION_COST * sum(start < unit[0] for start in starts) for unit in units]
        group_ids = [(cost - costs[0]) // length for cost in costs]
        for _, (*body,) in itertools.groupby(range(len(units)), group_ids.__getitem__):
            previous = units[: body[0]]
            topics = [unit for unit in previous if unit[0] in starts and starts_paragraph[sentence_ids[unit[0]]]]
            context = sorted(set().union(*topics[-1:], *previous[-1:]))
            yield context, [position for index in body for position in units[index]]


@pytest.mark.parametrize("texts", [[], ["", "的。"], ["张伟和张伟"], LONG_SENTENCES, *map(generate_texts, range(3))])
@pytest.mark.parametrize("length", [16, 512])
def test_passages_and_pairs_match_reference(texts, length):
    documents, mentions, person_ids = encode_mentions(texts)
    person_ids = tf.where(mentions.names == "张德昌", -1, person_ids)
    starts, people = to_lists(mentions.starts, person_ids)
    references = sorted(iter_reference_passages(documents, starts, length), key=lambda parts: sum(map(len, parts)))
    expected_pairs = set()
    for passage, (context, body) in enumerate(references):
        offsets = {position: offset for offset, position in enumerate(context + body)}
        indices = [index for index, start in enumerate(starts) if start in offsets and people[index] >= 0]
        for rank, target in enumerate(indices):
            anchors = [indices[0], *indices[max(rank - NEIGHBOUR_COUNT, 0) : rank + NEIGHBOUR_COUNT + 1]]
            anchors.sort(key=lambda anchor: (-abs(offsets[starts[anchor]] - offsets[starts[target]]), -anchor))
            closest = {people[anchor]: anchor for anchor in anchors if starts[max(anchor, target)] >= body[0]}
            expected_pairs |= {(passage, anchor, target) for key, anchor in closest.items() if key != people[target]}

    passages = build_passages(documents, mentions, person_ids, length)
    positions, splits, bags = to_lists(passages.positions, passages.splits, passages.pairs.bags)
    assert [positions[start:end] for start, end in itertools.pairwise(splits)] == [a + b for a, b in references]
    pairs = list(zip(*to_lists(*passages.pairs[:3]), strict=True))
    assert sorted(pairs) == sorted(expected_pairs)
    bag_keys = [(passage, {people[anchor], people[target]}) for passage, anchor, target in pairs]
    assert list(map(bags.index, bags)) == list(map(bag_keys.index, bag_keys))


def test_model_inputs_address_the_mentions_and_their_window():
    documents, mentions, person_ids = encode_mentions(["张伟的妻子是李娜。"])
    passages = build_passages(documents, mentions, person_ids, 512)
    inputs, window_positions = passages.build_inputs(passages.pairs, tf.range(9.0)[:, None])
    assert to_lists(passages.pairs.targets, inputs["bag"]) == [[0, 1], [0, 0]]
    # Each of the two rows has five steps of two characters.
    assert to_lists(inputs["first_steps"][1], inputs["mention_slots"][1]) == [[0, 3, 5, 8], [0, 6, 1, 7]]
    assert window_positions[1][inputs["window_mask"][1]].numpy().tolist() == [0, 1, 2, 3, 4, 5, 8]
    # In each row, the person's own name, the other name and the remaining text have distinct markers.
    assert [len(set(row.ravel()) - {0}) for row in inputs["markers"].numpy()] == [3, 3]


def test_pool_bags_swaps_the_directions_of_reversed_pairs():
    logits = tf.constant([[1.0, 2, 3], [4, 8, 12], [5, 6, 7]])
    pooled = pool_bags(logits, tf.constant([0.5, 0.5, 1]), tf.constant([0, 0, 1]), tf.constant([False, True, False]))
    np.testing.assert_allclose(pooled, [[2.5, 7, 5.5], [5, 6, 7]])
