"""Writes triples as a table, as GraphML, as CSV files for Neo4j, or as an HTML page."""

import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pentad.atomic_files import atomic_path, write_text
from pentad.cli.handlers import is_json_output
from pentad.data.resources import get_resource_path
from pentad.tables import check_output_path, write_table
from re_bgru_2att.data.labelled_documents import ALIAS_LABEL

type Triple = Mapping[str, Any]

NEO4J_SUFFIX = ".neo4j"
HTML_TEMPLATE_PATH = get_resource_path("re_bgru_2att.extraction", "page.html")
# The fields of a flattened triple, each with its column header for `neo4j-admin database import`.
_NEO4J_COLUMN_BY_FIELD = {
    "head": ":START_ID",
    "tail": ":END_ID",
    "predicted": ":TYPE",
    "probability": "probability:float",
    "directed": "directed:boolean",
    "inferred": "inferred:boolean",
    "sentences": "sentences:int",
    "evidence": "evidence",
    "source": "source",
    "start": "start:long",
    "end": "end:long",
    "word": "word",
}
_ALIAS_FIELDS = ("head_aliases", "tail_aliases")
TRIPLE_FIELDS = (*_NEO4J_COLUMN_BY_FIELD, *_ALIAS_FIELDS)
ALIAS_SEPARATOR = "、"
_INVALID_XML_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def check_output_paths(output_paths: Sequence[Path], input_paths: Iterable[str | None]) -> None:
    """Raises `InputError` if one of `output_paths` is not a valid output, or would overwrite one of `input_paths`."""
    for input_path in input_paths:
        for output_path in output_paths:
            is_neo4j = output_path.suffix.lower() == NEO4J_SUFFIX
            for file_path in _get_neo4j_paths(output_path) if is_neo4j else [output_path]:
                check_output_path(file_path, input_path, list(_GRAPH_WRITER_BY_SUFFIX))


def write_triples(triples: Iterable[Triple], output_paths: Sequence[Path]) -> None:
    """Writes `triples` to each of `output_paths` in the format of its suffix, or to standard output if there is none.

    `triples` is iterated once. For several outputs, it is buffered in a temporary file.
    """
    if len(output_paths) < 2:
        _write_output(triples, output_paths[0] if output_paths else None)
        return
    with tempfile.TemporaryFile("w+") as buffer_file:
        buffer_file.writelines(json.dumps(triple) + "\n" for triple in triples)
        for output_path in output_paths:
            buffer_file.seek(0)
            _write_output(map(json.loads, buffer_file), output_path)


def _write_output(triples: Iterable[Triple], output_path: Path | None) -> None:
    if output_path and (write_graph := _GRAPH_WRITER_BY_SUFFIX.get(output_path.suffix.lower())):
        write_graph(filter(_is_edge, triples), output_path)
    else:
        rows = triples if is_json_output(output_path) else map(_flatten_triple, triples)
        write_table(rows, output_path, TRIPLE_FIELDS)


def _flatten_triple(triple: Triple) -> dict[str, Any]:
    """Replaces the `evidence` list with the text and the location of its highest-weighted sentence."""
    top_evidence = triple["evidence"][0]
    location = {field: top_evidence[field] for field in ("source", "start", "end")}
    aliases = {field: ALIAS_SEPARATOR.join(triple[field]) for field in _ALIAS_FIELDS}
    return {**triple, "evidence": top_evidence["text"], **location, **aliases}


def _is_edge(triple: Triple) -> bool:
    """A triple that joins two names of one person is not an edge, because a graph has one node for that person."""
    joins_aliases = triple["tail"] in triple["head_aliases"] or triple["head"] in triple["tail_aliases"]
    return not (joins_aliases and triple["predicted"] == ALIAS_LABEL)


def _write_graphml(triples: Iterable[Triple], output_path: Path) -> None:
    import networkx

    graph = networkx.MultiDiGraph()
    for edge_key, triple in enumerate(map(_flatten_triple, triples)):
        attributes = {
            field: _INVALID_XML_CHARACTERS.sub("", value) if isinstance(value, str) else value
            for field, value in triple.items()
        }
        nodes = attributes.pop("head"), attributes.pop("tail")
        for name, field in zip(nodes, _ALIAS_FIELDS, strict=True):
            graph.add_node(name, label=name, aliases=attributes.pop(field))
        # Graph tools interpret an attribute named `source` as the edge's source node.
        document = attributes.pop("source")
        graph.add_edge(*nodes, edge_key, label=attributes["predicted"], document=document, **attributes)
    with atomic_path(output_path) as temporary_path:
        networkx.write_graphml(graph, temporary_path, named_key_ids=True)


def _get_neo4j_paths(directory: Path) -> tuple[Path, Path]:
    return directory / "people.csv", directory / "relations.csv"


def _write_neo4j(triples: Iterable[Triple], output_directory: Path) -> None:
    node_by_name: dict[str, dict[str, Any]] = {}

    def iter_relation_rows() -> Iterator[dict[str, Any]]:
        for triple in map(_flatten_triple, triples):
            for field in ("head", "tail"):
                node = {":ID": len(node_by_name), "name": triple[field], ":LABEL": "Person"}
                node["aliases"] = triple[f"{field}_aliases"]
                triple[field] = node_by_name.setdefault(triple[field], node)[":ID"]
            triple |= {field: json.dumps(triple[field]) for field in ("directed", "inferred")}
            yield {column: triple.get(field) for field, column in _NEO4J_COLUMN_BY_FIELD.items()}

    people_path, relations_path = _get_neo4j_paths(output_directory)
    write_table(iter_relation_rows(), relations_path, list(_NEO4J_COLUMN_BY_FIELD.values()))
    write_table(node_by_name.values(), people_path, [":ID", "name", ":LABEL", "aliases"])


def _write_html(triples: Iterable[Triple], output_path: Path) -> None:
    import jinja2

    environment = jinja2.Environment(autoescape=True, loader=jinja2.PackageLoader("pentad", "web"))
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    template = environment.from_string(HTML_TEMPLATE_PATH.read_text("utf-8"))
    write_text(output_path, template.render(triples=list(triples)))


_GRAPH_WRITER_BY_SUFFIX: dict[str, Callable[[Iterable[Triple], Path], None]] = {
    ".graphml": _write_graphml,
    ".html": _write_html,
    NEO4J_SUFFIX: _write_neo4j,
}
