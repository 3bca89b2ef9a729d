"""Reproduces the paper's Table 2, with additional rows for the default model and the NB-LR baseline."""

from collections.abc import Mapping
from typing import Any

from pentad.data.dataset_splits import DatasetSplits
from pentad.data.labels import normalize_label
from pentad.distillation.config import check_ablation_configs
from pentad.training.ablation import AblationOptions, AblationStudy
from sentiment.config import TASK_NAME, resolve_config
from sentiment.data.examples import POSITIVE_LABELS, Post

# The preset and the network of each variant, by its name in the table.
VARIANTS = {
    "TextCNN": ("paper", "textcnn"),
    "LSTM": ("paper", "lstm"),
    "BiLSTM": ("paper", "bilstm"),
    "Attention-BiLSTM": ("paper", "attention-bilstm"),
    "default": ("default", "bilstm-attention"),
}
_METRIC_KEYS_BY_COLUMN = {"precision": "precision", "recall": "recall", "F1": "f1"}


def compare_models(splits: DatasetSplits[Post], options: AblationOptions) -> str:
    """Trains each of `VARIANTS` and the baseline on `splits` with `options`, and returns the Markdown table."""
    study = AblationStudy(TASK_NAME, splits, options)
    configs = {
        name: resolve_config(preset, options.config_path, {**options.settings, "network": network})
        for name, (preset, network) in VARIANTS.items()
    }
    check_ablation_configs(configs.values())
    study.initialize_devices()
    from sentiment.preprocessing.tokenizer import Tokenizer
    from sentiment.training.baseline import NbLrBaseline
    from sentiment.training.pipeline import run_pipeline
    from sentiment.training.setup import prepare_train_validation

    metrics_by_model = {
        name: [
            study.run_variant(f"{preset}-{network}", config, run_pipeline, **config.file_paths)
            for config in study.vary_seed(configs[name])
        ]
        for name, (preset, network) in VARIANTS.items()
    }
    # NB-LR needs no validation set, so it is trained on every row that it is not evaluated on.
    if "test" in splits.examples:
        baseline_splits = [(splits.examples["train"], splits.examples["test"])]
    else:
        baseline_splits = [
            prepare_train_validation(splits, config, Tokenizer(config))
            for config in study.vary_seed(configs["default"])
        ]
    metrics_by_model["NB-LR"] = [
        NbLrBaseline(training_posts).evaluate_posts(evaluation_posts)
        for training_posts, evaluation_posts in baseline_splits
    ]
    positive_label = _find_positive_label(metrics_by_model["default"][0])
    averaging = f"of the label {positive_label}" if positive_label else "macro averages"
    results = {name: list(map(_select_table_metrics, runs)) for name, runs in metrics_by_model.items()}
    return study.write_results(f"Scores in %; precision, recall and F1 are {averaging}", results, "accuracy")


def _find_positive_label(metrics: Mapping[str, Any]) -> str | None:
    """Returns the positive class of a binary task, for which the paper reports precision and recall, or None."""
    labels = list(metrics["classes"])
    if len(labels) != 2:
        return None
    return next((label for label in labels if normalize_label(label) in POSITIVE_LABELS), None)


def _select_table_metrics(metrics: Mapping[str, Any]) -> dict[str, float]:
    positive_label = _find_positive_label(metrics)
    return {"accuracy": metrics["accuracy"]} | {
        column: metrics["classes"][positive_label][key] if positive_label else metrics[f"macro_{key}"]
        for column, key in _METRIC_KEYS_BY_COLUMN.items()
    }
