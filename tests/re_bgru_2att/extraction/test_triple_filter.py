import pytest

from pentad import InputError
from re_bgru_2att.extraction.alias_table import AliasTable
from re_bgru_2att.extraction.triple_filter import TripleFilter

TRIPLES = [{"head": "张伟", "tail": "李娜", "probability": 0.5}, {"head": "张伟", "tail": "王强", "probability": 0.7}]


def test_triples_are_selected_by_probability_and_listed_people():
    table = AliasTable(["张伟", "李娜"])
    assert list(TripleFilter(table).select_triples(TRIPLES, 0.7)) == TRIPLES[1:]
    assert list(TripleFilter(min_probability=0).select_triples(TRIPLES, 0.7)) == TRIPLES
    assert list(TripleFilter(table, only_listed=True).select_triples(TRIPLES, 0.5)) == TRIPLES[:1]


@pytest.mark.parametrize(
    "options", [{"only_listed": True}, {"min_probability": 1.1}, {"min_probability": float("nan")}]
)
def test_invalid_option_is_named_in_the_error(options):
    with pytest.raises(InputError, match="--" + next(iter(options)).replace("_", "-")):
        TripleFilter(**options)
