import pytest

from kgnas.modeling.search_space import NAMED_ARCHITECTURES, format_formula, is_bilinear, parse_architecture
from pentad import InputError


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("WN18RR", "H = s + r; v = s ⊗ H"),
        ("dbp-wd", "P = tanh(s + h); H = tanh(W3 h + (W4 r + b4)); v = P ⊗ (W6 H + b6)"),
    ],
)
def test_format_formula(name, expected):
    assert format_formula(parse_architecture(name)) == expected


def test_is_bilinear_accepts_only_distmult_and_complex_variants():
    bilinear_names = [name for name in NAMED_ARCHITECTURES if is_bilinear(parse_architecture(name))]
    assert bilinear_names == ["distmult", "complex", "path-product"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rotate", "Unknown architecture"),
        ("1,2", "Unknown architecture"),
        ("0,0,-1", "Unknown architecture"),
        ("0,13,0", "number 2 must be from 0 to 12, not 13"),
    ],
)
def test_parse_architecture_rejects_invalid_text(text, message):
    with pytest.raises(InputError, match=message):
        parse_architecture(text)
