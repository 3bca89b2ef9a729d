"""The `TaskSpec` of the knowledge graph task."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from kgnas.config import TASK_NAME, GraphConfig
from pentad.task import TaskSpec

if TYPE_CHECKING:
    from kgnas.inference.predictor import GraphPredictor


class GraphTaskSpec(TaskSpec["GraphPredictor"]):
    """Loads and exports link prediction and entity alignment models."""

    name = TASK_NAME
    config_class = GraphConfig
    promotion_metric = "mrr"
    required_metadata_keys = ("kind",)

    def import_predictor_class(self) -> type["GraphPredictor"]:
        from kgnas.inference.predictor import GraphPredictor

        return GraphPredictor

    def prefers_onednn(self, metadata: Mapping[str, Any]) -> bool:
        """Link prediction multiplies each query by the whole entity table; alignment looks up stored answers."""
        return metadata["kind"] == "links"


TASK_SPEC = GraphTaskSpec()
