import csv
import html.parser
import json
import os
import shutil
import subprocess

import networkx
import pytest

from re_bgru_2att.extraction.writers import write_triples

# Needs escaping as a spreadsheet formula, as HTML and as XML.
UNSAFE_TEXT = "=</script><img src=x onerror=alert(1)>\x01"


def make_triple(head, tail, relation, text="", head_aliases=()):
    flags = {"probability": 0.9, "directed": relation == "父母", "inferred": False, "sentences": 1}
    evidence = [{"text": text, "source": "a.txt", "start": 0, "end": len(text), "inferred": False}]
    words = {"word": "", "head_aliases": list(head_aliases), "tail_aliases": []}
    return {"head": head, "tail": tail, "predicted": relation, **flags, "evidence": evidence, **words}


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    """Two triples in four formats, with `UNSAFE_TEXT` as the first one's evidence."""
    directory = tmp_path_factory.mktemp("graph")
    triples = [make_triple("张伟", "李娜", "夫妻", UNSAFE_TEXT), make_triple("张德昌", "张伟", "父母")]
    write_triples(iter(triples), [directory / f"out.{suffix}" for suffix in ("graphml", "neo4j", "html", "jsonl")])
    return directory


def read_csv_rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_graphml_has_one_edge_per_triple(output_directory):
    graph = networkx.read_graphml(output_directory / "out.graphml")
    assert sorted(graph.edges(data="predicted")) == [("张伟", "李娜", "夫妻"), ("张德昌", "张伟", "父母")]


def test_graph_has_one_node_for_a_person_with_aliases(tmp_path):
    triple = make_triple("张伟", "李娜", "夫妻", head_aliases=["阿伟", "张老"])
    write_triples([triple, triple | {"tail": "阿伟", "predicted": "同人"}], [tmp_path / "out.graphml"])
    assert dict(networkx.read_graphml(tmp_path / "out.graphml").nodes(data="aliases")) == {
        "张伟": "阿伟、张老",
        "李娜": "",
    }


def test_neo4j_relations_reference_people_and_escape_formulas(output_directory):
    name_by_id = {row[":ID"]: row["name"] for row in read_csv_rows(output_directory / "out.neo4j/people.csv")}
    relations = read_csv_rows(output_directory / "out.neo4j/relations.csv")
    assert [
        (name_by_id[row[":START_ID"]], name_by_id[row[":END_ID"]], row[":TYPE"], row["directed:boolean"])
        for row in relations
    ] == [("张伟", "李娜", "夫妻", "false"), ("张德昌", "张伟", "父母", "true")]
    assert relations[0]["evidence"] == f"'{UNSAFE_TEXT}"


def test_html_embeds_all_triples_as_escaped_json(output_directory):
    parser, tags, text_nodes = html.parser.HTMLParser(), [], []
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), text_nodes.append
    parser.feed((output_directory / "out.html").read_text("utf-8"))
    assert (tags.count("script"), tags.count("img")) == (2, 0)
    expected = list(map(json.loads, (output_directory / "out.jsonl").read_text("utf-8").splitlines()))
    assert json.loads(next(text for text in text_nodes if text.startswith("[{"))) == expected


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_html_renders_graph_in_browser(output_directory, tmp_path):
    flags = [
        "--headless",
        "--dump-dom",
        f"--user-data-dir={tmp_path}",
        "--disable-sync",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
    ]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = ["chromium", *flags, (output_directory / "out.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120).stdout
    assert (dom.count('<g class="person"'), dom.count('<g class="edge"')) == (3, 2)
