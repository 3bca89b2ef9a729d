import collections
import itertools

from hypothesis import given
from hypothesis import strategies as st

from pentad.data.splitting import find_connected_groups, select_validation_rows


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 15)), min_size=1), st.integers(0, 9))
def test_split_keeps_groups_whole_and_every_label_in_training(rows, seed):
    is_validation = select_validation_rows(*zip(*rows, strict=True), 0.3, seed)
    validation_rows = list(itertools.compress(rows, is_validation))
    training_rows = [row for row, selected in zip(rows, is_validation, strict=True) if not selected]
    assert not {group for _, group in training_rows} & {group for _, group in validation_rows}
    assert {label for label, _ in training_rows} == {label for label, _ in rows}


def test_groups_connect_through_either_key_unless_one_dominates():
    groups = find_connected_groups(["a", "a", "b", *range(20)], ["x", "y", "y", *range(1, 21)])
    assert groups[0] == groups[1] == groups[2]
    assert len(set(groups)) == 21
    assert find_connected_groups(["a", "a", "b"], ["x", "y", "y"]) == ["a", "a", "b"]


def test_split_of_sorted_labels_is_stratified_and_seeded():
    labels = ["a"] * 900 + ["b"] * 100
    is_validation = select_validation_rows(labels, range(1000), 0.1, seed=1)
    assert collections.Counter(itertools.compress(labels, is_validation)) == {"a": 90, "b": 10}
    assert select_validation_rows(labels, range(1000), 0.1, seed=1) == is_validation
    assert select_validation_rows(labels, range(1000), 0.1, seed=2) != is_validation
