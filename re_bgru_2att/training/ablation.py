"""The paper's ablation study, extended with the default model and an SVM baseline."""

from collections.abc import Mapping
from typing import Any

from pentad.data.dataset_splits import DatasetSplits
from pentad.distillation.config import check_ablation_configs
from pentad.errors import InputError
from pentad.training.ablation import AblationOptions, AblationStudy
from re_bgru_2att.config import TASK_NAME, resolve_config
from re_bgru_2att.data.examples import Example

# Each model's name in the paper's Table 5, with its preset and its `attention` setting.
VARIANTS = {
    "GRU": ("paper", "none"),
    "GRU + word attention": ("paper", "word"),
    "GRU + sentence attention": ("paper", "sentence"),
    "GRU + both": ("paper", "both"),
    "default": ("default", "both"),
}


def select_table_metrics(metrics: Mapping[str, Any]) -> dict[str, float]:
    """Returns the columns of the comparison table from the `metrics` of one split."""
    bag_metrics = metrics["bags"]
    return {
        "precision by pair": bag_metrics["micro_precision"],
        "recall by pair": bag_metrics["micro_recall"],
        "F1 by pair": bag_metrics["micro_f1"],
        "F1 by row": metrics["micro_f1"],
    }


def compare_models(splits: DatasetSplits[Example], options: AblationOptions) -> str:
    """Trains each of `VARIANTS` and the SVM on `splits` with `options`, and returns the Markdown table."""
    if any(example.document for examples in splits.examples.values() for example in examples):
        raise InputError(
            "compare needs pair rows, not labelled documents. Pass rows with head, tail, relation and text."
        )
    study = AblationStudy(TASK_NAME, splits, options)
    configs = {
        name: resolve_config(
            preset, options.config_path, {**options.settings, "attention": attention, "name_epochs": 0}
        )
        for name, (preset, attention) in VARIANTS.items()
    }
    check_ablation_configs(configs.values())
    study.initialize_devices()
    from re_bgru_2att.training.baseline import SvmBaseline
    from re_bgru_2att.training.pipeline import run_pipeline
    from re_bgru_2att.training.setup import split_examples

    results: dict[str, list[dict[str, float]]] = {name: [] for name in [*VARIANTS, "SVM"]}
    for name, variant in VARIANTS.items():
        for config in study.vary_seed(configs[name]):
            metrics = study.run_variant("-".join(variant), config, run_pipeline, vectors=config.vectors)
            results[name].append(select_table_metrics(metrics))
    for config in study.vary_seed(configs["default"]):
        # The SVM needs no validation set, so it trains on every row that it is not evaluated on.
        if "test" in splits.examples:
            train_examples, evaluation_examples = splits.examples["train"], splits.examples["test"]
        else:
            train_examples, evaluation_examples = split_examples(splits, config)
        metrics = SvmBaseline(train_examples, config.no_relation).evaluate(evaluation_examples)
        results["SVM"].append(select_table_metrics(metrics))
    return study.write_results("Micro-averaged scores in %, without the no-relation class", results, "F1 by pair")
