"""Distillation settings, and their validation without TensorFlow."""

import importlib.util
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from pentad.atomic_files import PathLike
from pentad.config import STRICT_MODEL_CONFIG, PositiveInt
from pentad.errors import InputError

HUB_PREFIX = "hf://"
RECOMMENDED_TEACHER = f"{HUB_PREFIX}google-bert/bert-base-chinese"
REQUIRED_PACKAGES = ("keras_hub", "huggingface_hub", "safetensors")
# The default epoch count makes fine-tuning process about this many tokens.
FINE_TUNING_TOKENS = 450_000
MAX_FINE_TUNING_EPOCHS = 6


class DistillationConfig(BaseModel):
    """The settings of every task that supports `--teacher`. docs/distillation.md describes each."""

    model_config = STRICT_MODEL_CONFIG

    seed: int = Field(1, ge=0, lt=2**31)
    unlabelled_rows: PositiveInt = 200_000

    encoder: bool = False
    teacher_epochs: PositiveInt | None = None
    teacher_learning_rate: float = Field(7e-4, gt=0)
    teacher_layers: PositiveInt = 8
    teacher_length: int = Field(160, ge=8)
    teacher_characters: PositiveInt | None = None


def derive_encoder_config[Config: DistillationConfig](
    config: Config, encoder_defaults: Mapping[str, Any], shared_settings: Iterable[str]
) -> Config:
    """Returns the settings with which the BERT encoder is fine-tuned.

    Args:
        config: The run's settings. With `config.encoder`, every setting that the user set applies to the encoder.
        encoder_defaults: The task's defaults for an encoder.
        shared_settings: The student's settings that also apply to its teacher.
    """
    inherited = config.model_fields_set if config.encoder else {*DistillationConfig.model_fields, *shared_settings}
    schedule = {"epochs": config.teacher_epochs, "learning_rate": config.teacher_learning_rate, "weight_decay": 0.01}
    settings = {**encoder_defaults, **schedule, **config.model_dump(include=inherited), "encoder": True}
    return config.model_validate(settings)


def compute_fine_tuning_epochs(tokens_per_epoch: int) -> int:
    """Returns the default number of fine-tuning epochs for a training set of `tokens_per_epoch` tokens."""
    return min(max(round(FINE_TUNING_TOKENS / max(tokens_per_epoch, 1)), 1), MAX_FINE_TUNING_EPOCHS)


def check_teacher(teacher: PathLike | None, config: DistillationConfig, preset: str) -> None:
    """Raises `InputError` if `teacher` is invalid, conflicts with `config` or `preset`, or needs a missing package."""
    if teacher is None:
        if config.encoder:
            raise InputError(
                f"--encoder requires a pretrained model. Add --teacher {RECOMMENDED_TEACHER}, or a directory."
            )
        return
    if config.encoder and preset != "default":
        raise InputError(f"--preset {preset} defines its own network, so it conflicts with --encoder. Remove one.")
    check_pretrained_source(teacher, "--teacher")


def check_pretrained_source(source: PathLike, option_name: str) -> None:
    """Raises `InputError`, naming `option_name`, if `source` cannot be a BERT or a package to load it is missing."""
    if missing_packages := [name for name in REQUIRED_PACKAGES if importlib.util.find_spec(name) is None]:
        raise InputError(
            f"{option_name} requires {missing_packages[0]}. Install it with `pip install -e '.[teacher]'`."
        )
    if not (str(source).startswith(HUB_PREFIX) or Path(source).is_dir()):
        raise InputError(f"{option_name} {source} is neither a directory nor a name such as {RECOMMENDED_TEACHER}.")


def check_ablation_configs(configs: Iterable[DistillationConfig]) -> None:
    """Raises `InputError` if any of the `configs` of a `compare` command sets `encoder`."""
    if any(config.encoder for config in configs):
        raise InputError("compare has no --teacher, so it cannot train an encoder. Remove the encoder setting.")
