from xml.etree import ElementTree

import pytest

from pentad import InputError
from sentiment.data.examples import stream_posts
from sentiment.inference.aggregation import LabelSummary, detect_grouping

# Matplotlib would render the first as math, and would omit the second from a legend.
LABELS = ["$a$", "_<b>"]


def build_summary(column, cells, predicted_labels, summary_column=None):
    posts = stream_posts([{"text": "好", column: cell} for cell in cells])
    grouping, posts = detect_grouping(posts, summary_column or column)
    return LabelSummary(grouping, LABELS, zip(posts, ({"predicted": label} for label in predicted_labels), strict=True))


@pytest.mark.parametrize(
    "cells",
    [
        ["2020-01-13 23:59:00", "2020-01-05T00:10:00+08:00", "2020-01-05"],
        ["2020/1/13 8:00", "2020年1月5日", "20200105"],
        ["13/01/2020", "05/01/2020 10:00", "5.1.2020"],
        ["1/13/2020", "1/5/2020", "01-05-2020"],
        ["Mon Jan 13 01:00:00 +0800 2020", "5 January 2020", "Jan 5, 2020"],
        [1578848400, "1578157200000", 43835.5],
    ],
)
def test_rows_are_grouped_by_day_in_any_date_format(cells):
    assert build_summary("Date", cells, ["$a$", "_<b>", None], summary_column="date").build_rows() == [
        {"Date": "2020-01-05", "rows": 2, "unlabelled": 1, "$a$": 0, "_<b>": 1},
        {"Date": "2020-01-13", "rows": 1, "unlabelled": 0, "$a$": 1, "_<b>": 0},
    ]


@pytest.mark.parametrize(
    ("cells", "expected_message"),
    [
        (["01/02/2020"], "2020-01-02 or 2020-02-01"),
        (["13/1/2020", "1/13/2020"], "come first"),
        (["1月5日"], "no full year"),
    ],
)
def test_ambiguous_dates_are_rejected(cells, expected_message):
    with pytest.raises(InputError, match=expected_message):
        build_summary("date", cells, [None] * len(cells))


def test_number_outside_time_column_is_not_parsed_as_timestamp():
    assert build_summary("user", [1578848400], [None]).build_rows()[0]["user"] == "1578848400"


def test_topic_falls_back_to_tags_in_text():
    texts = ["#甲#好 #乙# #甲#", "＃乙＃", "无"]
    rows = build_summary("text", texts, ["$a$", "_<b>", "$a$"], summary_column="topic").build_rows()
    assert [(row["topic"], row["rows"], row["$a$"]) for row in rows] == [("乙", 2, 0.5), ("甲", 1, 1), ("", 1, 1)]


@pytest.mark.parametrize("cells", [["$x^$ <i>\x01", "品牌"], ["2020-01-05", ""]], ids=["bars", "lines"])
def test_plot_renders_labels_verbatim(cells):
    svg = ElementTree.fromstring(build_summary("group", cells, ["$a$", None]).render_plot())
    assert set(LABELS) <= {text.strip() for text in svg.itertext()}
