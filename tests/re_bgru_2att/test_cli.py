import csv
import subprocess
import sys

import pytest

from re_bgru_2att.data.examples import SAMPLE_PATH

INPUT_CSV = """编号,人物1,人物2,文本
007,张三,李梅,张三的妻子是李梅。
008,张三,王五,张三是李四的老师。
009,张三,李梅,李梅嫁给了张三。
"""


def test_predict_from_stdin_prints_only_results_and_error_summary(trained_run, run_command, predictor):
    process = run_command("relation", "predict", trained_run, "-", input=INPUT_CSV)
    assert process.rows == predictor.predict(csv.DictReader(INPUT_CSV.splitlines()))
    assert process.stderr.splitlines() == [
        "1 of 3 rows could not be scored. The first is standard input, row 3: tail 王五 is not in the text."
    ]


def test_predict_accepts_sentence_as_arguments(trained_run, run_command):
    arguments = ["--head", "张三", "--tail", "李梅", "--text", "张三的妻子是李梅。"]
    (row,) = run_command("relation", "predict", trained_run, *arguments).rows
    assert row["predicted"] == "夫妻"


def test_predict_bags_writes_one_csv_row_per_sentence(trained_run, run_command, tmp_path):
    input_path, output_path = tmp_path / "in.csv", tmp_path / "out.csv"
    input_path.write_bytes(INPUT_CSV.encode("gb18030"))
    run_command("relation", "predict", trained_run, input_path, "--bags", "--out", output_path)
    rows = list(csv.DictReader(output_path.read_text("utf-8-sig").splitlines()))
    assert [(row["编号"], row["predicted"]) for row in rows] == [("007", "夫妻"), ("008", ""), ("009", "夫妻")]
    assert sum(float(row["weight"]) for row in rows) == pytest.approx(1, abs=1e-5)


def test_evaluate_bags_matches_python_api(trained_run, run_command, predictor):
    (metrics,) = run_command("relation", "evaluate", trained_run, SAMPLE_PATH, "--bags", "--json").rows
    assert metrics["confusion"] == predictor.evaluate(SAMPLE_PATH, bags=True)["confusion"]
    assert metrics["confusion"] != predictor.evaluate(SAMPLE_PATH)["confusion"]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("train --train missing.csv", "missing.csv cannot be read"),
        ("train --train in.csv", "no column 'relation'"),
        ("train --train empty.csv", "empty.csv has no rows"),
        ("train --set unit=3", "Choose from: units"),
        ("train --set units=many", "units='many'"),
        ("train --set out=3", "Unknown setting 'out'"),
        ("train --data percent4 --train in.csv", "not both"),
        ("train --minutes 0", "above 0"),
        ("train --out .", "not empty"),
        ("train --data names-news", "--names names-news"),
        ("train --names in.csv", "in.csv has no person tags"),
        ("compare --set encoder=true --train labelled.csv", "cannot train an encoder"),
        ("extract . in.csv --out in.csv", "is the input"),
        ("extract . in.csv --out out.pdf", ".graphml"),
        ("label in.csv in.csv", "no column 'relation'"),
        ("predict . in.csv", "not a run directory"),
        ("predict . in.csv --out in.csv", "is the input"),
        ("predict . in.csv --out out.pdf", ".jsonl, .csv, .xlsx"),
        ("predict . in.csv --column body=x", "no field 'body'"),
        ("predict . --text 你好", "--head"),
    ],
)
def test_invalid_input_prints_one_error_and_creates_no_files(run_command, tmp_path, arguments, expected_message):
    (tmp_path / "in.csv").write_text(INPUT_CSV, "utf-8")
    (tmp_path / "labelled.csv").write_text("head,tail,relation,text\n张三,李梅,夫妻,张三的妻子是李梅。\n", "utf-8")
    (tmp_path / "empty.csv").touch()
    (line,) = run_command("relation", *arguments.split(), expected_status=2, cwd=tmp_path).stderr.splitlines()
    assert expected_message in line
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty.csv", "in.csv", "labelled.csv"]


def test_help_does_not_import_tensorflow():
    command = [sys.executable, "-X", "importtime", "-m", "pentad", "relation", "train", "--help"]
    process = subprocess.run(command, capture_output=True, text=True)
    assert "--resume" in process.stdout
    assert "pentad.cli.command_group" in process.stderr
    assert "tensorflow" not in process.stderr
