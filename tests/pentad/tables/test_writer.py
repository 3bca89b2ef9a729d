import csv
import json

import openpyxl
import pytest

from pentad import InputError
from pentad.tables import check_output_path, merge_results, write_table
from pentad.tables.writer import BATCH_ROWS, print_table

RECORDS = [{"text": "=1+1", "id": "007", "probability": 0.5}, {"text": "@张三\n好", "id": "-5", "error": "empty"}]


def test_json_lines_round_trip_exactly(tmp_path):
    records = [*RECORDS, {"text": "lone surrogate \ud83d", "id": 2**60}]
    write_table(records, tmp_path / "out.jsonl")
    assert [json.loads(line) for line in (tmp_path / "out.jsonl").read_bytes().splitlines()] == records


def test_csv_has_bom_and_escapes_formulas(tmp_path):
    write_table(RECORDS, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as stream:
        assert list(csv.reader(stream)) == [
            ["\ufefftext", "id", "probability", "error"],
            ["'=1+1", "007", "0.5", ""],
            ["'@张三\n好", "-5", "", "empty"],
        ]


def test_header_includes_column_from_later_batch(tmp_path):
    row_count = 2 * BATCH_ROWS + 500
    write_table(iter([*[{"a": "x"}] * row_count, {"b": "y"}]), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text("utf-8-sig").split() == ["a,b", *["x,"] * row_count, ",y"]


def test_xlsx_writes_strings_as_string_cells(tmp_path):
    write_table(RECORDS, tmp_path / "out.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active[2][:3]
    assert [(cell.value, cell.data_type) for cell in cells] == [("=1+1", "s"), ("007", "s"), (0.5, "n")]


def test_failed_write_preserves_existing_file(tmp_path):
    output_path = tmp_path / "out.xlsx"
    output_path.write_text("old")
    with pytest.raises(InputError, match="does not fit"):
        write_table([{"text": "好" * 40_000}], output_path)
    assert list(tmp_path.iterdir()) == [output_path]
    assert output_path.read_text() == "old"


def test_check_output_path_rejects_link_to_input(tmp_path):
    (tmp_path / "in.csv").touch()
    (tmp_path / "link.csv").symlink_to(tmp_path / "in.csv")
    with pytest.raises(InputError, match="is the input"):
        check_output_path(tmp_path / "link.csv", tmp_path / "in.csv")


def test_merge_results_renames_conflicting_input_column():
    row = merge_results({"predicted": 1, "input_predicted": 2}, {"predicted": 3}, ["predicted"])
    assert row == {"input_input_predicted": 1, "input_predicted": 2, "predicted": 3}


def test_print_table_interprets_no_markup_or_escape_sequences(capsys):
    print_table([{"text": "[red]a\x1b[2J"}])
    assert "[red]a\ufffd[2J" in capsys.readouterr().out
