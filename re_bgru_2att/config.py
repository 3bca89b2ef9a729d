"""The relation task's settings and presets."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from pentad.atomic_files import PathLike
from pentad.config import NonNegativeFloat, PositiveInt, Rate, load_config
from pentad.distillation.config import RECOMMENDED_TEACHER, DistillationConfig, derive_encoder_config

TASK_NAME = "relation"
# Each is a preset, and a public data set that selects that preset.
ACCURATE_RECIPE, FAST_RECIPE = "people", "people-fast"


class RelationConfig(DistillationConfig):
    """The settings, which docs/relation.md describes. The field defaults are the `default` preset."""

    no_relation: str | None = None
    development_share: float = Field(0.1, gt=0, le=0.5)
    refit_rows: int = Field(10_000, ge=0)

    mask_names: bool = True
    name_features: bool = True
    maximum_length: int = Field(90, ge=8, le=1000)
    margin: int = Field(40, ge=0)

    minimum_count: PositiveInt = 2
    vectors: str | None = None
    vector_epochs: int = Field(20, ge=0)
    character_dim: int = Field(100, ge=2, le=1024)
    feature_dim: int = Field(5, ge=1, le=100)

    units: int = Field(96, ge=1, le=1024)
    attention: Literal["none", "word", "sentence", "both"] = "both"
    attention_form: Literal["direct", "projected"] = "direct"
    extra_pooling: bool = True
    ngrams: bool = True
    calibrate: bool = True

    character_dropout: Rate = 0.1
    name_dropout: Rate = 0.5
    embedding_dropout: Rate = 0.5
    state_dropout: Rate = 0.0
    output_dropout: Rate = 0.4
    label_smoothing: Rate = 0.1
    sentence_loss: float = Field(0.5, ge=0, le=1)
    l2: NonNegativeFloat = 0.0
    weight_decay: NonNegativeFloat = 0.05

    epochs: PositiveInt | None = None
    patience: PositiveInt = 10
    bags_per_batch: PositiveInt = 32
    sentences_per_bag: PositiveInt = 4
    learning_rate: float = Field(0.005, gt=0)
    learning_rate_decay: Rate = 0.9
    averaging: Rate = 0.1

    name_epochs: int | None = Field(None, ge=0)
    name_units: int = Field(64, ge=1, le=1024)
    name_lexicon: bool = True

    document_encoder: str | None = None
    document_encoder_layers: PositiveInt = 8
    document_dim: int = Field(64, ge=2, le=1024)
    document_units: int = Field(40, ge=1, le=1024)
    document_epochs: PositiveInt | None = None
    document_learning_rate: float = Field(0.01, gt=0)
    document_dropout: Rate = 0.05
    generated_documents: int = Field(1500, ge=0)
    passage_length: int = Field(512, ge=16, le=2048)


PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    ACCURATE_RECIPE: {
        "document_encoder": RECOMMENDED_TEACHER,
        "document_dim": 160,
        "document_units": 64,
        "document_epochs": 7,
        "document_learning_rate": 0.002,
        "document_dropout": 0.2,
        "generated_documents": 6000,
        "passage_length": 1024,
        "epochs": 10,
    },
    FAST_RECIPE: {
        "document_epochs": 6,
        "document_learning_rate": 0.005,
        "document_dropout": 0.2,
        "generated_documents": 4000,
        "name_epochs": 8,
        "epochs": 3,
        "vector_epochs": 5,
    },
    "paper": {
        "refit_rows": 0,
        "mask_names": False,
        "name_features": False,
        "maximum_length": 70,
        "margin": 70,
        "minimum_count": 1,
        "units": 200,
        "extra_pooling": False,
        "ngrams": False,
        "calibrate": False,
        "character_dropout": 0,
        "name_dropout": 0,
        "embedding_dropout": 0.5,
        "state_dropout": 0.5,
        "output_dropout": 0.5,
        "label_smoothing": 0,
        "sentence_loss": 0,
        "l2": 1e-4,
        "weight_decay": 0,
        "epochs": 50,
        "bags_per_batch": 30,
        "sentences_per_bag": 100,
        "learning_rate": 5e-4,
        "learning_rate_decay": 0,
        "averaging": 0,
    },
}

_ENCODER_DEFAULTS = {
    "character_dropout": 0,
    "embedding_dropout": 0.1,
    "output_dropout": 0.1,
    "bags_per_batch": 16,
}


def resolve_config(preset: str, config_path: PathLike | None, settings: Mapping[str, Any]) -> RelationConfig:
    """Returns the settings of `preset`, overridden by the TOML file `config_path` and then by `settings`."""
    return load_config(RelationConfig, PRESETS, preset, config_path, settings)


def make_encoder_config(config: RelationConfig) -> RelationConfig:
    """Returns the settings for fine-tuning a BERT encoder in a run with `config`."""
    return derive_encoder_config(config, _ENCODER_DEFAULTS, ["no_relation", "maximum_length", "margin"])
