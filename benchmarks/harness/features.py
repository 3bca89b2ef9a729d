"""The features that the sweep times, and how each interface invokes them."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Feature(NamedTuple):
    """A prediction feature.

    Attributes:
        input_name: The sweep option that provides its model and rows.
        package: Its task's package.
        command: Its `pentad` task, command and flags.
        fields: Its input fields.
        typical_row_count: The typical size of its input.
        signature: Its SavedModel signature, or None if it needs no model.
        method: Its Python method or, without a model, function.
        keywords: The keyword arguments of `method`.
        rows_per_request: The largest request that the server's limits allow.
    """

    input_name: str
    package: str
    command: tuple[str, ...]
    fields: tuple[str, ...]
    typical_row_count: int
    signature: str | None = "serving_default"
    method: str = "predict"
    keywords: Mapping[str, Any] = {}
    rows_per_request: int = 1000


_TEXT_FIELDS = ("text",)
FEATURES = {
    "relation": Feature("relation", "re_bgru_2att", ("relation", "predict"), ("head", "tail", "text"), 5000),
    "extract": Feature("relation", "re_bgru_2att", ("relation", "extract"), _TEXT_FIELDS, 500, "extract", "extract"),
    "sentiment": Feature("sentiment", "sentiment", ("sentiment", "predict"), _TEXT_FIELDS, 5000),
    "explain": Feature(
        "sentiment",
        "sentiment",
        ("sentiment", "predict", "--explain"),
        _TEXT_FIELDS,
        500,
        "explain",
        keywords={"explain": True},
        rows_per_request=20,
    ),
    "headline": Feature("headline", "headline", ("headline", "predict"), _TEXT_FIELDS, 200),
    "salient": Feature("headline", "headline", ("headline", "salient"), _TEXT_FIELDS, 500, None, "salient"),
    "links": Feature("links", "kgnas", ("kgnas", "predict"), ("head", "relation", "tail"), 2000),
    "alignment": Feature("alignment", "kgnas", ("kgnas", "predict"), ("entity",), 10_000),
    "newword": Feature("newword", "newword", ("newword", "discover"), _TEXT_FIELDS, 20_000, None, "discover"),
}
