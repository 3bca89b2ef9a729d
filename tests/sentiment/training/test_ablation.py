import pytest

from pentad import InputError
from pentad.atomic_files import read_json
from pentad.data.loading import DataSources
from pentad.training.ablation import AblationOptions
from sentiment.task import TASK_SPEC
from sentiment.training.ablation import VARIANTS, compare_models


@pytest.fixture
def binary_splits(sample_rows):
    rows = [row for row in sample_rows if row["label"] != "中性"]
    return TASK_SPEC.load_splits(DataSources(train=rows[20:], test=rows[:20]))


def test_compare_reports_metrics_of_positive_class(binary_splits, tmp_path, monkeypatch):
    monkeypatch.setattr("sentiment.training.ablation.VARIANTS", {"default": VARIANTS["default"]})
    settings = {"epochs": 1, "units": 8, "vector_dim": 8}
    table = compare_models(binary_splits, AblationOptions(output_directory=tmp_path, seed_count=1, settings=settings))

    (metrics_path,) = tmp_path.glob("*/metrics.json")
    assert metrics_path.parent.name == "default-bilstm-attention-1"
    metrics = read_json(metrics_path)["test"]
    accuracy, precision = metrics["accuracy"], metrics["classes"]["正面"]["precision"]
    assert "of the label 正面" in table
    assert f"| default | {100 * accuracy:.1f} | {100 * precision:.1f} |" in table
    assert "| NB-LR |" in (tmp_path / "comparison.md").read_text("utf-8")


def test_compare_rejects_encoder_setting(binary_splits, tmp_path):
    with pytest.raises(InputError, match="cannot train an encoder"):
        compare_models(binary_splits, AblationOptions(output_directory=tmp_path, settings={"encoder": True}))
