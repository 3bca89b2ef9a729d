import gzip
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import newword
from newword.data.posts import SAMPLE_GOLD_PATH, SAMPLE_PATH, read_words
from pentad.text.chinese_resources import create_jieba_tokenizer
from sentiment.preprocessing.dictionaries import load_jieba


@pytest.fixture(scope="module")
def sample_training(tmp_path_factory):
    """The run directory and the output of `newword/train.py`, with a `TF_CONFIG` that selects a non-chief worker."""
    directory = tmp_path_factory.mktemp("training")
    with socket.create_server(("127.0.0.1", 0)) as chief, socket.create_server(("127.0.0.1", 0)) as worker:
        addresses = [f"127.0.0.1:{server.getsockname()[1]}" for server in (chief, worker)]
        tf_config = {"cluster": {"worker": addresses}, "task": {"type": "worker", "index": 1}}
        process = subprocess.run(
            [sys.executable, Path(newword.__file__).with_name("train.py")],
            cwd=directory,
            env=os.environ | {"TF_CONFIG": json.dumps(tf_config)},
            stdout=subprocess.PIPE,
            encoding="utf-8",
            check=True,
        )
    return directory / "runs" / "newword", process.stdout


def test_discover_writes_table_dictionary_and_report(run_command, posts, gold_words, tmp_path):
    injection_post = {"date": "2025-10-02", "text": "=1+<SCRIPT>蹲光族</SCRIPT>"}
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, [injection_post, *posts[:50]])))
    table = "导出\n\n发布时间;正文\n" + "".join(
        f"{post['date'].replace('-', '/')} 8:00;{post['text']}\n" for post in posts[50:]
    )
    (tmp_path / "b.csv.gz").write_bytes(gzip.compress(table.encode("gb18030")))
    (tmp_path / "known.txt").write_text("躺赢鸭 3 n\n", "utf-8")
    options = "--since 2025-10-01 --known known.txt --out words.csv --dictionary words.txt --report words.html"
    run_command("newword", "discover", "a.jsonl", "b.csv.gz", *options.split(), cwd=tmp_path)

    words = read_words(tmp_path / "words.csv")
    assert words == read_words(tmp_path / "words.txt")
    assert set(words) == set(gold_words[9:])
    assert "'=1+<SCRIPT>" in (tmp_path / "words.csv").read_text("utf-8")
    report = (tmp_path / "words.html").read_text("utf-8")
    assert report.count("<svg") == len(words)
    assert "&lt;SCRIPT&gt;" in report and "<SCRIPT>" not in report

    plain_tokenizer = create_jieba_tokenizer()
    with (tmp_path / "words.txt").open("rb") as file:
        plain_tokenizer.load_userdict(file)
    for tokenizer in (plain_tokenizer, load_jieba(str(tmp_path / "words.txt"), str)[0]):
        assert tokenizer.lcut("我的电子腌菜") == ["我", "的", "电子腌菜"]


def test_discover_reads_stdin_and_imports_no_tensorflow(posts, gold_words, tmp_path):
    report_path = tmp_path / "report.html"
    command = [sys.executable, "-X", "importtime", "-m", "pentad", "newword", "discover", "--report", report_path]
    text = "\n".join(post["text"] for post in posts)
    process = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", check=True)
    assert {json.loads(line)["word"] for line in process.stdout.splitlines()} == set(gold_words)
    assert "numpy" in process.stderr
    assert "tensorflow" not in process.stderr and "keras" not in process.stderr
    assert "<svg" in report_path.read_text("utf-8")


def test_train_prints_scores_regardless_of_tf_config(sample_training):
    run_path, stdout = sample_training
    expected = {"part": "dev", **json.loads((run_path / "metrics.json").read_bytes())["dev"]}
    assert [json.loads(line) for line in stdout.splitlines()] == [expected]


def test_predict_and_evaluate_use_trained_run(run_command, sample_training, gold_words):
    run_path, _ = sample_training
    assert "built-in sample" in (run_path / "report.html").read_text("utf-8")
    process = run_command("newword", "predict", run_path, SAMPLE_PATH)
    assert {row["word"] for row in process.rows} == set(gold_words)
    assert "built-in sample" in process.stderr
    assert run_command("newword", "discover", SAMPLE_PATH, "--model", run_path).rows == process.rows
    assert run_command("newword", "evaluate", run_path, SAMPLE_PATH, "--gold", SAMPLE_GOLD_PATH).rows[0]["f1"] == 1


@pytest.mark.parametrize("test_arguments", [[], ["--test", SAMPLE_PATH, "--test-gold", SAMPLE_GOLD_PATH]])
def test_compare_writes_both_paper_tables(run_command, tmp_path, test_arguments):
    arguments = ["--train", SAMPLE_PATH, "--gold", SAMPLE_GOLD_PATH, *test_arguments]
    stdout = run_command("newword", "compare", *arguments, "--seeds", 1, "--out", tmp_path).stdout
    assert (tmp_path / "comparison.md").read_text("utf-8").startswith(stdout)
    cells = {row[1].strip(): row[2:-1] for line in stdout.splitlines() if len(row := line.split("|")) > 2}
    assert float(cells["tuned, after frequency"][0]) < float(cells["tuned, after adjacency entropy"][0])
    assert int(cells["frequency"][-1]) > int(cells["adjacency entropy"][-1])
    assert "jieba's HMM" in cells


@pytest.mark.parametrize(
    ("arguments", "expected_status", "expected_message"),
    [
        ("discover empty.txt", 0, "contains no text"),
        ("discover --text 今天天气很好", 0, "no n-gram outside the dictionary occurs 3 times"),
        ("discover posts.tsv --known gold.tsv", 0, "all accepted candidates are known words"),
        ("discover posts.tsv --preset paper --set minimum_mutual_information=30", 0, "passes every filter"),
        ("discover posts.tsv missing.txt --out old.csv", 2, "There is no file 'missing.txt'"),
        ("discover old.csv --out old.csv", 2, "is the input file"),
        ("discover posts.tsv --known old.csv --dictionary old.csv", 2, "is the input file"),
        ("discover . --dictionary empty.txt", 2, "is one of the input files"),
        ("discover posts.tsv --out a.csv --report a.csv", 2, "both refer to a.csv"),
        ("discover posts.tsv --top 0", 2, "--top must be at least 1"),
        ("discover posts.tsv --since July", 2, "year-month-day"),
        ("discover posts.tsv --since 2030-01-01", 2, "the posts are from 2025-09-01 to 2025-10-31"),
        ("discover posts.tsv --since 2025-10-02 --until 2025-10-01", 2, "is before"),
        ("discover old.csv --since 2025-10-01", 2, "require a date column"),
        ("discover posts.tsv --set top=3", 2, "Unknown setting 'top'"),
        ("discover posts.tsv --model .", 2, "not a run directory"),
        ("train --train posts.tsv", 2, "--gold WORDS"),
        ("train --train posts.tsv --gold empty.txt", 2, "no gold words"),
        ("train --train posts.tsv --gold old.csv", 2, "Only 0 gold words"),
    ],
)
def test_empty_result_or_error_is_explained_and_modifies_no_file(
    run_command, tmp_path, arguments, expected_status, expected_message
):
    files = {
        "empty.txt": b"",
        "old.csv": "你好".encode(),
        "posts.tsv": SAMPLE_PATH.read_bytes(),
        "gold.tsv": SAMPLE_GOLD_PATH.read_bytes(),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    process = run_command("newword", *arguments.split(), expected_status=expected_status, cwd=tmp_path)
    assert expected_message in process.stderr
    assert not process.stdout
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files
