"""Documents that are labelled with their people and relations, and their JSON form."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pentad.errors import InputError
from pentad.tables.schema import format_cell
from re_bgru_2att.data.name_matcher import NameMatcher

# The label of two names of one person.
ALIAS_LABEL = "同人"
# The built-in relations whose head is the senior person, and those in which the order has no meaning.
DIRECTED_LABELS = ("父母", "祖孙", "师生", "上下级", "亲戚")
SYMMETRIC_LABELS = ("夫妻", "情侣", "兄弟姐妹", "好友", "同学", "同门", "合作")


class Mention(NamedTuple):
    """The characters from `start` to the exclusive `end` name the person with the index `person`."""

    start: int
    end: int
    person: int


class Triple(NamedTuple):
    """A `relation` between the people with the indices `head` and `tail`.

    Attributes:
        word: The word of the text that expresses the relation, or "".
        has_direction: False if `head` and `tail` may be in either order, even for a directed relation.
    """

    head: int
    tail: int
    relation: str
    word: str = ""
    has_direction: bool = True


@dataclasses.dataclass(frozen=True)
class LabelledDocument:
    """A text and its labels.

    Attributes:
        text: The text.
        mentions: The non-overlapping names, in order.
        triples: The relations that the text states.
        optional: Relations that are implied or arguable, which count neither as correct nor as incorrect.
        optional_people: Strings that may or may not be names.
        has_all_names: Whether `mentions` is complete.
        unrelated_pairs: The pairs of people that are known to be unrelated, or None for all that have no triple.
    """

    text: str
    mentions: tuple[Mention, ...]
    triples: tuple[Triple, ...]
    optional: tuple[Triple, ...] = ()
    optional_people: tuple[str, ...] = ()
    has_all_names: bool = True
    unrelated_pairs: tuple[tuple[int, int], ...] | None = None

    @property
    def person_by_name(self) -> dict[str, int]:
        """The person of each name. A name that two people share belongs to the one who has it first."""
        return {self.text[start:end]: person for start, end, person in reversed(self.mentions)}

    def merge_aliases(self) -> "LabelledDocument":
        """Returns a copy in which the people that an `ALIAS_LABEL` triple joins are one person."""
        new_ids = {mention.person: mention.person for mention in self.mentions}
        for head, tail, relation, *_ in self.triples:
            if relation == ALIAS_LABEL:
                new_ids = {old: new_ids[head] if new == new_ids[tail] else new for old, new in new_ids.items()}

        def renumber_triples(triples: Sequence[Triple]) -> tuple[Triple, ...]:
            renumbered = (triple._replace(head=new_ids[triple.head], tail=new_ids[triple.tail]) for triple in triples)
            return tuple(triple for triple in renumbered if triple.head != triple.tail)

        pairs = self.unrelated_pairs
        return dataclasses.replace(
            self,
            mentions=tuple(mention._replace(person=new_ids[mention.person]) for mention in self.mentions),
            triples=renumber_triples(self.triples),
            optional=renumber_triples(self.optional),
            unrelated_pairs=pairs and tuple((new_ids[first], new_ids[second]) for first, second in pairs),
        )


def find_mentions(text: str, person_by_name: Mapping[str, int]) -> tuple[Mention, ...]:
    """Returns the leftmost-longest matches in `text` of the names in `person_by_name`."""
    matches = NameMatcher(person_by_name).find_matches(text)
    return tuple(Mention(start, end, person_by_name[name]) for start, end, name in matches)


def parse_document(text: str, record: Mapping[str, Any], location: str) -> LabelledDocument:
    """Returns the document that `record` labels in `text`. docs/extraction.md describes its keys.

    Raises:
        InputError: If a value is malformed, or a triple names someone who is not in `text`. It starts with `location`.
    """
    if not text.strip():
        raise InputError(f"{location}: the text is empty. Fill or remove that row.")
    people = _read_lists(record, "people", location)
    triples, optional = (_read_lists(record, key, location) for key in ("triples", "optional"))
    for triple in (*triples, *optional):
        if len(triple) not in (3, 4) or not all(triple[:3]):
            raise InputError(f"{location}: {triple} is not a triple. Write [head, tail, relation].")
    # A person's first name takes precedence over an equal alias of someone else.
    person_by_name = {name: index for index, names in enumerate(people) for name in names}
    person_by_name |= {names[0]: index for index, names in enumerate(people) if names}
    for name in (name for triple in (*triples, *optional) for name in triple[:2]):
        person_by_name.setdefault(name, len(people) + len(person_by_name))
    if format_cell(record.get("mentions")):
        mentions = _parse_mentions(record["mentions"], text, len(people), location)
    else:
        mentions = find_mentions(text, person_by_name)

    mentioned_people = {mention.person for mention in mentions}
    for name in (name for triple in triples for name in triple[:2]):
        if person_by_name[name] not in mentioned_people:
            raise InputError(f"{location}: {name} is in a triple, but not in the text. Spell it as the text does.")

    def index_triples(named_triples: list[list[str]]) -> tuple[Triple, ...]:
        indexed = (Triple(person_by_name[head], person_by_name[tail], *rest) for head, tail, *rest in named_triples)  # type: ignore[arg-type]
        return tuple(triple for triple in indexed if triple.head != triple.tail and {*triple[:2]} <= mentioned_people)

    optional_people = tuple(itertools.chain.from_iterable(_read_lists(record, "optional_people", location)))
    has_all_names = isinstance(record.get("people"), list)
    return LabelledDocument(
        text, mentions, index_triples(triples), index_triples(optional), optional_people, has_all_names
    )


def _read_lists(record: Mapping[str, Any], key: str, location: str) -> list[list[str]]:
    """Returns the items of `record[key]` as lists of strings. A bare string is a list of one."""
    items = record.get(key)
    if not format_cell(items):
        return []
    lists: list[Any] = (
        [[item] if isinstance(item, str) else item for item in items] if isinstance(items, list | tuple) else [None]
    )
    if not all(
        isinstance(item, list | tuple) and all(isinstance(value, str | int) for value in item) for item in lists
    ):
        raise InputError(f"{location}: {key} must be a list of lists of strings, not {format_cell(items)[:60]}.")
    return [[format_cell(value).strip() for value in item] for item in lists]


def _parse_mentions(items: Any, text: str, person_count: int, location: str) -> tuple[Mention, ...]:
    mentions, previous_end = [], 0
    for item in items if isinstance(items, list | tuple) else [items]:
        match item:
            case [int(start), int(end), int(person)] if (
                previous_end <= start < end <= len(text) and 0 <= person < person_count and text[start:end].strip()
            ):
                mentions.append(Mention(start, end, person))
                previous_end = end
            case _:
                raise InputError(
                    f"{location}: {item} is not a mention. Write [start, end, index in people], in text order."
                )
    return tuple(mentions)
