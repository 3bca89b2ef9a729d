from kgnas.training import pipeline
from kgnas.training.ablation import compare_models
from pentad.atomic_files import write_json
from pentad.training.ablation import AblationOptions


def test_compare_models_tabulates_strategies_and_hand_designed_cells(tmp_path, graph, monkeypatch):
    def write_fake_run(graph, config, context, max_rounds):
        assert (config.incumbent, config.matching_rounds, max_rounds) == (None, 0, 1)
        score = config.seed / 10
        trials = [{"score": None, "seconds": config.seed}, {"score": score, "seconds": config.seed + 1}]
        write_json(context.run_directory.path / "search.json", {"trials": trials})
        write_json(context.run_directory.metrics_path, {"test": dict.fromkeys(("mrr", "hits1", "hits10"), score)})

    monkeypatch.setattr(pipeline, "run_pipeline", write_fake_run)
    markdown = compare_models(graph, AblationOptions(output_directory=tmp_path, seed_count=3, device="cpu"), rounds=1)

    for variant in ("warm", "cold", "random", "transe", "complex"):
        assert f"| {variant} | 20.0 ± 10.0 |" in markdown
    assert "| cold | 2 | 10.0 | 10.0, 20.0, 30.0 |" in markdown
    assert len(list(tmp_path.glob("*.svg"))) == 3
