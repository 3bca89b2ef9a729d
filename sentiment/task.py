"""The `TaskSpec` of the sentiment task. Importing this does not import TensorFlow."""

import types
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from pentad.tables import Source
from pentad.task import TextTaskSpec
from sentiment.config import GENERAL_RECIPE, TASK_NAME, SentimentConfig
from sentiment.data.aspects import ASPECTS_SPLIT, read_aspect_posts
from sentiment.data.examples import SAMPLE_PATH, Post, check_labelled, read_labelled, stream_posts

if TYPE_CHECKING:
    from sentiment.inference.predictor import SentimentPredictor


class SentimentTaskSpec(TextTaskSpec[Post, "SentimentPredictor"]):
    """Reads posts, and loads and exports sentiment models."""

    name = TASK_NAME
    config_class = SentimentConfig
    promotion_metric = "accuracy"
    recipe_revisions = types.MappingProxyType({GENERAL_RECIPE: 1})
    sample_path = SAMPLE_PATH

    def import_predictor_class(self) -> type["SentimentPredictor"]:
        from sentiment.inference.predictor import SentimentPredictor

        return SentimentPredictor

    def read_labelled(self, source: Source, columns: Mapping[str, str] | None, encoding: str | None) -> list[Post]:
        return read_labelled(source, columns, encoding)

    def read_split(
        self, split: str, source: Source, columns: Mapping[str, str] | None, encoding: str | None
    ) -> list[Post]:
        return (read_aspect_posts if split == ASPECTS_SPLIT else read_labelled)(source, columns, encoding)

    def stream_unlabelled(
        self, source: Source, columns: Mapping[str, str] | None, encoding: str | None
    ) -> Iterable[Post]:
        return stream_posts(source, columns, encoding)

    def check_labelled(self, examples: Sequence[Post]) -> None:
        check_labelled(examples)


TASK_SPEC = SentimentTaskSpec()
