import pytest
from hypothesis import given
from hypothesis import strategies as st

import headline


@pytest.mark.parametrize(
    "expected",
    ["pe.rem.puan", "a.pa.bi.la", "me.nya.nyi", "ma.sya.ra.kat", "bang.ku", "pan.tai", "na.ik", "sa.at", "kom.pleks"],
)
def test_split_syllables_finds_boundaries(expected):
    assert ".".join(headline.split_syllables(expected.replace(".", ""))) == expected + "_"


@given(st.text("aiueongykhrstANÉé-'_.1 \n\u00a0ب") | st.text())
def test_join_syllables_inverts_split_syllables(text):
    assert headline.join_syllables(headline.split_syllables(text)) == " ".join(text.split())
