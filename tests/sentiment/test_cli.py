import csv
import os
import subprocess
import sys

import pytest

from sentiment.data.examples import SAMPLE_PATH

POSTS_CSV = "id,日期,微博内容\n4231265311393455,2020/1/5,太开心了\n007,2020/1/5,\n9,2020/1/6,=太失望了\n"


def test_predict_reads_utf8_stdin_in_any_locale(trained_run, run_command, predictor):
    environment = {**os.environ, "PYTHONIOENCODING": "gbk"}
    process = run_command("sentiment", "predict", trained_run, "--explain", input="好🔥\n \n", env=environment)
    assert process.rows == predictor.predict(["好🔥", " "], explain=True)
    assert process.stderr.splitlines() == [
        "1 of 2 rows could not be scored. The first is standard input, row 2: the text is empty."
    ]


def test_predict_writes_csv_with_labels_and_spans(trained_run, run_command, tmp_path):
    (tmp_path / "in.csv").write_bytes(f"{POSTS_CSV}10,,快递太失望了\n".encode("gbk"))
    options = ["--explain", "--probabilities", "--aspects", "--out", "out.csv"]
    run_command("sentiment", "predict", trained_run, "in.csv", *options, cwd=tmp_path)
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["id"], row["predicted"]) for row in rows] == [
        ("4231265311393455", "正面"),
        ("007", ""),
        ("9", "负面"),
        ("10", "负面"),
    ]
    assert rows[2]["微博内容"] == "'=太失望了"
    assert "开心" in rows[0]["spans"]
    assert [row["probability_正面"] for row in rows[:2]] == [rows[0]["probability"], ""]
    assert rows[3]["aspects"] == "快递: 负面"


def test_summary_plot_does_not_overwrite_existing_file(trained_run, run_command, tmp_path):
    (tmp_path / "summary.svg").write_text("existing")
    rows = run_command("sentiment", "predict", trained_run, "--summary", "日期", input=POSTS_CSV, cwd=tmp_path).rows
    assert [(row["日期"], row["rows"], row["正面"]) for row in rows] == [("2020-01-05", 2, 1), ("2020-01-06", 1, 0)]
    assert (tmp_path / "summary.svg").read_text("utf-8") == "existing"
    assert (tmp_path / "summary-2.svg").read_text("utf-8").startswith("<svg")


def test_sample_adds_label_column(trained_run, run_command):
    (row,) = run_command("sentiment", "sample", trained_run, "--count", 1, input=POSTS_CSV).rows
    assert list(row) == ["id", "日期", "微博内容", "predicted", "probability", "label"]


def test_evaluate_matches_python_api(trained_run, run_command, predictor):
    (metrics,) = run_command("sentiment", "evaluate", trained_run, SAMPLE_PATH, "--map-label=中性=负面").rows
    assert metrics["classes"].keys() == {"正面", "负面"}
    assert metrics["confusion"] == predictor.evaluate(SAMPLE_PATH, label_map={"中性": "负面"})["confusion"]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("train --train in.csv", "no column 'label'"),
        ("train --unlabelled missing.txt", "missing.txt cannot be read"),
        ("train --set user_dictionary=missing.txt", "missing.txt cannot be read"),
        ("train --set network=attention-bilstm", "requires a maximum_length"),
        ("predict . in.csv --summary city", "no column 'city'"),
        ("predict . in.csv --min-probability 70", "from 0 to 1"),
        ("train --init-from general", "requires rows"),
        ("predict . in.csv --summary --probabilities", "Remove one"),
        ("predict . in.csv --text 好", "not both"),
        ("predict . in.csv --out in.csv", "is the input"),
        ("sample . in.csv --count 0", "--count must be from 1"),
    ],
)
def test_invalid_input_prints_error_and_writes_no_files(run_command, tmp_path, arguments, expected_message):
    (tmp_path / "in.csv").write_text(POSTS_CSV, "utf-8")
    process = run_command("sentiment", *arguments.split(), expected_status=2, cwd=tmp_path)
    assert expected_message in process.stderr.splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_help_does_not_import_tensorflow():
    command = [sys.executable, "-X", "importtime", SAMPLE_PATH.with_name("train.py"), "--help"]
    process = subprocess.run(command, capture_output=True, text=True)
    assert "--unlabelled" in process.stdout
    assert "tensorflow" not in process.stderr
