import csv

import pytest


def test_predict_writes_candidates_as_lines_of_one_csv_cell(trained_run, run_command, tmp_path):
    input_path, output_path = tmp_path / "berita.csv", tmp_path / "output.csv"
    input_path.write_bytes('ID;Teks\r\n007;"Kafé itu; menurut polis, ditutup semalam."\r\n008;\r\n'.encode("cp1252"))
    run_command(
        "headline", "predict", trained_run, input_path, "--out", output_path, "--candidates", 3, "--max-words", 4
    )
    valid_row, empty_row = csv.DictReader(output_path.read_text("utf-8-sig").splitlines(keepends=True))
    assert (valid_row["ID"], valid_row["support"]) == ("007", "Kafé itu; menurut polis, ditutup semalam.")
    assert valid_row["candidates"].split("\n")[0] == valid_row["headline"]
    assert len(set(valid_row["candidates"].split("\n"))) == 3
    assert (empty_row["headline"], empty_row["error"]) == ("", "the text is empty")


def test_evaluate_reads_standard_input(trained_run, run_command):
    (metrics,) = run_command("headline", "evaluate", trained_run, "-", input="tajuk,berita\nBanjir,Banjir\n").rows
    assert (metrics["rouge1"], metrics["lead"]["rouge1"], metrics["oov_rate"]) == (1, 1, 0)


def test_syllables_runs_without_model(run_command):
    (row,) = run_command("headline", "syllables", "--text", "Kanak-kanak makan").rows
    assert row["syllables"] == ["Ka", "nak-", "ka", "nak_", "ma", "kan_"]


def test_salient_runs_without_model(run_command):
    (row,) = run_command("headline", "salient", "--sentences", 1, input="IPOH: Harga naik.Peniaga rugi.\n").rows
    assert row["salient"] == ["Harga naik."]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["train", "--train", "-"], "no column 'title'"),
        (["train", "--set", "tokens=syllables"], "also set copying=false"),
        (["train", "--set", "copying=false"], "members=2 requires copying=true"),
        (["predict", "missing-run", "--text", "Banjir", "--max-words", 0], "--max-words must be at least 1"),
        (["salient", "--sentences", 0], "--sentences must be at least 1"),
    ],
)
def test_invalid_input_exits_with_message(run_command, tmp_path, arguments, expected_message):
    process = run_command("headline", *arguments, expected_status=2, input="id,text\n1,Banjir\n", cwd=tmp_path)
    assert expected_message in process.stderr
