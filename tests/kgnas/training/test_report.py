from kgnas.training.report import build_report_sections
from pentad.artifacts.history import History
from pentad.atomic_files import read_json
from pentad.reporting.html_report import write_report


def test_report_escapes_entity_names(trained_run, predictor, tmp_path):
    history = History([{"loss": 1, "mrr": 1, "hits1": 1, "hits10": 1}], best_epoch=1)
    metrics, examples = read_json(trained_run / "metrics.json"), [("<b>张 三</b>", "lives in", "Hollin")]
    sections = build_report_sections(predictor, history, metrics, examples, None)
    write_report(tmp_path / "report.html", "Link prediction", predictor.card, {}, sections)

    html = (tmp_path / "report.html").read_text("utf-8")
    assert "&lt;b&gt;张 三&lt;/b&gt;, lives in" in html
    assert "<b>张" not in html
