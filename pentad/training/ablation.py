"""Trains several variants of a model with several seeds, for the `compare` commands."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import pydantic

from pentad.artifacts.integrity import translate_read_errors
from pentad.artifacts.run_directory import RunDirectory, select_run_directory
from pentad.artifacts.run_locking import check_unchanged, check_writable
from pentad.atomic_files import PathLike, read_json
from pentad.console import log
from pentad.data.dataset_splits import DatasetSplits
from pentad.errors import check_at_least_one
from pentad.reporting.comparison_table import ComparisonResults, write_comparison
from pentad.runtime.time_budget import TimeBudget
from pentad.training.context import TrainingContext, initialize_distribution

if TYPE_CHECKING:
    from pentad.training.distribution import DistributionContext


@dataclasses.dataclass(frozen=True, kw_only=True)
class AblationOptions:
    """The options of a `compare` command.

    Attributes:
        output_directory: The parent directory of all runs, or None for a new one under `runs/`.
        seed_count: The number of runs per variant.
        config_path: A TOML file of settings for all variants, or None.
        settings: Settings that override that file.
        minutes: The time limit of each run, or None.
        resume: Whether to reuse finished runs and continue unfinished ones.
        device: The value of `--device`.
        precision: The value of `--precision`.
    """

    output_directory: PathLike | None = None
    seed_count: int = 3
    config_path: PathLike | None = None
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    minutes: float | None = None
    resume: bool = False
    device: str = "auto"
    precision: str = "auto"


class AblationStudy:
    """Trains variants of a task's model on one data set and one worker, each seed into its own run directory.

    Args:
        task: The task name.
        splits: The data set. Variants are compared on its test set, or on the validation set if it has none.
        options: The command's options.
        enable_onednn: Whether the models are dominated by large matrix multiplications.
    """

    def __init__(
        self, task: str, splits: DatasetSplits[Any], options: AblationOptions, enable_onednn: bool = False
    ) -> None:
        check_at_least_one("--seeds", options.seed_count)
        self._task, self._splits, self._options, self._enable_onednn = task, splits, options, enable_onednn
        self.directory = select_run_directory(options.output_directory, f"{task}-comparison", options.resume).path
        self.evaluation_split = "test" if "test" in splits.examples else "dev"
        if not options.resume:
            check_writable(RunDirectory(self.directory), task, resume=False)

    def initialize_devices(self) -> None:
        """Initializes TensorFlow. Call it after validating the settings and before importing the pipeline."""
        options = self._options
        self._distribution: DistributionContext = initialize_distribution(
            options.device, options.precision, self._enable_onednn
        )

    def vary_seed[Config: pydantic.BaseModel](self, config: Config) -> list[Config]:
        """Returns `seed_count` copies of `config` with consecutive seeds, starting at its own."""
        first_seed = config.model_dump()["seed"]
        seeds = range(first_seed, first_seed + self._options.seed_count)
        return [config.model_copy(update={"seed": seed}) for seed in seeds]

    def run_variant(
        self, name: str, config: Any, run_pipeline: Callable[..., object], **file_paths: str | None
    ) -> dict[str, Any]:
        """Trains one variant with one seed, unless its run is already finished.

        Args:
            name: The variant's name. The run directory is `NAME-SEED`.
            config: The variant's settings.
            run_pipeline: The task's pipeline, which takes the splits, `config` and a `TrainingContext`.
            **file_paths: The other input files that the pipeline hashes.

        Returns:
            The run's metrics on `evaluation_split`.
        """
        run_directory = RunDirectory(self.directory / f"{name}-{config.seed}")
        log.info(f"\n{run_directory.path}")
        if run_directory.metrics_path.exists():
            check_unchanged(run_directory, self._task, config.model_dump(), self._splits.describe_data(**file_paths))
        else:
            time_budget = TimeBudget(self._options.minutes)
            context = TrainingContext(self._task, run_directory, time_budget, self._options.resume, self._distribution)
            run_pipeline(self._splits, config, context)
        with translate_read_errors(run_directory.metrics_path, "Delete it, and continue with --resume."):
            return read_json(run_directory.metrics_path)[self.evaluation_split]

    def write_results(
        self,
        description: str,
        results: ComparisonResults,
        plotted_metric: str,
        appendix: str = "",
        extra_plots: Mapping[str, str] | None = None,
    ) -> str:
        """Calls `write_comparison`, with `description`, the split and the seed count as the caption."""
        caption = f"{description}, on the {self.evaluation_split} split; seeds: {self._options.seed_count}."
        is_sample = self._splits.is_sample
        return write_comparison(self.directory, caption, results, plotted_metric, is_sample, appendix, extra_plots)
