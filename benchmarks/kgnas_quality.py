"""Measures the default model's test scores, time and memory, on link prediction or alignment.

python -m benchmarks.kgnas_quality --data WN18RR --seeds 1
"""

from collections.abc import Mapping
from typing import Any

from benchmarks.harness.quality import train_seeds
from pentad.reporting.comparison_table import format_results_table


def select_float_metrics(metrics: Mapping[str, Any]) -> dict[str, float]:
    """Returns the entries of `metrics` that are fractions."""
    return {name: value for name, value in metrics.items() if isinstance(value, float)}


if __name__ == "__main__":
    print(format_results_table({"default": train_seeds("kgnas", __doc__, select_float_metrics)[1]}))
