"""Compares the default model with the SVM: test scores, training time and peak memory.

python -m benchmarks.relation_quality --data percent4
"""

from benchmarks.harness.quality import train_seeds
from pentad.data.loading import DataSources
from pentad.reporting.comparison_table import format_results_table
from re_bgru_2att.task import TASK_SPEC
from re_bgru_2att.training.ablation import select_table_metrics
from re_bgru_2att.training.baseline import SvmBaseline


def main() -> None:
    args, default_results = train_seeds("relation", __doc__, select_table_metrics)
    sources = DataSources(dataset_name=args.data, train=args.train, dev=args.dev, test=args.test)
    examples = TASK_SPEC.load_splits(sources).examples
    svm_metrics = SvmBaseline(examples["train"]).evaluate(examples["test"])
    print(format_results_table({"default": default_results, "SVM": [select_table_metrics(svm_metrics)]}))


if __name__ == "__main__":
    main()
