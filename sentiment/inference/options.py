"""The options of `predict`. They are validated before TensorFlow is imported."""

import dataclasses

from pentad.errors import InputError


@dataclasses.dataclass(frozen=True, kw_only=True)
class PredictionOptions:
    """The keywords of `SentimentPredictor.predict` that determine the result fields."""

    explain: bool = False
    probabilities: bool = False
    aspects: bool = False
    min_probability: float = 0

    def __post_init__(self) -> None:
        if not 0 <= self.min_probability <= 1:
            raise InputError(f"--min-probability must be from 0 to 1, such as 0.7, not {self.min_probability:g}.")

    @property
    def optional_fields(self) -> list[str]:
        """The result fields that these options add."""
        is_enabled = {"probabilities": self.probabilities, "aspects": self.aspects, "spans": self.explain}
        return [field for field in is_enabled if is_enabled[field]]
