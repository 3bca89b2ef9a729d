from pentad.text.normalization import CODE_POINT_TABLE_SIZE
from re_bgru_2att.data.text_folding import NAME_DOTS, fold_text


def test_case_width_script_and_name_dots_are_folded():
    assert {fold_text(f"Ｋ{dot}馬克思") for dot in NAME_DOTS} == {"k·马克思"}


def test_folding_preserves_length_and_is_idempotent():
    folded = fold_text("".join(map(chr, range(CODE_POINT_TABLE_SIZE))))
    assert len(folded) == CODE_POINT_TABLE_SIZE
    assert [pair for pair in zip(folded, fold_text(folded), strict=True) if pair[0] != pair[1]] == []
