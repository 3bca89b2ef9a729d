"""The description of a neural network task. Importing this does not import TensorFlow."""

import abc
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pydantic

from pentad.artifacts.integrity import make_corrupt_file_error
from pentad.artifacts.loading import find_saved_model, is_stored_model
from pentad.artifacts.metadata import METADATA_FILE
from pentad.artifacts.publishing import PromotionCriteria, publish_model
from pentad.atomic_files import PathLike
from pentad.data.dataset_splits import DatasetSplits, HasRow
from pentad.data.loading import DataSources, get_source_basename, list_sources, read_unlabelled, resolve_sources
from pentad.errors import InputError
from pentad.runtime.devices import is_gpu_device
from pentad.runtime.startup import initialize_tensorflow
from pentad.tables import Source
from pentad.training.recipe_cache import get_recipe_run

if TYPE_CHECKING:
    from pentad.inference.predictor import Predictor


class TaskSpec[PredictorType: Predictor](abc.ABC):
    """How a task's models are loaded and exported. Each task's `task` module has one instance, `TASK_SPEC`.

    Attributes:
        name: The task's command name, which is also stored in its runs.
        config_class: The task's settings model.
        promotion_metric: The metric that `export --if-better` compares.
        required_metadata_keys: The keys that the predictor reads from the metadata, besides `labels`.
        recipe_revisions: The revision of each recipe whose name may replace a run directory. Increase it when the
            recipe changes, so that the cached run is replaced.
    """

    name: str
    config_class: type[pydantic.BaseModel]
    promotion_metric: str
    required_metadata_keys: Sequence[str] = ()
    recipe_revisions: Mapping[str, int] = types.MappingProxyType({})

    @abc.abstractmethod
    def import_predictor_class(self) -> type[PredictorType]:
        """Imports and returns the task's predictor class. It is called after TensorFlow is initialized."""

    def prefers_onednn(self, metadata: Mapping[str, Any]) -> bool:
        """Returns whether large matrix multiplications dominate inference for the model with `metadata`."""
        return "encoder" in metadata

    def resolve_run(self, run: PathLike) -> Path:
        """Returns `run` or, if it names a recipe and no stored model, the recipe's cached run, trained if necessary."""
        if str(run) in self.recipe_revisions and not is_stored_model(Path(run)):
            return get_recipe_run(self.name, str(run), self.recipe_revisions[str(run)])
        return Path(run)

    def load_predictor(self, run: PathLike, device: str = "auto") -> PredictorType:
        """Returns the predictor of the run directory, export or recipe `run`. `device` is the value of `--device`."""
        path, metadata = find_saved_model(self.resolve_run(run), self.name)
        if not (isinstance(metadata.get("labels"), list) and metadata.keys() >= {*self.required_metadata_keys}):
            raise make_corrupt_file_error(path / METADATA_FILE)
        device = initialize_tensorflow(device, enable_onednn=self.prefers_onednn(metadata))
        if metadata.get("cudnn") and not is_gpu_device(device):
            raise InputError(f"{path} was exported with --cudnn and runs only on a GPU. Export it without --cudnn.")
        from pentad.artifacts.saved_model import load_saved_model

        module = load_saved_model(path, device)
        return self.import_predictor_class()(module, metadata, device)

    def export_model(
        self,
        run: PathLike,
        model_directory: PathLike,
        *,
        if_better: Source | None = None,
        allow_changes: bool = False,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
        write_version: Callable[[Path], object] | None = None,
    ) -> Path:
        """Publishes `run` as the next numbered version in `model_directory`, and returns that version's path.

        Args:
            run: A run directory, an export or a recipe.
            model_directory: The directory of numbered versions.
            if_better: Test rows on which `promotion_metric` must exceed that of the live version, or None.
            allow_changes: With `if_better`, whether the labels and signatures may differ from the live version's.
            columns: Column overrides for `if_better`.
            encoding: The encoding of `if_better`, or None to detect it.
            write_version: Writes the version to the given path. By default the run's SavedModel is copied.
        """
        criteria = None
        if if_better is not None:
            criteria = PromotionCriteria(
                self.load_predictor, self.promotion_metric, if_better, allow_changes, columns, encoding
            )
        return publish_model(self.resolve_run(run), self.name, model_directory, criteria, write_version)


class TextTaskSpec[Example: HasRow, PredictorType: Predictor](TaskSpec[PredictorType]):
    """A task whose training data is a table with one labelled text per row.

    Attributes:
        sample_path: The built-in sample.
    """

    sample_path: Path

    @abc.abstractmethod
    def read_labelled(self, source: Source, columns: Mapping[str, str] | None, encoding: str | None) -> list[Example]:
        """Returns all examples of the labelled table `source`. Individual labels may be empty."""

    @abc.abstractmethod
    def stream_unlabelled(
        self, source: Source, columns: Mapping[str, str] | None, encoding: str | None
    ) -> Iterable[Example]:
        """Yields the examples of `source`, which needs no label column."""

    @abc.abstractmethod
    def check_labelled(self, examples: Sequence[Example]) -> None:
        """Raises `InputError` if any of `examples` has no label."""

    def read_split(
        self, split: str, source: Source, columns: Mapping[str, str] | None, encoding: str | None
    ) -> list[Example]:
        """Returns the examples of `source` for `split`. A task with a split in another format overrides this."""
        return self.read_labelled(source, columns, encoding)

    def load_splits(
        self, sources: DataSources, unlabelled: Source | None = None, max_unlabelled_rows: int = 0
    ) -> DatasetSplits[Example]:
        """Reads the splits in `sources`, and a sample of at most `max_unlabelled_rows` rows of `unlabelled`."""
        columns, encoding = sources.columns, sources.encoding
        split_sources, name, is_sample = resolve_sources(sources, self.name, self.sample_path, "sentences")
        split_sources |= sources.extra_splits
        # A public data set may have its own unlabelled split, which the caller's replaces.
        default_unlabelled = split_sources.pop("unlabelled", None)
        unlabelled = default_unlabelled if unlabelled is None and max_unlabelled_rows else unlabelled
        examples = {
            split: [row for part in list_sources(source) for row in self.read_split(split, part, columns, encoding)]
            for split, source in split_sources.items()
        }
        self.check_labelled(examples.get("test", []))  # Fails before training instead of after it.
        if unlabelled is not None:
            split_sources["unlabelled"] = unlabelled
            examples["unlabelled"] = read_unlabelled(
                self.stream_unlabelled, unlabelled, max_unlabelled_rows, columns, encoding
            )
        source_names = {split: get_source_basename(source) for split, source in split_sources.items()}
        return DatasetSplits(name, examples, source_names, is_sample)
