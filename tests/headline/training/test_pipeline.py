from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from pentad.atomic_files import read_json


def test_metrics_include_rouge_and_overlap(trained_run):
    metrics = read_json(trained_run / "metrics.json")
    assert metrics["dev"]["rouge1"] > 0.5
    assert [metrics[split]["overlap"]["rows"] for split in ("dev", "test")] == [0, 0.75]


def test_report_escapes_titles_and_plots_attention(trained_run):
    report = (trained_run / "report.html").read_text("utf-8")
    assert "&lt;3" in report
    assert report.partition("<h2>Attention")[2].count("<svg") == 4


def test_tensorboard_has_sample_headlines_for_every_epoch(trained_run):
    epoch_count = read_json(trained_run / "config.json")["settings"]["epochs"]
    events = EventAccumulator(str(trained_run / "tensorboard"), {"tensors": 0}).Reload()
    assert [event.step for event in events.Tensors("dev/headlines")] == list(range(1, epoch_count + 1))
