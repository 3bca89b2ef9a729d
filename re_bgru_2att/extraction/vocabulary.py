"""The content of a run's `documents.json`: what the document model needs besides its settings and weights."""

import dataclasses
from pathlib import Path
from typing import Self

from pentad.atomic_files import read_json, write_json
from re_bgru_2att.data.labelled_documents import ALIAS_LABEL, Triple

DEFAULT_MIN_PROBABILITY = 0.5
# A passage is not evidence for a relation that is less probable than this.
LOWEST_PROBABILITY = 0.05


@dataclasses.dataclass(frozen=True)
class DocumentVocabulary:
    """The attribute names are the stored keys.

    Attributes:
        characters: The tokens by id.
        relations: The relations that the relation model predicts, which exclude the alias label.
        directed_relations: Those whose head and tail are not interchangeable.
        word_relations: Those for which training had relation words.
        has_alias_label: Whether two names of one person are also reported as a triple.
        min_probability: The default threshold of `extract`.
    """

    characters: list[str]
    relations: list[str]
    directed_relations: list[str]
    word_relations: list[str]
    has_alias_label: bool
    min_probability: float = DEFAULT_MIN_PROBABILITY

    @property
    def labels(self) -> list[str]:
        """The columns of the evidence logits: no relation, the relations, and the alias label."""
        return ["", *self.relations, ALIAS_LABEL]

    def find_classes(self, triple: Triple, first_person: int) -> list[int]:
        """Returns the class ids that agree with `triple`, for a pair that starts with `first_person`."""
        if triple.relation not in self.relations:
            return []
        forward_class = 1 + self.relations.index(triple.relation)
        classes = [forward_class, forward_class + len(self.relations)]
        if triple.has_direction and triple.relation in self.directed_relations:
            return [classes[triple.head != first_person]]
        return classes

    def save(self, path: Path) -> None:
        """Writes the vocabulary to `path`."""
        write_json(path, dataclasses.asdict(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Reads the file at `path`."""
        return cls(**read_json(path))
