"""The settings and presets of the sentiment model, and the validation of its command options."""

import math
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from pentad.artifacts.integrity import translate_read_errors
from pentad.artifacts.run_directory import RunDirectory
from pentad.atomic_files import PathLike
from pentad.config import NonNegativeFloat, PositiveInt, Rate, load_config
from pentad.distillation.config import DistillationConfig, derive_encoder_config
from pentad.errors import InputError

TASK_NAME = "sentiment"
# A preset, and a public data set that selects that preset.
GENERAL_RECIPE = "general"
MAX_SAMPLE_COUNT = 10_000
MAX_SELF_ATTENTION_LENGTH = 512  # The memory of self-attention is quadratic in the sequence length.


class SentimentConfig(DistillationConfig):
    """The settings, with the values of the default preset. docs/sentiment.md describes each.

    The field names are public, and are stored in `config.json`.
    """

    development_share: float = Field(0.1, gt=0, le=0.5)

    weibo: bool = True
    ignore_formatting: bool = True
    tokens: Literal["characters", "words"] = "characters"
    user_dictionary: str | None = None
    stop_words: bool = False
    maximum_length: PositiveInt | None = None

    minimum_count: PositiveInt = 3
    vector_method: Literal["counts", "cbow"] = "counts"
    vector_epochs: PositiveInt = 30
    vector_dim: int = Field(64, ge=2, le=1024)

    network: Literal["bilstm-attention", "attention-bilstm", "bilstm", "lstm", "textcnn"] = "bilstm-attention"
    units: int = Field(48, ge=1, le=1024)
    ngrams: bool = True
    subclass_column: str | None = None
    calibrate: bool = True
    ngram_share: Rate | None = None

    token_dropout: Rate = 0.03
    embedding_dropout: Rate = 0.3
    output_dropout: Rate = 0.3
    weight_decay: NonNegativeFloat = 0.05

    epochs: PositiveInt | None = None
    patience: PositiveInt = 15
    batch_size: PositiveInt = 32
    learning_rate: float = Field(0.006, gt=0)
    vector_learning_share: NonNegativeFloat = 0.25
    learning_rate_decay: Rate = 0.9
    averaging: Rate = 0.2

    replay_rows: int = Field(2000, ge=0)
    aspect_epochs: PositiveInt = 7
    sample_order: Literal["uncertain", "random"] = "uncertain"

    @property
    def file_paths(self) -> dict[str, str | None]:
        """The input files that the settings refer to, by setting name."""
        return {"user_dictionary": self.user_dictionary}


# The settings that determine the tokens and the shapes of the weights, besides `user_dictionary`.
MODEL_SETTINGS = (
    *("weibo", "ignore_formatting", "tokens", "stop_words", "maximum_length"),
    *("vector_dim", "network", "units", "ngrams"),
)

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    GENERAL_RECIPE: {
        "subclass_column": "subclass",
        "ngram_share": 0.35,
        "embedding_dropout": 0.2,
        "token_dropout": 0.05,
        "epochs": 5,
        "batch_size": 128,
        "learning_rate": 0.012,
        "vector_learning_share": 0.6,
        "sample_order": "random",
    },
    "paper": {
        "weibo": False,
        "ignore_formatting": False,
        "tokens": "words",
        "stop_words": True,
        "maximum_length": 48,
        "minimum_count": 2,
        "vector_method": "cbow",
        "vector_dim": 228,
        "network": "attention-bilstm",
        "units": 128,
        "ngrams": False,
        "calibrate": False,
        "token_dropout": 0,
        "embedding_dropout": 0,
        "output_dropout": 0.5,
        "weight_decay": 0,
        "epochs": 15,
        "batch_size": 500,
        "learning_rate": 0.001,
        "vector_learning_share": 1,
        "learning_rate_decay": 0,
        "averaging": 0,
    },
}


_ENCODER_DEFAULTS = {"token_dropout": 0, "embedding_dropout": 0, "output_dropout": 0.1, "batch_size": 16}


def build_encoder_config(config: SentimentConfig) -> SentimentConfig:
    """Returns the settings with which a run with `config` fine-tunes its BERT encoder."""
    return derive_encoder_config(config, _ENCODER_DEFAULTS, ["weibo", "ignore_formatting"])


def resolve_config(preset: str, config_path: PathLike | None, overrides: Mapping[str, Any]) -> SentimentConfig:
    """Returns the validated settings of `preset`, overridden by the TOML file `config_path` and by `overrides`."""
    config = load_config(SentimentConfig, PRESETS, preset, config_path, overrides)
    if config.network == "attention-bilstm" and (config.maximum_length or math.inf) > MAX_SELF_ATTENTION_LENGTH:
        raise InputError(f"network=attention-bilstm requires a maximum_length of at most {MAX_SELF_ATTENTION_LENGTH}.")
    # A user dictionary only affects word segmentation, so it implies tokens="words".
    return config.model_copy(update={"tokens": "words"}) if config.user_dictionary else config


def read_stored_config(run_directory: RunDirectory) -> SentimentConfig:
    """Returns the settings of the run in `run_directory`. One that stores no `ignore_formatting` did not use it."""
    settings = run_directory.read_config(TASK_NAME)["settings"]
    with translate_read_errors(run_directory.config_path):
        return SentimentConfig.model_validate({"ignore_formatting": False, **settings})


def check_sample_count(count: int) -> None:
    """Raises `InputError` unless `count` is from 1 to `MAX_SAMPLE_COUNT`."""
    if not 1 <= count <= MAX_SAMPLE_COUNT:
        raise InputError(f"--count must be from 1 to {MAX_SAMPLE_COUNT:,}, not {count}.")
