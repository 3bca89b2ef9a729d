"""Validated settings, merged from a preset, a TOML file and `--set` overrides."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import pydantic

from pentad.atomic_files import PathLike
from pentad.errors import InputError
from pentad.tables.decoding import read_text

Rate = Annotated[float, pydantic.Field(ge=0, lt=1)]
NonNegativeFloat = Annotated[float, pydantic.Field(ge=0)]
PositiveInt = Annotated[int, pydantic.Field(ge=1)]

STRICT_MODEL_CONFIG = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


def load_config[Config: pydantic.BaseModel](
    config_class: type[Config],
    presets: Mapping[str, Mapping[str, Any]],
    preset: str,
    config_path: PathLike | None,
    overrides: Mapping[str, Any],
) -> Config:
    """Returns a validated instance of `config_class`.

    Args:
        config_class: The task's settings model.
        presets: The settings of each preset, by name.
        preset: The name of the preset to start from.
        config_path: A TOML file whose settings override the preset, or None.
        overrides: Settings that override both.

    Raises:
        InputError: If the preset or a setting is unknown, or a value is invalid.
    """
    if preset not in presets:
        raise InputError(f"Unknown preset {preset!r}. Choose one of: {', '.join(presets)}.")
    settings = {**presets[preset], **(_read_toml(Path(config_path)) if config_path else {}), **overrides}
    check_setting_names(config_class, settings)
    try:
        return config_class.model_validate(settings)
    except pydantic.ValidationError as error:
        first_error = error.errors()[0]
        raise InputError(f"Setting {first_error['loc'][0]}={first_error['input']!r}: {first_error['msg']}.") from None


def check_setting_names(config_class: type[pydantic.BaseModel], settings: Mapping[str, Any]) -> None:
    """Raises `InputError`, with the closest valid names, if a key of `settings` is not a field of `config_class`."""
    for name in settings.keys() - config_class.model_fields.keys():
        suggestions = difflib.get_close_matches(name, config_class.model_fields) or config_class.model_fields
        raise InputError(f"Unknown setting {name!r}. Choose from: {', '.join(suggestions)}.")


def _read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. Write one `name = value` per line.") from None
