import csv
import dataclasses
import gzip
import io
import json

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pentad import InputError
from pentad.tables import TableSchema, decoding, is_dataframe, read_table, stream_table

SCHEMA = TableSchema(
    aliases={"name": ["姓名"], "text": ["文本", "content"]},
    required_fields=("name", "text"),
    headerless_orders=[("name", "text")],
    row_validator=lambda fields: bool(fields["name"]) and fields["name"] in fields["text"],
)
EXPECTED_ROWS = [{"name": "张三", "text": "张三是李四的老师。"}, {"name": "李梅", "text": "李梅的丈夫在北京工作。"}]
CSV_TEXT = "name,text\n张三,张三是李四的老师。\n李梅,李梅的丈夫在北京工作。\n"
HEADERLESS_TSV_TEXT = CSV_TEXT.partition("\n")[2].replace(",", "\t")


@pytest.fixture(scope="module")
def read_content(tmp_path_factory):
    """Returns a function that writes its content to a file with no suffix, and reads that as a table."""
    path = tmp_path_factory.mktemp("tables") / "table"

    def write_and_read(content, schema=SCHEMA, encoding=None):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, schema, encoding)

    return write_and_read


def build_workbook(**rows_by_sheet):
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    for sheet_name, rows in rows_by_sheet.items():
        sheet = workbook.create_sheet(sheet_name)
        for row in rows:
            sheet.append(row)
    workbook.save(buffer)
    return buffer.getvalue()


CONTENT_BY_FORMAT = {
    **{
        f"delimiter {delimiter!r}": CSV_TEXT.replace(",", delimiter) for delimiter in ("\t", ";", "|", "###", " ", "，")
    },
    **{encoding: CSV_TEXT.encode(encoding) for encoding in ("utf-8-sig", "gb18030", "utf-16")},
    "gzip": gzip.compress(CSV_TEXT.encode()),
    "CRLF": CSV_TEXT.replace("\n", "\r\n"),
    "CR": CSV_TEXT.replace("\n", "\r"),
    "title": "人物表,\n导出于周一\n\n" + CSV_TEXT,
    "empty rows": "\n" + CSV_TEXT.replace("\n", "\n,\n\n"),
    "column aliases": CSV_TEXT.replace("name,text", " 姓名 ,CONTENT"),
    "repeated header": CSV_TEXT.replace("\n李梅", "\nname,text\n李梅"),
    "no header": HEADERLESS_TSV_TEXT,
    "title and no header": "人物表\n" + HEADERLESS_TSV_TEXT,
    "space after delimiter": CSV_TEXT.replace(",", ", "),
    "code fence": f"```csv\n{CSV_TEXT}```\n",
    "JSON Lines": "\n\n".join(map(json.dumps, EXPECTED_ROWS)),
    "JSON array": json.dumps(EXPECTED_ROWS, indent=2),
    "wrapped JSON": json.dumps({"data": EXPECTED_ROWS}),
    "multiple sheets": build_workbook(
        first=[["人物表"], [], ["name", "text"], list(EXPECTED_ROWS[0].values())],
        notes=[["备注"]],
        second=[["文本", "姓名"], list(EXPECTED_ROWS[1].values())[::-1]],
    ),
}


@pytest.mark.parametrize("format_name", CONTENT_BY_FORMAT)
def test_all_formats_give_same_rows(read_content, format_name):
    assert [row.fields for row in read_content(CONTENT_BY_FORMAT[format_name])] == EXPECTED_ROWS


@given(
    st.lists(st.text(alphabet='a好",;\t\n\r \u2028', min_size=1).filter(str.strip), min_size=1, max_size=5),
    st.sampled_from(["excel", "excel-tab"]),
)
def test_excel_quoting_round_trips(read_content, texts, dialect):
    buffer = io.StringIO()
    csv.writer(buffer, dialect).writerows([["name", "text"], *(["张三", text] for text in texts)])
    schema = dataclasses.replace(SCHEMA, row_validator=lambda fields: fields["name"] == "张三")
    assert [row.fields["text"] for row in read_content(buffer.getvalue(), schema, "utf-8")] == texts


@pytest.mark.parametrize("delimiter", ["\t", ",", ";"])
@pytest.mark.parametrize("columns", [("name", "text"), ("text", "name")])
def test_quoted_lines_that_resemble_rows_stay_in_their_cell(read_content, delimiter, columns):
    expected = [{"name": "a", "text": "One.\nTwo, three; four.\nFive, six; seven."}] * 2
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows([columns, *([row[name] for name in columns] for row in expected)])
    schema = dataclasses.replace(SCHEMA, row_validator=None)
    assert [row.fields for row in read_content(buffer.getvalue(), schema)] == expected


@pytest.mark.parametrize("delimiter", ["\t", ","])
@pytest.mark.parametrize("last_text", ['王五说"', '王五说"好"了', "王五说"])
def test_unbalanced_quote_does_not_merge_rows(read_content, delimiter, last_text):
    expected = [["张三", '"张三说'], ["李四", "李四说"], ["王五", last_text]]
    content = "\n".join(delimiter.join(cells) for cells in [["name", "text"], *expected])
    assert [list(row.fields.values()) for row in read_content(content)] == expected


def test_cells_stay_strings_and_column_names_are_made_unique(read_content):
    (row,) = read_content("name,text,id,id,,note\nNA,null,007,6222021234567891,x\n")
    assert row.cells == {
        "name": "NA",
        "text": "null",
        "id": "007",
        "id 4": "6222021234567891",
        "column 5": "x",
        "note": "",
    }


def test_worksheet_integers_have_no_decimal_point(read_content):
    (row,) = read_content(build_workbook(first=[["name", "text"], [7, "007"]]))
    assert row.fields == {"name": "7", "text": "007"}


def test_dataframe_missing_values_become_empty_strings():
    (row,) = read_table(pd.DataFrame({"姓名": ["张三"], "text": pd.array([None], "string")}), SCHEMA)
    assert row.fields == {"name": "张三", "text": ""}


def test_is_dataframe_rejects_other_sources():
    assert is_dataframe(pd.DataFrame())
    assert not any(map(is_dataframe, [pd.Series(["a"]), [{"columns": 1}], {"columns": 1}, "table.csv"]))


def test_column_override_takes_precedence(read_content):
    schema = dataclasses.replace(SCHEMA, column_overrides={"text": "BODY"})
    (row,) = read_content("name,text,body\n张三,a,b\n", schema)
    assert row.fields["text"] == "b"


INVALID_FILES = {
    "missing column": ("name,body\n张三,好\n", "row 1: no column 'text'.*--column text=NAME"),
    "ambiguous column": ("name,文本,content\n张三,好,好\n", "'文本' or 'content'"),
    "too many cells": (CSV_TEXT + "王五,一,二\n", "row 4: 3 cells"),
    "unclosed quote": (CSV_TEXT + '王五,"一,二\n', "row 4: a quote"),
    "truncated JSON": (json.dumps(EXPECTED_ROWS[0]) + '\n{"name": \n', "row 3: invalid JSON"),
    "missing JSON key": ('[{"name": "张三"}]', "no column 'text'"),
    "JSON scalar": (json.dumps([EXPECTED_ROWS[0], 3]), "row 2: expected an object"),
    "truncated gzip": (gzip.compress(CSV_TEXT.encode())[:-12], "cannot be read"),
    "corrupt workbook": (b"PK\x03\x04 corrupt", "not a readable workbook"),
    "invalid sheet": (build_workbook(first=[["name", "text"]], second=[["a", "b"], ["c", "d"]]), "sheet 'second'"),
}


@pytest.mark.parametrize(("content", "expected_message"), INVALID_FILES.values(), ids=INVALID_FILES)
def test_invalid_file_error_names_cause(read_content, content, expected_message):
    with pytest.raises(InputError, match=expected_message):
        read_content(content)


def test_decoding_is_strict(read_content):
    with pytest.raises(InputError, match="row 2: not valid utf-8"):
        read_content(CSV_TEXT.encode("gb18030"), encoding="utf-8")


def test_size_limit_applies_to_decompressed_bytes(read_content, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_INPUT_BYTES", 1000)
    content = gzip.compress(CSV_TEXT.encode() * 100)
    assert len(content) < decoding.MAX_INPUT_BYTES
    with pytest.raises(InputError, match="Split it"):
        read_content(content)


@pytest.mark.parametrize("line", ["张三,张三来了\n", json.dumps(EXPECTED_ROWS[0]) + "\n"], ids=["CSV", "JSON Lines"])
def test_stream_table_is_lazy_and_has_no_size_limit(tmp_path, monkeypatch, line):
    monkeypatch.setattr(decoding, "MAX_INPUT_BYTES", 1000)
    (tmp_path / "table").write_bytes(gzip.compress(line.encode() * 40_000 + b"\xff\n"))
    rows = stream_table(tmp_path / "table", SCHEMA)
    assert next(rows).fields["name"] == "张三"
    with pytest.raises(InputError, match="row 40001: not valid"):
        list(rows)
