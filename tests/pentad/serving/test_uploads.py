import csv
import urllib.parse

import pytest

import sentiment


def test_file_is_read_and_written_as_on_command_line(server, run_paths):
    content = "标题\r\n\r\n编号;评论内容\r\n007;今天太开心了\r\n=1+1;\r\n".encode("gb18030")
    query = urllib.parse.urlencode({"name": "../--help.csv", "format": "csv", "column": "text=评论内容"})
    response = server.send_request(f"/files/sentiment-model?{query}", content)
    (expected,) = sentiment.load(run_paths["sentiment-model"]).predict(["今天太开心了"])
    valid_row, empty_row = csv.DictReader(response.data.decode("utf-8-sig").splitlines())
    assert (valid_row["编号"], valid_row["predicted"]) == ("007", expected["predicted"])
    assert (empty_row["编号"], empty_row["error"]) == ("'=1+1", "the text is empty")
    assert "1 of 2 rows could not be scored" in urllib.parse.unquote(response.headers["pentad-messages"])


def test_signature_command_of_plugin_is_run(server):
    path = "/files/relation-model?command=extract&format=graphml&name=a.txt"
    response = server.send_request(path, "张伟的妻子是李娜。".encode())
    assert response.status == 200, response.data
    assert b"<graphml" in response.data
    assert "李娜" in response.data.decode()


@pytest.mark.parametrize(
    ("model_and_query", "content", "expected_status", "expected_message"),
    [
        ("relation-model?name=a.csv", b"id,text\n1,a\n", 400, "no column 'head'"),
        ("relation-model?command=train", b"a", 400, "must be predict or extract,"),
        ("sentiment-model?command=extract", b"a", 400, "must be predict,"),
        # The model has this signature, but its plugin does not declare the command.
        ("sentiment-model?command=explain", b"a", 400, "must be predict,"),
        ("sentiment-model?format=../x", b"a", 400, "the format one of"),
        ("sentiment-model?column=%00", b"a", 400, "null character"),
        ("toy", b"a", 400, "not exported by a pentad task"),
        ("sentiment-model", b"a" * 100_001, 413, "--max-file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_upload_is_rejected(server, model_and_query, content, expected_status, expected_message):
    response = server.send_request(f"/files/{model_and_query}", content)
    assert response.status == expected_status
    assert expected_message in response.json["error"]
