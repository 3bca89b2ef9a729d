import csv

import pytest


def test_alignment_trains_with_paper_preset_and_predicts(run_command, tmp_path, alignment_data):
    file_names = ("first", "second", "pairs")
    for file_name, rows in zip(file_names, alignment_data, strict=True):
        (tmp_path / file_name).write_text("".join(",".join(row) + "\n" for row in rows))
    flags = ["--preset=paper", "--set=dimension=8", "--set=epochs=1", "--set=path_length=3"]
    validation_scores, test_scores = run_command("kgnas", "train", "--train", *file_names, *flags, cwd=tmp_path).rows
    assert validation_scores["hits1"] == validation_scores["paper_hits1"]
    assert test_scores["mrr"] == test_scores["paper_mrr"]

    (result,) = run_command("kgnas", "predict", "runs/kgnas", "--entity", "only here", "--top", 2, cwd=tmp_path).rows
    assert len(result["answers"]) == 2
    assert "match" in result


def test_predict_writes_csv(trained_run, run_command, tmp_path):
    queries = "ID;Subject;Predicate;Object\r\n007;=1+1;speaks;\r\n008;Nobody;speaks;\r\n"
    output_path = tmp_path / "out.csv"
    process = run_command("kgnas", "predict", trained_run, "-", "--top", 2, "--out", output_path, input=queries)
    answered, failed = csv.DictReader(output_path.read_text("utf-8-sig").splitlines(keepends=True))
    assert (answered["ID"], answered["Subject"], len(answered["answers"].split("\n"))) == ("007", "'=1+1", 2)
    assert "unknown entity" in failed["error"]
    assert "1 of 2 rows" in process.stderr


def test_evaluate_matches_python_api(trained_run, predictor, run_command):
    (metrics,) = run_command("kgnas", "evaluate", trained_run, "-", input="NA\tlives in\tHollin\n").rows
    assert metrics == predictor.evaluate([("NA", "lives in", "Hollin")])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "--train", "-"], "row 2: 2 of 3 fields"),
        (["search", "--train", "a", "b"], "FIRST SECOND PAIRS"),
        (["compare", "--train", "a", "b"], "FIRST SECOND PAIRS"),
        (["train", "--train", "."], "no train.txt"),
        (["train", "--architecture", "rotate"], "transe, distmult, complex"),
        (["predict", "nowhere", "--head", "a", "--top", 0], "from 1 to 1000"),
    ],
)
def test_invalid_input_exits_with_message_and_writes_nothing(run_command, tmp_path, arguments, message):
    process = run_command("kgnas", *arguments, expected_status=2, input="a\tr\tb\nb\tr\n", cwd=tmp_path)
    assert message in process.stderr
    assert not list(tmp_path.iterdir())
