"""The relation task's `TaskSpec`."""

import types
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pentad.data.dataset_splits import DatasetSplits
from pentad.data.loading import DataSources
from pentad.errors import InputError
from pentad.tables import Source
from pentad.task import TextTaskSpec
from re_bgru_2att.config import ACCURATE_RECIPE, FAST_RECIPE, TASK_NAME, RelationConfig
from re_bgru_2att.data.catalog import NER_DATASET_NAMES
from re_bgru_2att.data.examples import SAMPLE_PATH, Example, read_labelled_examples, stream_unlabelled_examples
from re_bgru_2att.data.labels import check_examples_labelled

if TYPE_CHECKING:
    from re_bgru_2att.inference.predictor import RelationPredictor


class RelationTaskSpec(TextTaskSpec[Example, "RelationPredictor"]):
    """How relation data is read, and how relation models are loaded and exported."""

    name = TASK_NAME
    config_class = RelationConfig
    promotion_metric = "micro_f1"
    required_metadata_keys = ("no_relation",)
    recipe_revisions = types.MappingProxyType({ACCURATE_RECIPE: 1, FAST_RECIPE: 1})
    sample_path = SAMPLE_PATH

    def import_predictor_class(self) -> type["RelationPredictor"]:
        from re_bgru_2att.inference.predictor import RelationPredictor

        return RelationPredictor

    def prefers_onednn(self, metadata: Mapping[str, Any]) -> bool:
        return super().prefers_onednn(metadata) or "encoder" in metadata.get("extraction", {})

    def read_labelled(self, source: Source, columns: Mapping[str, str] | None, encoding: str | None) -> list[Example]:
        return read_labelled_examples(source, columns, encoding)

    def stream_unlabelled(
        self, source: Source, columns: Mapping[str, str] | None, encoding: str | None
    ) -> Iterable[Example]:
        return stream_unlabelled_examples(source, columns, encoding)

    def check_labelled(self, examples: Sequence[Example]) -> None:
        check_examples_labelled(examples)

    def load_splits(
        self, sources: DataSources, unlabelled: Source | None = None, max_unlabelled_rows: int = 0
    ) -> DatasetSplits[Example]:
        """Like `TextTaskSpec.load_splits`, but rejects the task's NER data sets."""
        if (name := sources.dataset_name) in NER_DATASET_NAMES:
            raise InputError(f"{name} is an NER data set and has no relations. Pass it as --names {name}.")
        return super().load_splits(sources, unlabelled, max_unlabelled_rows)


TASK_SPEC = RelationTaskSpec()
