"""The `TaskSpec` of the headline task. Importing this does not import TensorFlow."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from headline.config import TASK_NAME, HeadlineConfig
from headline.data.examples import SAMPLE_PATH, Article, check_labelled, read_labelled, stream_articles
from pentad.tables import Source
from pentad.task import TextTaskSpec

if TYPE_CHECKING:
    from headline.inference.predictor import HeadlinePredictor


class HeadlineTaskSpec(TextTaskSpec[Article, "HeadlinePredictor"]):
    """Reads articles, and loads and exports headline models."""

    name = TASK_NAME
    config_class = HeadlineConfig
    promotion_metric = "rouge1"
    sample_path = SAMPLE_PATH

    def import_predictor_class(self) -> type["HeadlinePredictor"]:
        from headline.inference.predictor import HeadlinePredictor

        return HeadlinePredictor

    def read_labelled(self, source: Source, columns: Mapping[str, str] | None, encoding: str | None) -> list[Article]:
        return read_labelled(source, columns, encoding)

    def stream_unlabelled(
        self, source: Source, columns: Mapping[str, str] | None, encoding: str | None
    ) -> Iterable[Article]:
        return stream_articles(source, columns, encoding)

    def check_labelled(self, examples: Sequence[Article]) -> None:
        check_labelled(examples)


TASK_SPEC = HeadlineTaskSpec()
