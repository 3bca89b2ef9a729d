import pytest

from pentad import InputError
from re_bgru_2att.data.examples import read_labelled_examples
from re_bgru_2att.data.labels import select_labels


def make_examples(*labels):
    return read_labelled_examples([{"head": "a", "tail": "b", "text": "ab", "relation": label} for label in labels])


def test_select_labels_ignores_case_and_detects_no_relation_class():
    examples = make_examples("Spouse", "NA", "spouse", "Spouse")
    assert select_labels(examples, None) == (["Spouse", "NA"], "NA")
    assert select_labels(examples, "spouse")[1] == "Spouse"
    assert select_labels(examples, "")[1] is None


def test_select_labels_rejects_unknown_no_relation_label():
    with pytest.raises(InputError, match="'typo' is not a label"):
        select_labels(make_examples("Spouse", "NA"), "typo")


def test_select_labels_rejects_single_class():
    with pytest.raises(InputError, match="different relations, not 1"):
        select_labels(make_examples("a", "A"), None)
