"""The settings and presets of new word discovery."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import pydantic

from pentad.atomic_files import PathLike
from pentad.config import STRICT_MODEL_CONFIG, NonNegativeFloat, Rate, load_config

TASK_NAME = "newword"


class NewWordConfig(pydantic.BaseModel):
    """The settings that docs/newword.md lists. Field names are stored in `config.json`."""

    model_config = STRICT_MODEL_CONFIG

    method: Literal["ranker", "cascade"] = "ranker"
    seed: Annotated[int, pydantic.Field(ge=0)] = 1

    # Candidate generation. With `source="auto"`, candidates come from topic tags if the text has enough of them.
    source: Literal["text", "tags", "auto"] = "text"
    maximum_length: Annotated[int, pydantic.Field(ge=2, le=12)] = 6
    minimum_count: Annotated[int, pydantic.Field(ge=2)] = 3
    # Occurrences per character of the corpus. It bounds the number of n-grams, and therefore the memory usage.
    minimum_frequency: Rate = 2.5e-7
    distinct_edges: bool = True
    # With --since: the minimum ratio of a word's frequency in the period to its frequency before the period.
    minimum_growth: NonNegativeFloat = 5

    # The thresholds of the cascade.
    maximum_overlap: Annotated[float, pydantic.Field(ge=0, le=1)] = 0.9
    minimum_mutual_information: float = 5.8
    minimum_entropy: NonNegativeFloat = 0.7

    # The number of characters per shard. It does not affect results.
    shard_size: Annotated[int, pydantic.Field(ge=1, le=500_000)] = 2**17


PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {"method": "cascade", "source": "auto", "minimum_frequency": 2e-6},
}


def resolve_config(preset: str, config_path: PathLike | None, overrides: Mapping[str, Any]) -> NewWordConfig:
    """Returns the settings of `preset`, overridden by the TOML file `config_path` and then by `overrides`."""
    return load_config(NewWordConfig, PRESETS, preset, config_path, overrides)
