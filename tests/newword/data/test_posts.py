import pytest

import newword
from newword.data.posts import read_words


def test_post_that_contains_column_names_is_not_a_header(posts, tmp_path):
    lines = ["活动 内容 和 时间 如下", *(post["text"] for post in posts)]
    (tmp_path / "posts.txt").write_text("\n".join(lines), "utf-8")
    assert newword.discover(tmp_path / "posts.txt") == newword.discover(lines)


@pytest.mark.parametrize(
    "content",
    [
        "云遛猫\n\nxdwl\n",
        "云遛猫 5 n\nxdwl\n",
        "云遛猫\t5\nxdwl\t3\n",
        "云遛猫,5\nxdwl,3\n",
        "序号,词语\n1,云遛猫\n2,xdwl\n",
        '["云遛猫", "xdwl"]',
    ],
)
def test_read_words_accepts_common_formats(tmp_path, content):
    (tmp_path / "words").write_text(content, "utf-8-sig")
    assert read_words(tmp_path / "words") == ["云遛猫", "xdwl"]
