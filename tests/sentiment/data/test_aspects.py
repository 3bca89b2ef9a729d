import pytest

from pentad import InputError
from sentiment.data.aspects import read_aspect_posts


def test_targets_are_located_in_order_in_either_form():
    aspects = [["菜", "pos"], {"target": "菜", "label": 0}, ["凉菜", "pos"]]
    (post,) = read_aspect_posts([{"text": "凉菜好，热菜差", "aspects": aspects}])
    assert post.aspects == ((1, 2, "pos"), (5, 6, "0"), (0, 2, "pos"))


def test_table_cell_is_json_or_empty(tmp_path):
    (tmp_path / "rows.csv").write_text('评论,Aspects\n菜好,"[[""菜"", ""pos""]]"\n下雨了,\n', "gbk")
    assert [post.aspects for post in read_aspect_posts(tmp_path / "rows.csv")] == [((0, 1, "pos"),), ()]


@pytest.mark.parametrize(
    ("aspects", "message"),
    [("菜: pos", "must be a JSON list"), (["菜"], "must be a JSON list"), ([["汤", "pos"]], "'汤' is not in the text")],
)
def test_invalid_aspects_name_their_row(aspects, message):
    with pytest.raises(InputError, match=f"row 1: .*{message}"):
        read_aspect_posts([{"text": "菜好", "aspects": aspects}])
