"""The settings and presets of the headline model, and the validation of generation options."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, Field

from pentad.atomic_files import PathLike
from pentad.config import STRICT_MODEL_CONFIG, NonNegativeFloat, PositiveInt, Rate, load_config
from pentad.errors import InputError, check_at_least_one

TASK_NAME = "headline"
MAX_HEADLINE_WORDS = 20
MAX_CANDIDATES = 10
# The word budget that tells the decoder that the headline's length is unconstrained.
UNLIMITED_WORD_BUDGET = MAX_HEADLINE_WORDS + 1


class HeadlineConfig(BaseModel):
    """The settings, with the values of the default preset. docs/headline.md describes each one."""

    model_config = STRICT_MODEL_CONFIG

    seed: int = Field(1, ge=0, lt=2**31)
    development_share: float = Field(0.05, gt=0, le=0.5)

    copying: bool = True
    tokens: Literal["words", "syllables"] = "words"
    sentences: Literal["lead", "textrank"] = "lead"
    maximum_length: int = Field(96, ge=8, le=400)
    minimum_count: PositiveInt = 3

    members: int = Field(2, ge=1, le=8)
    vector_dim: int = Field(96, ge=2, le=1024)
    units: int = Field(112, ge=2, le=1024)
    attention_units: int = Field(64, ge=1, le=1024)
    bidirectional: bool = True
    activation: Literal["relu", "tanh"] = "relu"
    beam: int = Field(4, ge=1, le=32)

    token_dropout: Rate = 0.1
    dropout: Rate = 0.25
    input_dropout: Rate = 0
    recurrent_dropout: Rate = 0
    weight_decay: NonNegativeFloat = 0.05

    optimizer: Literal["adam", "rmsprop"] = "adam"
    epochs: PositiveInt | None = None
    patience: PositiveInt = 50
    batch_size: PositiveInt = 32
    learning_rate: float = Field(0.004, gt=0)
    learning_rate_decay: Rate = 0.9
    averaging: Rate = 0.15

    @property
    def max_headline_tokens(self) -> int:
        """The maximum length of a headline in tokens, which include punctuation or are syllables."""
        return MAX_HEADLINE_WORDS * 3 if self.tokens == "syllables" else MAX_HEADLINE_WORDS + 2


PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {
        "development_share": 0.1,
        "copying": False,
        "tokens": "syllables",
        "sentences": "textrank",
        "maximum_length": 100,
        "minimum_count": 5,
        "members": 1,
        "vector_dim": 300,
        "units": 300,
        "bidirectional": False,
        "beam": 1,
        "token_dropout": 0,
        "dropout": 0,
        "input_dropout": 0.4,
        "recurrent_dropout": 0.4,
        "weight_decay": 0,
        "optimizer": "rmsprop",
        "epochs": 50,
        "patience": 3,
        "batch_size": 64,
        "learning_rate": 0.0001,
        "learning_rate_decay": 0,
        "averaging": 0,
    },
}


def resolve_config(preset: str, config_path: PathLike | None, overrides: Mapping[str, Any]) -> HeadlineConfig:
    """Returns the validated settings of `preset`, overridden by the TOML file `config_path` and by `overrides`."""
    config = load_config(HeadlineConfig, PRESETS, preset, config_path, overrides)
    if config.copying and config.tokens != "words":
        raise InputError("copying=true requires tokens=words. With tokens=syllables, also set copying=false.")
    if config.members > 1 and not config.copying:
        raise InputError(
            f"members={config.members} requires copying=true, because the ensemble only selects words to copy. "
            "With copying=false, set members=1."
        )
    return config


def check_generation_options(candidate_count: int, max_words: int | None) -> None:
    """Raises `InputError` if `candidate_count` or `max_words` is out of range."""
    if not 1 <= candidate_count <= MAX_CANDIDATES:
        raise InputError(f"--candidates must be from 1 to {MAX_CANDIDATES}, not {candidate_count}.")
    check_at_least_one("--max-words", max_words)


def check_sentence_count(sentence_count: int) -> None:
    """Raises `InputError` if `sentence_count` is below 1."""
    check_at_least_one("--sentences", sentence_count)
