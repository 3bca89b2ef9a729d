"""The default handlers of `train`, `evaluate`, `export` and `compare` for neural network tasks."""

import abc
import argparse
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from pentad.cli.handlers import get_reader_options, get_setting_overrides, print_metrics, print_split_scores
from pentad.data.loading import DataSources
from pentad.runtime.cluster_spec import ClusterSpec
from pentad.tables import write_table
from pentad.task import TaskSpec, TextTaskSpec
from pentad.training.ablation import AblationOptions

if TYPE_CHECKING:
    from pentad.inference.predictor import Predictor


class TaskCommands[PredictorType: Predictor](abc.ABC):
    """A task's command handlers. Each `run_*` method takes the parsed arguments of the command of that name.

    A subclass sets `spec`, defines `fit_model` and `compare_models`, and adds its own commands.
    """

    spec: TaskSpec[PredictorType]

    def run_train(self, args: argparse.Namespace) -> None:
        """Trains a model and prints its scores."""
        self.print_scores(self.fit_model(args))

    def run_evaluate(self, args: argparse.Namespace) -> None:
        """Evaluates a model and prints its metrics."""
        print_metrics(self.compute_metrics(args), args.json, self.print_metric_tables)

    def run_export(self, args: argparse.Namespace) -> None:
        """Exports a model and prints the directory of the new version."""
        print(self.spec.export_model(args.run, args.to, **self.get_export_options(args)))

    def run_compare(self, args: argparse.Namespace) -> None:
        """Runs the task's ablation study and prints its table."""
        options = AblationOptions(
            output_directory=args.out,
            seed_count=args.seeds,
            config_path=args.config,
            settings=get_setting_overrides(args, self.spec.config_class),
            minutes=args.minutes,
            resume=args.resume,
            device=args.device,
            precision=args.precision,
        )
        print(self.compare_models(args, options), end="")

    @abc.abstractmethod
    def fit_model(self, args: argparse.Namespace) -> PredictorType:
        """Calls the task's `fit` with `get_fit_options(args)` and the task's own arguments."""

    @abc.abstractmethod
    def compare_models(self, args: argparse.Namespace, options: AblationOptions) -> str:
        """Runs the task's ablation study on the data in `args` with `options`, and returns its Markdown table."""

    def compute_metrics(self, args: argparse.Namespace) -> Mapping[str, Any]:
        """Returns the metrics of the model `args.run` on `args.path`."""
        return self.load_predictor(args).evaluate(args.path, **get_reader_options(args))

    def print_metric_tables(self, metrics: Mapping[str, Any]) -> None:
        """Prints `metrics` for a terminal."""
        write_table([metrics])

    def load_predictor(self, args: argparse.Namespace) -> PredictorType:
        """Returns the predictor of `args.run` on `args.device`."""
        return self.spec.load_predictor(args.run, args.device)

    def print_scores(self, predictor: PredictorType, extra_keys: Iterable[str] = ()) -> None:
        """On the chief worker, prints the scores of a newly trained `predictor` and `extra_keys` of its metadata."""
        if ClusterSpec.from_environment().is_chief:
            print_split_scores(predictor.card, extra_keys)

    def get_fit_options(self, args: argparse.Namespace, **flag_settings: Any) -> dict[str, Any]:
        """Returns the keywords of `fit` that all tasks share. `flag_settings` are settings with their own flag."""
        return {
            "train": args.train,
            "dev": args.dev,
            "test": args.test,
            "data": args.data,
            "out": args.out,
            "preset": args.preset,
            "config": args.config,
            "minutes": args.minutes,
            "resume": args.resume,
            "device": args.device,
            "precision": args.precision,
            **get_reader_options(args),
            **get_setting_overrides(args, self.spec.config_class, **flag_settings),
        }

    def get_export_options(self, args: argparse.Namespace) -> dict[str, Any]:
        """Returns the keywords of `export` that all tasks share."""
        return {"if_better": args.if_better, "allow_changes": args.allow_changes, **get_reader_options(args)}

    def get_data_sources(self, args: argparse.Namespace) -> DataSources:
        """Returns `--data`, `--train`, `--dev`, `--test` and the reader options."""
        return DataSources(
            dataset_name=args.data, train=args.train, dev=args.dev, test=args.test, **get_reader_options(args)
        )


class TextTaskCommands[Example, PredictorType: Predictor](TaskCommands[PredictorType]):
    """The handlers of a `TextTaskSpec`. `evaluate` validates its input before TensorFlow is imported."""

    spec: TextTaskSpec[Any, PredictorType]

    def compute_metrics(self, args: argparse.Namespace) -> Mapping[str, Any]:
        examples = self.spec.read_labelled(args.path, dict(args.column), args.encoding)
        self.spec.check_labelled(examples)
        return self.evaluate_examples(args, examples)

    @abc.abstractmethod
    def evaluate_examples(self, args: argparse.Namespace, examples: list[Example]) -> Mapping[str, Any]:
        """Returns the metrics of the model `args.run` on `examples`."""
