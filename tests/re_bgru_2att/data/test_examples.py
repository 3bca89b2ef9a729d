import json

import pytest

from re_bgru_2att.data.examples import read_labelled_examples

TEXT = "张三 的妻子是李梅。"
OPENNRE_FIELDS = {"h": {"name": "张三", "pos": [0, 2]}, "t": {"name": "李梅", "pos": [7, 9]}, "relation": "夫妻"}


@pytest.mark.parametrize(
    ("content", "expected_offsets"),
    [
        pytest.param(f"\r\n张三\t李梅\t夫妻\t{TEXT}\r\n\r\n", (-1, -1), id="blank_lines"),
        pytest.param(f"张三 李梅 夫妻 {TEXT}\n", (-1, -1), id="space_delimited"),
        pytest.param(f"张三\t李梅\t{TEXT}\t夫妻\n", (-1, -1), id="relation_last"),
        pytest.param(f'张三\t李梅\t夫妻\t"{TEXT}"\n', (-1, -1), id="quoted"),
        pytest.param(f"张三\t李梅\t1\t{TEXT}\n", (-1, -1), id="numeric_label"),
        pytest.param(f"文本,人物1,人物2,关系,Head Start\n{TEXT},张三 , 李梅,夫妻,0.0\n", (0, -1), id="header"),
        pytest.param(json.dumps({"text": TEXT, **OPENNRE_FIELDS}), (0, 7), id="opennre_text"),
        pytest.param(json.dumps({"token": list(TEXT), **OPENNRE_FIELDS}), (0, 7), id="opennre_tokens"),
    ],
)
def test_reads_common_formats(tmp_path, content, expected_offsets):
    (tmp_path / "relation2id.txt").write_text("unknown 0\n夫妻 1\n", "utf-8")
    (tmp_path / "train.txt").write_bytes(content.encode())
    (example,) = read_labelled_examples(tmp_path / "train.txt")
    assert example.content == ("张三", "李梅", TEXT, "夫妻", *expected_offsets)
