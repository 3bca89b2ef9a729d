"""Reproduces the paper's Tables 2 and 3, and adds the default model and the lead baseline."""

import dataclasses
from typing import Any

from headline.config import TASK_NAME, resolve_config
from headline.data.examples import Article
from headline.metrics import LEAD_WORD_COUNT
from pentad.data.dataset_splits import DatasetSplits
from pentad.training.ablation import AblationOptions, AblationStudy

DEFAULT_MINUTES = 10

_WORD_LEVEL_SETTINGS = {"tokens": "words", "sentences": "lead", "activation": "tanh"}
# The preset and the setting overrides of each variant, by its name in the paper's tables.
VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "LSTM": ("paper", _WORD_LEVEL_SETTINGS),
    "BiLSTM": ("paper", _WORD_LEVEL_SETTINGS | {"bidirectional": True}),
    "MSAS-tanh": ("paper", {"activation": "tanh"}),
    "MSAS-ReLU": ("paper", {"activation": "relu"}),
    "default": ("default", {}),
}
_METRIC_BY_COLUMN = {
    "ROUGE-1": "rouge1",
    "ROUGE-2": "rouge2",
    "ROUGE-L": "rougeL",
    "OOV": "oov_rate",
    "unwritable": "unwritable_rate",
}
_CAPTION_TEMPLATE = (
    "ROUGE is F1 in %. OOV is the percentage of title tokens (syllables for MSAS, otherwise words) that are neither "
    "in the vocabulary nor copyable from the article; unwritable is the percentage that the model cannot output for "
    "that article. Each run was limited to {minutes:g} minutes"
)


def compare_models(splits: DatasetSplits[Article], options: AblationOptions) -> str:
    """Trains each of `VARIANTS` on `splits` with the same time limit, and returns the Markdown table.

    The limit is `options.minutes`, or `DEFAULT_MINUTES` if that is None.
    """
    if options.minutes is None:
        options = dataclasses.replace(options, minutes=DEFAULT_MINUTES)
    study = AblationStudy(TASK_NAME, splits, options, enable_onednn=True)
    configs = {
        name: resolve_config(preset, options.config_path, {**options.settings, **overrides})
        for name, (preset, overrides) in VARIANTS.items()
    }
    study.initialize_devices()
    from headline.training.pipeline import run_pipeline

    runs_by_variant = {
        name: [study.run_variant(name.lower(), seed_config, run_pipeline) for seed_config in study.vary_seed(config)]
        for name, config in configs.items()
    }
    first_variant_runs = next(iter(runs_by_variant.values()))
    runs_by_variant[f"lead-{LEAD_WORD_COUNT}"] = [metrics["lead"] for metrics in first_variant_runs]
    results = {
        name: [{column: run[key] for column, key in _METRIC_BY_COLUMN.items() if key in run} for run in runs]
        for name, runs in runs_by_variant.items()
    }
    return study.write_results(_CAPTION_TEMPLATE.format(minutes=options.minutes), results, "ROUGE-1")
