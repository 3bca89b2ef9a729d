import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pentad import InputError
from pentad.data.loading import read_unlabelled
from sentiment.data.examples import read_labelled, stream_posts

POSTS = [("今天很开心，出去玩了", "1"), ('"服务"太差,再也不来', "0"), ("转发 评论 点赞", "1"), ("好", "1")]


@pytest.fixture(scope="module")
def write_file(tmp_path_factory):
    """Returns a function that writes a text to a file with no suffix, and returns its path."""
    path = tmp_path_factory.mktemp("posts") / "posts"

    def write_encoded_text(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return path

    return write_encoded_text


def format_posts(line_template):
    return "".join(line_template.format(text=text, label=label) + "\n" for text, label in POSTS)


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030"])
@pytest.mark.parametrize(
    "content",
    [
        pytest.param(format_posts("4231265311393455,{label},{text}"), id="id-label-text"),
        pytest.param(format_posts("{label}\t{text}"), id="label-tab-text"),
        pytest.param(format_posts("{text}\t{label}"), id="text-tab-label"),
        pytest.param(format_posts("{text},{label}"), id="text-comma-label"),
        pytest.param(format_posts("{label} {text}"), id="label-space-text"),
        pytest.param("微博导出\n\n情感\t微博内容\n" + format_posts("{label}\t{text}"), id="title-and-header"),
        pytest.param("Review;LABEL\n" + format_posts("{text};{label}"), id="semicolon-header"),
    ],
)
def test_labelled_formats_are_detected(write_file, content, encoding):
    path = write_file(content, encoding)
    assert [post.content for post in read_labelled(path)] == POSTS
    assert [post.text for post in stream_posts(path)] == [text for text, _ in POSTS]


@pytest.mark.parametrize(
    "texts",
    [
        pytest.param([text for text, _ in POSTS], id="mixed"),
        pytest.param(["转发 评论 点赞", "好开心"], id="column-alias-between-spaces"),
        pytest.param(["太好了", "评论", "内容", '"引号', '结束"'], id="column-aliases-and-quotes"),
        pytest.param(["[泪][泪]", "[哈哈]"], id="brackets"),
        pytest.param(["666"], id="number"),
        pytest.param(["一句话,带逗号"], id="comma"),
        pytest.param(["{%#话题#%} 好", "1,第一", "不是表格", "也不是"], id="braces"),
    ],
)
def test_plain_text_lines_are_read_verbatim(write_file, texts):
    assert [post.text for post in stream_posts(write_file("\n\n".join(texts)), encoding="utf-8")] == texts


@given(
    st.lists(st.text(alphabet='a好",\n ', min_size=1).filter(str.strip), min_size=1, max_size=5),
    st.sampled_from([["text"], ["text", "label"], ["id", "text"], ["label", "text", "id"]]),
)
def test_csv_round_trip_preserves_newlines_and_commas(write_file, texts, columns):
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, columns, extrasaction="ignore")
    writer.writeheader()
    writer.writerows({"id": 100 + index, "text": text, "label": "正面"} for index, text in enumerate(texts))
    assert [post.text for post in stream_posts(write_file(buffer.getvalue()), encoding="utf-8")] == texts


def test_unbalanced_quote_does_not_merge_rows(write_file):
    posts = read_labelled(write_file('text,label\n好,1\n差,0\n"他说,1\n中间,0\n完了",0\n'))
    assert [post.text for post in posts] == ["好", "差", '"他说', "中间", '完了"']


def test_blank_cell_is_kept_and_empty_line_is_skipped(write_file):
    assert [post.text for post in stream_posts(write_file('text\n""\n\n   \n666\n'))] == ["", "   ", "666"]


@pytest.mark.parametrize(
    "content", ["id,body\n1,好\n2,差\n", "body\tscore\n很好\t1\n很差\t0\n", "导出\n编号,留言\n1,好\n2,差\n"]
)
def test_table_with_unknown_columns_is_rejected(write_file, content):
    with pytest.raises(InputError, match="--column text=NAME"):
        list(stream_posts(write_file(content), encoding="utf-8"))


def test_missing_value_markers_are_read_as_empty_labels():
    rows = [{"text": "好", "label": label} for label in ("NaN", "#N/A", "#DIV/0!", None, "none")]
    assert [post.label for post in read_labelled(rows)] == ["", "", "", "", "none"]


def test_directory_yields_one_post_per_text_file(tmp_path):
    for name, text in {"pos/a.txt": "第一行\n第二行", "neg/b.TXT": "差", "neg/.DS_Store": "x"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    assert [post.content for post in read_labelled(tmp_path)] == [("差", "neg"), ("第一行\n第二行", "pos")]


def test_unlabelled_posts_are_sampled_uniformly():
    numbers = [int(post.text) for post in read_unlabelled(stream_posts, map(str, range(1000)), 100)]
    assert len(set(numbers)) == 100
    assert 400 < sum(numbers) / 100 < 600
