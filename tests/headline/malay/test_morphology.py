import pytest

from headline.malay.morphology import derive_headline_forms

ATTESTED_WORDS = ["lancar", "lancarkan", "melancar", "tulis", "ditulis", "nulis", "nanti", "pasu", "pasukan"]


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("melancarkan", ["lancarkan", "lancar", "melancar"]),
        ("menulis", ["tulis", "", ""]),
        ("menanti", ["nanti", "", ""]),
        ("ditulis", ["", "", ""]),
        ("pasukannya", ["", "", "pasukan"]),
        ("menteri", ["", "", ""]),
    ],
)
def test_headline_forms_are_attested_and_undo_nasal_substitution(word, expected):
    assert derive_headline_forms(word, dict.fromkeys(ATTESTED_WORDS, 3)) == expected
