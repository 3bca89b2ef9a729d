import json
import re
import signal
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import re_bgru_2att
from re_bgru_2att.data.examples import SAMPLE_PATH
from re_bgru_2att.model import get_character_embeddings, load_model

TINY_SETTINGS = {"units": 8, "character_dim": 8, "vector_epochs": 1, "name_epochs": 0}

# Runs the CLI with only the first and the last ablation variant.
REDUCED_ABLATION_SCRIPT = """
import sys
from pentad.cli.main import main
from re_bgru_2att.training.ablation import VARIANTS
for name in list(VARIANTS)[1:-1]:
    del VARIANTS[name]
sys.exit(main(sys.argv[1:]))
"""


def read_json(path):
    return json.loads(path.read_bytes())


def format_set_arguments(settings):
    return [f"--set={name}={value}" for name, value in settings.items()]


def wait_for_epoch(process, epoch):
    for line in process.stderr:
        if (match := re.match(r"Epoch (\d+)", line)) and int(match[1]) >= epoch:
            return
    pytest.fail(f"Training ended before epoch {epoch}.")


def test_run_learns_and_writes_metrics(trained_run):
    metrics = read_json(trained_run / "metrics.json")
    assert metrics["dev"]["micro_f1"] > 0.45
    assert metrics["dev"]["overlap"]["pairs"] == 0
    assert (metrics["test"]["count"], metrics["test"]["errors"]) == (7, 1)
    assert metrics["test"]["overlap"]["pairs"] == pytest.approx(6 / 7)


def test_report_shows_attention_and_escapes_html(trained_run):
    html = (trained_run / "report.html").read_text("utf-8")
    assert html.count("<svg") == 3
    assert re.search(r'<span style="[^"]*0\.85\)">[\u4e00-\u9fff]', html)
    assert "&lt;</span>" in html
    assert "><</span>" not in html


def test_tensorboard_has_metrics_settings_predictions_and_embeddings(trained_run):
    log_directory = trained_run / "tensorboard"
    events = EventAccumulator(str(log_directory)).Reload()
    expected_tags = {"train/loss", "dev/micro_f1", "dev/predictions", "_hparams_/session_start_info"}
    assert expected_tags <= set(events.Tags()["tensors"])
    header = tf.make_ndarray(events.Tensors("dev/predictions")[0].tensor_proto)[0]
    assert header.tolist() == [b"head", b"tail", b"text", b"relation", b"predicted", b"probability"]
    tensor_name, metadata_file = re.findall(r'"(.*)"', (log_directory / "projector_config.pbtxt").read_text())
    embeddings = tf.train.load_variable(tf.train.latest_checkpoint(str(log_directory)), tensor_name)
    assert len(embeddings) == len((log_directory / metadata_file).read_text("utf-8").splitlines()) > 500


def test_paper_preset_trains_on_few_rows_with_word2vec_file(sample_rows, tmp_path, run_command):
    rows = [*sample_rows[::30], {"head": "张三", "tail": "王五", "relation": "师生", "text": "张三是李四的老师。"}]
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    (tmp_path / "vectors.txt").write_text("4 3\n的 1 0 0\n是 0 1 0\n龘 0 1 0\n妻子 0 0 1\n", "utf-8")
    (tmp_path / "settings.toml").write_text(
        'epochs = 1\nunits = 99\nvectors = "vectors.txt"\nattention_form = "projected"\nname_epochs = 0\n'
    )
    arguments = "--train rows.json --test rows.json --preset paper --config settings.toml --set units=8 --seed 5"
    stderr = run_command("relation", "train", *arguments.split(), cwd=tmp_path).stderr
    assert f"skipped 1 invalid rows: {len(rows)}." in stderr
    assert "Scores on them will be inflated" in stderr

    run_path = tmp_path / "runs" / "relation"
    expected_settings = {"units": 8, "epochs": 1, "seed": 5, "l2": 1e-4}
    assert read_json(run_path / "config.json")["settings"].items() >= expected_settings.items()
    metrics = re_bgru_2att.load(run_path).evaluate(sample_rows[:7])
    assert (metrics["count"], metrics["errors"]) == (7, 0)
    embeddings = get_character_embeddings(load_model(run_path / "model.keras")).numpy()
    characters = read_json(run_path / "vocabulary.json")["characters"]
    np.testing.assert_allclose(embeddings[characters.index("龘")], embeddings[characters.index("是")], atol=0.01)


def test_directed_labels_are_learned_and_detected(sample_rows, tmp_path):
    rows = [
        {"head": head, "tail": tail, "relation": label, "text": f"{row['head']}是{row['tail']}的老师。"}
        for row in sample_rows[:100]
        for head, tail, label in [(row["head"], row["tail"], "teaches"), (row["tail"], row["head"], "learns")]
    ]
    predictor = re_bgru_2att.fit(rows, out=tmp_path, epochs=6, refit_rows=0, **TINY_SETTINGS)
    assert predictor.card["scores"]["dev"]["accuracy"] == 1
    vocabulary = read_json(tmp_path / "vocabulary.json")
    assert sorted(vocabulary["directed"]) == ["learns", "teaches"]


def test_refit_trains_on_validation_rows(sample_rows, tmp_path):
    # Each row has a unique character, so the vocabulary shows which rows were used for training.
    rows = [{**row, "text": row["text"] + chr(0x3400 + index) * 2} for index, row in enumerate(sample_rows[::5])]

    def train_model(run_name, **options):
        predictor = re_bgru_2att.fit(rows, out=tmp_path / run_name, epochs=2, **TINY_SETTINGS, **options)
        characters = set(read_json(tmp_path / run_name / "vocabulary.json")["characters"])
        unseen_count = sum(row["text"][-1] not in characters for row in rows)
        probabilities = [result["probability"] for result in predictor.predict(rows)]
        return probabilities, read_json(tmp_path / run_name / "metrics.json")["dev"], unseen_count

    _, metrics, unseen_count = train_model("no_refit", refit_rows=len(rows) - 1)
    assert unseen_count == metrics["count"]
    refit_probabilities, refit_metrics, unseen_count = train_model("refit")
    assert unseen_count == 0
    assert (refit_metrics["confusion"], refit_metrics["refitted"]) == (metrics["confusion"], True)
    resumed_probabilities, _, _ = train_model("refit", resume=True)
    assert resumed_probabilities == pytest.approx(refit_probabilities, abs=1e-3)


def test_training_resumes_after_sigterm_and_sigkill(tmp_path, run_command, sample_rows):
    run_path = tmp_path / "run"
    arguments = ["--out", run_path, "--resume", *format_set_arguments(TINY_SETTINGS | {"epochs": 7, "patience": 7})]
    command = [sys.executable, SAMPLE_PATH.with_name("train.py"), *arguments]
    for epoch, stop_signal, expected_status in [(1, signal.SIGTERM, 130), (3, signal.SIGKILL, -signal.SIGKILL)]:
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            wait_for_epoch(process, epoch)
            process.send_signal(stop_signal)
            assert process.wait() == expected_status
    assert "--resume" in run_command("relation", "predict", run_path, SAMPLE_PATH, expected_status=2).stderr

    stderr = run_command("relation", "train", *arguments).stderr
    resumed_epoch = int(re.search(r"Resuming after epoch (\d+)", stderr)[1])
    assert resumed_epoch >= 2
    assert re.findall(r"^Epoch (\d+)/7 ", stderr, re.MULTILINE) == [str(epoch) for epoch in range(resumed_epoch + 1, 8)]
    process = run_command("relation", "predict", run_path, SAMPLE_PATH)
    assert "built-in sample" in process.stderr
    assert sum(row["predicted"] is not None for row in process.rows) == len(sample_rows)


def test_compare_writes_ablation_table_and_reuses_finished_runs(sample_rows, tmp_path):
    rows_path, output_directory = tmp_path / "rows.json", tmp_path / "out"
    rows_path.write_text(json.dumps(sample_rows[::6]))
    command = [sys.executable, "-c", REDUCED_ABLATION_SCRIPT, "relation", "compare", "--train", rows_path, "--seeds=1"]
    command += ["--out", output_directory, *format_set_arguments(TINY_SETTINGS | {"epochs": 1, "refit_rows": 0})]

    def run_compare(*extra_arguments):
        return subprocess.run([*command, *extra_arguments], capture_output=True, encoding="utf-8", check=True).stdout

    def get_modification_times():
        return {path.parent.name: path.stat().st_mtime_ns for path in output_directory.glob("*/metrics.json")}

    table = run_compare()
    assert re.findall(r"^\| (\w[\w +]*) \| \d", table, re.MULTILINE) == ["GRU", "default", "SVM"]
    assert table in (output_directory / "comparison.md").read_text("utf-8")
    assert "<svg" in (output_directory / "comparison.svg").read_text("utf-8")
    modification_times = get_modification_times()
    assert modification_times.keys() == {"paper-none-1", "default-both-1"}
    assert run_compare("--resume") == table
    assert get_modification_times() == modification_times
