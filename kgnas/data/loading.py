"""Loads a `KnowledgeGraph` from a public data set, a directory, files, or rows in memory."""

import dataclasses
import os
from collections.abc import Container, Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from kgnas.config import TASK_NAME
from kgnas.data.id_formats import find_file, read_rsn_triples, require_rsn_file
from kgnas.data.knowledge_graph import KnowledgeGraph
from kgnas.data.splitting import add_missing_splits
from kgnas.data.triples import PAIR_FIELDS, TRIPLE_FIELDS, GraphReader, get_field_values
from pentad.console import format_truncated_list, log
from pentad.data.loading import DataSources, get_source_basename, resolve_sources
from pentad.data.resources import get_resource_path
from pentad.errors import InputError
from pentad.tables import Row, Source

SAMPLE_PATH = get_resource_path("kgnas", "sample.tsv")
# RSN's file of held-out pairs starts with the validation set, and the rest is the test set.
RSN_VALIDATION_FRACTION = 0.1
_STEMS_BY_SPLIT = {"train": ("train",), "dev": ("valid", "validation", "val", "dev"), "test": ("test",)}


def load_graph(
    sources: DataSources, second_graph: Source | None = None, seed_pairs: Source | None = None
) -> KnowledgeGraph:
    """Reads a graph for link prediction or two graphs for alignment, and adds any missing held-out splits.

    Args:
        sources: The data arguments. `train` may be a data set directory; the RSN layout selects alignment. In
            alignment `train` is otherwise the first graph, and `dev` and `test` are pairs.
        second_graph: The triples of the graph to align `sources.train` with.
        seed_pairs: The training pairs. They are required with `second_graph`.
    """
    if (second_graph is None) != (seed_pairs is None) or (second_graph is not None and sources.train is None):
        raise InputError("Alignment requires two graphs and their seed pairs: --train FIRST SECOND PAIRS.")
    reader = GraphReader(sources.columns, sources.encoding)
    split_sources, name, is_sample = resolve_sources(sources, TASK_NAME, SAMPLE_PATH, "triples")
    if second_graph is not None and seed_pairs is not None:
        triples_by_graph = reader.read_triples(split_sources["train"]), reader.read_triples(second_graph)
        split_sources["train"] = seed_pairs
        pairs_by_split = {split: list(reader.read_pairs(source)) for split, source in split_sources.items()}
        return _build_alignment_graph(name, split_sources, triples_by_graph, pairs_by_split)
    if isinstance(train := split_sources["train"], str | os.PathLike) and os.path.isdir(train):  # noqa: PTH112
        directory = Path(train)
        del split_sources["train"]
        name = directory.resolve().name
        if find_file(directory, "triples_1"):
            return _load_rsn_graph(name, directory, split_sources, reader)
        split_sources = _find_split_files(directory) | split_sources

    entity_ids: dict[str, int] = {}
    relation_ids: dict[str, int] = {}
    triples_by_split = {
        split: _encode_triples(reader.read_triples(split_sources[split]), entity_ids, relation_ids)
        for split in _STEMS_BY_SPLIT
        if split in split_sources
    }
    return KnowledgeGraph(
        name=name,
        examples=add_missing_splits(triples_by_split),
        source_names=_get_source_names(split_sources),
        is_sample=is_sample,
        entities=list(entity_ids),
        relations=list(relation_ids),
        first_graph_size=len(entity_ids),
    )


def _find_split_files(directory: Path) -> dict[str, Source]:
    # OpenKE's id files take precedence, because a train.txt next to them may have either column order.
    for suffix in ("2id", ""):
        paths = {
            split: find_file(directory, *(stem + suffix for stem in stems)) for split, stems in _STEMS_BY_SPLIT.items()
        }
        if paths["train"]:
            return {split: path for split, path in paths.items() if path}
    raise InputError(
        f"{directory} has no train.txt, train2id.txt (OpenKE) or triples_1 (RSN). "
        "Pass a directory with one of these, or a file of triples."
    )


def _encode_rows(rows: Iterable[Row], fields: tuple[str, ...], *vocabularies: dict[str, int]) -> np.ndarray:
    """Returns the `(rows, len(fields))` ids of `rows`. Each field has a vocabulary, to which new names are added."""
    ids = (
        vocabulary.setdefault(name, len(vocabulary))
        for row in rows
        for name, vocabulary in zip(get_field_values(row, fields), vocabularies, strict=True)
    )
    return np.fromiter(ids, np.int32).reshape(-1, len(fields))


def _encode_triples(rows: Iterable[Row], entity_ids: dict[str, int], relation_ids: dict[str, int]) -> np.ndarray:
    """Relation indices are doubled, which reserves the odd ids for the inverse relations."""
    return _encode_rows(rows, TRIPLE_FIELDS, entity_ids, relation_ids, entity_ids) * np.array([1, 2, 1], np.int32)


def _get_source_names(split_sources: Mapping[str, Source]) -> dict[str, str]:
    return {split: get_source_basename(split_sources.get(split, split_sources["train"])) for split in _STEMS_BY_SPLIT}


def _load_rsn_graph(
    name: str, directory: Path, held_out_sources: Mapping[str, Source], reader: GraphReader
) -> KnowledgeGraph:
    """`held_out_sources` are the user's `dev` and `test`, which replace those in `directory`."""
    split_sources: dict[str, Source] = {"train": require_rsn_file(directory, "sup_ent_ids"), **held_out_sources}
    pairs_by_split = {split: list(reader.read_pairs(source)) for split, source in split_sources.items()}
    if reference_path := find_file(directory, "ref_ent_ids"):
        reference_pairs = list(reader.read_pairs(reference_path))
        validation_count = int(len(reference_pairs) * RSN_VALIDATION_FRACTION)
        reference_splits = {"dev": reference_pairs[:validation_count], "test": reference_pairs[validation_count:]}
        reference_splits = {split: rows for split, rows in reference_splits.items() if rows}
        pairs_by_split = reference_splits | pairs_by_split
        split_sources = dict.fromkeys(reference_splits, reference_path) | split_sources
    triples_by_graph = [read_rsn_triples(directory, graph_number, reader.encoding) for graph_number in (1, 2)]
    return _build_alignment_graph(name, split_sources, triples_by_graph, pairs_by_split)


def _build_alignment_graph(
    name: str,
    split_sources: Mapping[str, Source],
    triples_by_graph: Iterable[Iterator[Row]],
    pairs_by_split: Mapping[str, list[Row]],
) -> KnowledgeGraph:
    """The two graphs get disjoint entity and relation ids, even for equal names."""
    entity_ids: list[dict[str, int]] = [{}, {}]
    relation_ids: list[dict[str, int]] = [{}, {}]
    first_triples, second_triples = map(_encode_triples, triples_by_graph, entity_ids, relation_ids, strict=True)
    oriented_pairs = {split: _orient_pairs(rows, *entity_ids) for split, rows in pairs_by_split.items()}
    _check_one_to_one(oriented_pairs["train"])
    pair_ids = {split: _encode_rows(rows, PAIR_FIELDS, *entity_ids) for split, rows in oriented_pairs.items()}
    first_graph_size = len(entity_ids[0])
    pair_offsets = np.array([0, first_graph_size], np.int32)
    triple_offsets = np.array([first_graph_size, 2 * len(relation_ids[0]), first_graph_size], np.int32)
    return KnowledgeGraph(
        name=name,
        examples=add_missing_splits({split: ids + pair_offsets for split, ids in pair_ids.items()}),
        source_names=_get_source_names(split_sources) | {"graphs": name},
        is_sample=False,
        entities=[*entity_ids[0], *entity_ids[1]],
        relations=[*relation_ids[0], *relation_ids[1]],
        first_graph_size=first_graph_size,
        alignment_triples=np.concatenate([first_triples, second_triples + triple_offsets]),
    )


def _orient_pairs(rows: list[Row], first_entities: Container[str], second_entities: Container[str]) -> list[Row]:
    """Returns `rows`, with the two columns swapped if that leaves fewer names that are not in their graph."""

    def find_unknown_names(pairs: list[Row]) -> list[tuple[Row, str]]:
        return [
            (row, name)
            for row in pairs
            for name, entities in zip(get_field_values(row, PAIR_FIELDS), graph_entities, strict=True)
            if name not in entities
        ]

    def swap_fields(row: Row) -> Row:
        swapped_names = get_field_values(row, PAIR_FIELDS[::-1])
        return dataclasses.replace(row, fields=dict(zip(PAIR_FIELDS, swapped_names, strict=True)))

    graph_entities = first_entities, second_entities
    rows = min(rows, list(map(swap_fields, rows)), key=lambda pairs: len(find_unknown_names(pairs)))
    if unknown_names := find_unknown_names(rows):
        source_name = rows[0].source_name
        name_list = format_truncated_list([f"{name!r} (row {row.number})" for row, name in unknown_names], 5)
        if len(unknown_names) >= len(rows):
            raise InputError(
                f"{source_name} has entities that are not in the graphs: {name_list}. Use the graphs' entity names."
            )
        log.warning(f"{source_name}: {len(unknown_names)} entities occur in no triple, and are kept: {name_list}.")
    return rows


def _check_one_to_one(rows: list[Row]) -> None:
    first_rows: dict[tuple[int, str], Row] = {}
    for row in rows:
        pair = get_field_values(row, PAIR_FIELDS)
        for column, name in enumerate(pair):
            first_row = first_rows.setdefault((column, name), row)
            if get_field_values(first_row, PAIR_FIELDS) != pair:
                raise InputError(
                    f"{row.location}: {name!r} is paired with a different entity in row {first_row.number}. "
                    "Remove one of the two rows."
                )
