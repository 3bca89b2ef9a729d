import pytest

from pentad import InputError
from re_bgru_2att.extraction.alias_table import AliasTable


@pytest.mark.parametrize(
    "content",
    [
        "鲁迅\t周树人\t豫才\n许广平\n",
        "鲁迅，周树人、豫才\n\n许广平",
        "鲁迅 周树人 豫才\n许广平",
        "鲁迅（周树人、豫才）\n许广平",
        "Name,Alias 1,Alias 2\n鲁迅,周树人,豫才\n许广平,,",
        "鲁迅,周树人\n鲁迅,豫才\n许广平,许广平",
        "姓名,别名\n鲁迅,周树人;豫才\n许广平,",
    ],
)
def test_alias_table_accepts_common_formats(content, tmp_path):
    (path := tmp_path / "people.txt").write_text(content, "gb18030")
    assert AliasTable(path).canonical_names == {"鲁迅": "鲁迅", "周树人": "鲁迅", "豫才": "鲁迅", "许广平": "许广平"}


def test_alias_of_two_people_is_rejected():
    with pytest.raises(InputError, match="row 2: 小王 is listed for both 王明 and 王强"):
        AliasTable({"王明": ["小王"], "王强": ["小王"]})


def test_mentions_match_folded_names_within_each_sentence():
    table = AliasTable({"张伟": ["老张"], "卡尔·马克思": [], "Ada": []})
    mentions = table.find_mentions(["老張和卡爾•馬克思和张", "", "伟和ＡＤＡ"])
    assert mentions == [(0, 2, "张伟"), (3, 9, "卡尔·马克思"), (13, 16, "Ada")]


def test_exact_spelling_distinguishes_names_that_fold_to_one_key():
    assert AliasTable(["鍾明", "鐘明"]).find_mentions(["鍾明和鐘明"]) == [(0, 2, "鍾明"), (3, 5, "鐘明")]
