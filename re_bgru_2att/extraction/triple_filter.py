"""The options of `extract` that select among its triples. They are validated without TensorFlow."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

from pentad.errors import InputError
from re_bgru_2att.extraction.alias_table import AliasTable


@dataclasses.dataclass(frozen=True)
class TripleFilter:
    """The values of `--people`, `--only-listed` and `--min-probability`."""

    alias_table: AliasTable | None = None
    only_listed: bool = False
    min_probability: float | None = None

    def __post_init__(self) -> None:
        if self.only_listed and self.alias_table is None:
            raise InputError("--only-listed requires a list of people. Add --people FILE.")
        if self.min_probability is not None and not 0 <= self.min_probability <= 1:
            raise InputError(f"--min-probability must be from 0 to 1, not {self.min_probability}.")

    def select_triples(
        self, triples: Iterable[dict[str, Any]], default_min_probability: float
    ) -> Iterator[dict[str, Any]]:
        """Yields the `triples` that pass. `default_min_probability` applies if `min_probability` is None."""
        threshold = default_min_probability if self.min_probability is None else self.min_probability
        listed_names = self.alias_table.canonical_names if self.only_listed and self.alias_table else None
        for triple in triples:
            is_selected = listed_names is None or listed_names.keys() >= {triple["head"], triple["tail"]}
            if is_selected and triple["probability"] >= threshold:
                yield triple
