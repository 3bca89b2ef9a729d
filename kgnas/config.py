"""The settings of the knowledge graph task, and the validation of its other options."""

import math
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from kgnas.constants import MAX_ANSWER_COUNT
from kgnas.modeling.search_space import Architecture, is_bilinear
from pentad.config import STRICT_MODEL_CONFIG, NonNegativeFloat, PositiveInt, Rate
from pentad.errors import InputError, check_at_least_one

TASK_NAME = "kgnas"
# The value of the `architecture` setting that requests a search.
SEARCH_ARCHITECTURE = "search"

Dimension = Annotated[int, Field(ge=2, le=4096, multiple_of=2)]
WalkBias = Annotated[float, Field(ge=0.01, le=0.99)]
PositiveFloat = Annotated[float, Field(gt=0)]


class GraphConfig(BaseModel):
    """All settings. The defaults are the default preset for link prediction; docs/kgnas.md describes each one."""

    model_config = STRICT_MODEL_CONFIG

    seed: int = Field(1, ge=0, lt=2**31)
    refit: bool = False

    architecture: str | tuple[int, ...] = "complex"
    dimension: Dimension = 512
    tables: int = Field(1, ge=1, le=2)
    normalization: Literal["none", "batch", "length"] = "none"
    initial_scale: NonNegativeFloat = 0.001
    identity_start: bool = True

    path_length: int = Field(1, ge=1, le=16)
    paths_per_edge: int = Field(1, ge=1, le=16)
    redraw_paths: bool = True
    depth_bias: WalkBias = 0.5
    cross_bias: WalkBias = 0.5

    negatives: int = Field(256, ge=0)
    near_negatives: int = Field(3, ge=0, le=16)
    regularizer: Literal["auto", "penalty", "short_rows"] = "auto"
    penalty: NonNegativeFloat = 0.1
    penalty_kind: Literal["n3", "l2"] = "n3"
    dropout: Rate = 0
    weight_decay: NonNegativeFloat = 0
    gradient_norm: NonNegativeFloat = 0

    optimizer: Literal["adagrad", "rmsprop", "adam"] = "adagrad"
    epochs: PositiveInt = 20
    patience: PositiveInt = 100
    batch_size: PositiveInt = 512
    learning_rate: PositiveFloat = 0.3
    cell_learning_rate: PositiveFloat | None = 0.002
    learning_rate_decay: Rate = 0.9
    epoch_decay: float = Field(1, gt=0, le=1)
    measure: Literal["mrr", "hits1"] = "mrr"

    merge_pairs: bool = True
    own_graph_negatives: bool = True
    matching_rounds: int = Field(0, ge=0, le=50)

    strategy: Literal["warm", "cold", "random"] = "warm"
    incumbent: str | None = "complex"
    search_dimension: Dimension = 64
    search_negatives: int = Field(128, ge=0)
    search_batch_size: PositiveInt | None = None
    search_learning_rate: PositiveFloat | None = None
    search_dropout: Rate | None = None
    micro_cost: Literal["rank", "loss"] = "rank"
    supernet_epochs: PositiveFloat = 1
    supernet_warm_up: Rate = 0.5
    trial_epochs: PositiveFloat = 3
    trial_checks: PositiveInt = 1
    plain_trial: bool = True

    def resolve_regularizer(self, architecture: Architecture | None) -> "GraphConfig":
        """Returns these settings with `regularizer="auto"` resolved for `architecture`; None is the supernet.

        The N3 penalty suits a bilinear cell. Other cells and the supernet need the max-norm constraint `short_rows`.
        """
        if self.regularizer != "auto":
            return self
        regularizer = "penalty" if architecture and is_bilinear(architecture) else "short_rows"
        return self.model_copy(update={"regularizer": regularizer})

    def apply_search_settings(self) -> "GraphConfig":
        """Returns a copy in which each `search_NAME` setting that is not None replaces the setting `NAME`."""
        overrides = {name: value for name, value in self if name.startswith("search_") and value is not None}
        return self.model_copy(update={name.removeprefix("search_"): value for name, value in overrides.items()})


def check_answer_count(answer_count: int) -> None:
    """Raises `InputError` if `answer_count`, the value of `--top`, is out of range."""
    if not 1 <= answer_count <= MAX_ANSWER_COUNT:
        raise InputError(f"--top must be from 1 to {MAX_ANSWER_COUNT}, not {answer_count}.")


def resolve_max_rounds(rounds: int | None) -> float:
    """Validates `rounds`, the value of `--rounds`, and returns it; None becomes infinity."""
    check_at_least_one("--rounds", rounds)
    return rounds or math.inf
