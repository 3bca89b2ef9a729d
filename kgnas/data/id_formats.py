"""Readers for the OpenKE and RSN layouts, in which rows are ids and sibling files map the ids to names."""

import itertools
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from pentad.errors import InputError
from pentad.tables import Row
from pentad.tables.decoding import decode_lines, open_binary_stream, read_text

# None if there is no file of names; the ids are then used as names.
type NamesById = Mapping[str, str] | None

_OPENKE_PREFIX_PATTERN = re.compile(r"\s*\d+[ \t]*\r?\n(\s*\d+[ \t]+\d+[ \t]+\d+[ \t]*(\r?\n|$))+\s*")


def find_file(directory: Path, *stems: str) -> Path | None:
    """Returns the file in `directory` with one of `stems`, in any letter case and with any suffixes, or None.

    Raises:
        InputError: If several files match.
    """
    paths = sorted(path for path in directory.iterdir() if _get_stem(path) in stems and path.is_file())
    if len(paths) > 1:
        raise InputError(
            f"{directory} contains both {paths[0].name} and {paths[1].name}. Remove one, or pass the files explicitly."
        )
    return paths[0] if paths else None


def require_rsn_file(directory: Path, stem: str) -> Path:
    """Returns the file `stem` of the RSN data set in `directory`. Raises `InputError` if it is missing."""
    if path := find_file(directory, stem):
        return path
    raise InputError(f"{directory} has the RSN layout but no {stem}. Restore the complete directory.")


def is_openke_file(path: Path, encoding: str | None) -> bool:
    """Returns whether `path` has an OpenKE name, or starts with a row count followed by rows of three integers."""
    if _get_stem(path).endswith("2id"):
        return True
    with open_binary_stream(path, str(path), preload=False) as stream:
        if not stream.peek().lstrip(b"\xef\xbb\xbf")[:1].isdigit():
            return False
        first_lines = itertools.islice(decode_lines(stream, str(path), encoding), 10)
        return bool(_OPENKE_PREFIX_PATTERN.fullmatch("".join(first_lines)))


def is_rsn_pairs_file(path: Path) -> bool:
    """Returns whether `path` is named like an RSN file of aligned pairs."""
    return _get_stem(path) in ("sup_ent_ids", "ref_ent_ids")


def read_openke_triples(path: Path, encoding: str | None) -> Iterator[Row]:
    """Yields the triples of the OpenKE file `path`, whose columns are head, tail and relation."""
    entities = _read_names(find_file(path.parent, "entity2id"), encoding, id_column=1)
    relations = _read_names(find_file(path.parent, "relation2id"), encoding, id_column=1)
    return _read_id_rows(path, encoding, head=entities, tail=entities, relation=relations)


def read_rsn_triples(directory: Path, graph_number: int, encoding: str | None) -> Iterator[Row]:
    """Yields the triples of graph `graph_number`, 1 or 2, of the RSN data set in `directory`."""
    entities = _read_names(find_file(directory, f"ent_ids_{graph_number}"), encoding, id_column=0)
    relations = _read_names(find_file(directory, f"rel_ids_{graph_number}"), encoding, id_column=0)
    path = require_rsn_file(directory, f"triples_{graph_number}")
    return _read_id_rows(path, encoding, head=entities, relation=relations, tail=entities)


def read_rsn_pairs(path: Path, encoding: str | None) -> Iterator[Row]:
    """Yields the aligned pairs of the RSN file `path`."""
    first_entities = _read_names(find_file(path.parent, "ent_ids_1"), encoding, id_column=0)
    second_entities = _read_names(find_file(path.parent, "ent_ids_2"), encoding, id_column=0)
    return _read_id_rows(path, encoding, entity=first_entities, match=second_entities)


def _get_stem(path: Path) -> str:
    return path.name.partition(".")[0].lower()


def _read_lines(path: Path, encoding: str | None) -> list[tuple[int, str]]:
    """Returns the non-empty lines with their 1-based numbers. A leading row count is verified and dropped."""
    numbered_lines = enumerate(re.split(r"\r\n?|\n", read_text(path, encoding)), 1)
    lines = [(row_number, text) for row_number, line in numbered_lines if (text := line.strip())]
    if lines and lines[0][1].isdecimal():
        row_number, declared_count = lines.pop(0)
        if declared_count != str(len(lines)):
            raise InputError(
                f"{path}, row {row_number}: the file declares {declared_count} rows, but has {len(lines)}. "
                "Restore the complete file, or correct the count."
            )
    return lines


def _read_names(path: Path | None, encoding: str | None, id_column: int) -> NamesById:
    if path is None:
        return None
    names_by_id: dict[str, str] = {}
    seen_names, name_column = set(), 1 - id_column
    for row_number, line in _read_lines(path, encoding):
        cells = line.rsplit(maxsplit=1) if id_column else line.split(maxsplit=1)
        if len(cells) != 2 or cells[id_column] in names_by_id or cells[name_column] in seen_names:
            raise InputError(f"{path}, row {row_number}: expected a unique id and a unique name. Correct the row.")
        names_by_id[cells[id_column]] = cells[name_column]
        seen_names.add(cells[name_column])
    return names_by_id


def _read_id_rows(path: Path, encoding: str | None, **names_by_field: NamesById) -> Iterator[Row]:
    """Yields the rows of `path` with ids replaced by names. `names_by_field` is in column order."""
    source_name = str(path)
    for row_number, line in _read_lines(path, encoding):
        cells = line.split()
        if len(cells) != len(names_by_field):
            raise InputError(
                f"{path}, row {row_number}: expected {len(names_by_field)} ids ({', '.join(names_by_field)}). "
                "Correct the row."
            )
        try:
            fields = {
                field: cell if names_by_id is None else names_by_id[cell]
                for (field, names_by_id), cell in zip(names_by_field.items(), cells, strict=True)
            }
        except KeyError as error:
            raise InputError(
                f"{path}, row {row_number}: the name files in its directory have no entry for id {error}."
            ) from None
        yield Row(fields, fields, source_name, row_number)
