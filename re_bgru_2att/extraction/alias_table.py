"""The known people of `--people`, and their aliases."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping

from pentad.atomic_files import PathLike
from pentad.errors import InputError
from pentad.tables import Source, TableSchema, read_table
from pentad.tables.schema import format_cell, normalize_column_name
from re_bgru_2att.data.examples import MAX_NAME_CHARACTERS
from re_bgru_2att.data.name_matcher import NameMatch, NameMatcher
from re_bgru_2att.data.text_folding import fold_text

# A file, a mapping from each name to its aliases, or names.
type PeopleSource = PathLike | Mapping[str, Iterable[str]] | Iterable[str]

_NAME_DELIMITER_PATTERN = re.compile(
    r'[\t,;|/:=()（），、；：\n"\[\]]|(?<=[\u3400-\u9fff]) | (?=[\u3400-\u9fff])|\u3000'
)
_ALIAS_COLUMN_PATTERN = re.compile(r"(alias|aliases|别名|别称|又名)\d*")
# Without a header, a line may have any number of names.
_PEOPLE_SCHEMA = TableSchema(
    aliases={"name": ["person", "姓名", "人名", "人物", "名字"]},
    required_fields=("name",),
    headerless_orders=[("name", *(f"alias{index}" for index in range(count))) for count in range(9, 0, -1)],
    free_text_field="name",
    file_is_one_text=True,
)


class AliasTable:
    """Maps names and aliases to canonical names, and finds them in text.

    Args:
        people: The known people. The first name of each entry is canonical.
        encoding: The encoding of a file, or None to detect it.

    Attributes:
        canonical_names: The canonical name of each name and alias.

    Raises:
        InputError: If a name is invalid or belongs to two people, or if a file has no names.
    """

    def __init__(self, people: PeopleSource, encoding: str | None = None) -> None:
        self.canonical_names: dict[str, str] = {}
        for location, (canonical_name, *aliases) in _read_entries(people, encoding):
            for name in (canonical_name, *aliases):
                if len(name) > MAX_NAME_CHARACTERS:
                    raise InputError(
                        f"{location}: a name has over {MAX_NAME_CHARACTERS} characters. List names, not text."
                    )
                if self.canonical_names.setdefault(name, canonical_name) != canonical_name:
                    raise InputError(
                        f"{location}: {name} is listed for both {self.canonical_names[name]} and {canonical_name}. "
                        "Remove it from one of them."
                    )
        if not self.canonical_names and isinstance(people, str | os.PathLike):
            raise InputError(f"{people} contains no names. Write one name on each line.")
        self._canonical_names_by_key = {fold_text(name): person for name, person in self.canonical_names.items()}
        self._matcher = NameMatcher(self._canonical_names_by_key)

    def find_mentions(self, sentences: Iterable[str]) -> list[NameMatch]:
        """Returns the start, the end and the canonical name of each mention, with offsets in the joined `sentences`."""
        mentions, offset = [], 0
        for sentence in sentences:
            mentions += [
                (
                    offset + start,
                    offset + end,
                    self.canonical_names.get(sentence[start:end]) or self._canonical_names_by_key[key],
                )
                for start, end, key in self._matcher.find_matches(fold_text(sentence))
            ]
            offset += len(sentence)
        return mentions


def _read_entries(people: PeopleSource, encoding: str | None) -> Iterator[tuple[str, list[str]]]:
    """Yields the row location and the names of each person."""
    source: Source = people
    if isinstance(people, Mapping):
        source = [
            {"name": name, "aliases": [aliases] if isinstance(aliases, str) else list(aliases)}
            for name, aliases in people.items()
        ]
    for line_number, row in enumerate(read_table(source, _PEOPLE_SCHEMA, encoding), 1):
        location = f"{row.source_name}, row {row.number or line_number}"
        alias_cells = (
            format_cell(cell)
            for column, cell in row.cells.items()
            if _ALIAS_COLUMN_PATTERN.fullmatch(normalize_column_name(str(column)))
        )
        joined_names = ",".join([row.fields.get("name", ""), *alias_cells])
        names = [name.strip() for name in _NAME_DELIMITER_PATTERN.split(joined_names) if name.strip()]
        if names and names[0][0].isdigit():
            raise InputError(
                f"{location}: {names[0]} is not a name. Put the names in the first column, or in a column named `name`."
            )
        if names and not _PEOPLE_SCHEMA.is_header(names[:1]):
            yield location, names
