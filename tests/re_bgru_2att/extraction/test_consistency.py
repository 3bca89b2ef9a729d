import itertools
import random

import pytest
import tensorflow as tf

from re_bgru_2att.extraction.consistency import find_contradictions


@pytest.mark.parametrize("relation_count", range(0, 21, 2))
def test_contradictions_match_enumeration_of_all_triangles(relation_count):
    rng = random.Random(relation_count)
    pairs = [rng.sample(pair, 2) for pair in rng.sample(list(itertools.combinations(range(7), 2)), relation_count)]
    relations = [(*pair, rng.choice([-1, 0, 1]), rng.randrange(1, 9) / 8) for pair in pairs]
    edges = {(head, tail): (gap, probability) for head, tail, gap, probability in relations}
    edges |= {(tail, head): (-gap, probability) for head, tail, gap, probability in relations}
    expected = []
    for head, tail, gap, probability in relations:
        paths = [(edges[head, via], edges[via, tail]) for via in range(7) if {(head, via), (via, tail)} <= edges.keys()]
        expected.append(any(a[0] + b[0] != gap and min(a[1], b[1]) > probability for a, b in paths))
    dtypes = tf.int32, tf.int32, tf.int32, tf.float32
    columns = (tf.constant([relation[index] for relation in relations], dtype) for index, dtype in enumerate(dtypes))
    assert find_contradictions(*columns).numpy().tolist() == expected
