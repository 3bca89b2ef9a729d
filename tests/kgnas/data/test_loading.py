import gzip
import tarfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from kgnas.data.catalog import DATASETS
from kgnas.data.loading import load_graph
from kgnas.data.triples import LINK_QUERY_SCHEMA, TRIPLE_FIELDS, GraphReader, get_field_values
from pentad import InputError
from pentad.data.loading import DataSources

EDGE_CASE_TRIPLES = [
    ("NA", "r", "null"),
    ("007", "r_inverse", "7"),
    ('"open', "r", "a"),
    ('"a"', "r", 'shut"'),
    ('"Big Al" Roe', "r", "Paris, Texas"),
    ("张三", "妻子", "李梅"),
]
TRIPLES = [("a b", "likes", "c"), ("c", "knows", "007"), ("007", "likes", "a b")]


def format_rows(rows, delimiter="\t", newline="\n"):
    return "".join(delimiter.join(row) + newline for row in rows)


def read_triples(source):
    return [get_field_values(row, TRIPLE_FIELDS) for row in GraphReader().read_triples(source)]


def decode_splits(graph):
    return [set(graph.decode_split(split)) for split in graph.examples]


def write_file(path, text):
    path.write_text(text, "utf-8")
    return path


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16")])
def test_names_are_read_verbatim(tmp_path, newline, encoding):
    path = tmp_path / "triples"
    path.write_bytes(format_rows(EDGE_CASE_TRIPLES, newline=newline).encode(encoding))
    assert read_triples(path) == EDGE_CASE_TRIPLES
    graph = load_graph(DataSources(train=path, dev=EDGE_CASE_TRIPLES[:1], test=EDGE_CASE_TRIPLES[:1]))
    assert (len(graph.entities), len(graph.relations), len(graph.edges)) == (12, 3, 12)


@pytest.mark.parametrize(
    "text",
    [
        format_rows(TRIPLES, ","),
        "Graph, 2020\ns,p,o\n" + format_rows(TRIPLES, ","),
        "My graph\n\n" + format_rows(TRIPLES),
        format_rows([[f'"{cell}"' for cell in row] for row in TRIPLES]),
        "Object;Subject;Predicate\n" + format_rows([(tail, head, relation) for head, relation, tail in TRIPLES], ";"),
    ],
    ids=["csv", "title and header", "title", "quoted", "reordered columns"],
)
def test_triples_are_read_from_any_text_layout(tmp_path, text):
    assert read_triples(write_file(tmp_path / "triples", text)) == TRIPLES


def test_triples_are_read_from_workbook_dataframe_and_array(tmp_path):
    workbook = openpyxl.Workbook()
    for row in TRIPLES:
        workbook.active.append(row)
    workbook.save(tmp_path / "triples.xlsx")
    assert read_triples(tmp_path / "triples.xlsx") == TRIPLES
    assert read_triples(pd.DataFrame(TRIPLES, columns=TRIPLE_FIELDS)) == TRIPLES
    assert read_triples(pd.DataFrame(TRIPLES)) == TRIPLES
    assert read_triples(np.array(TRIPLES)) == TRIPLES


@pytest.mark.parametrize("index", [0, 1])
@pytest.mark.parametrize("triple", [("entity1", "r", "entity2"), ("h", "r", "t"), ("source", "r", "c")])
def test_triple_that_resembles_header_is_kept(tmp_path, index, triple):
    rows = [("a", "r", "b")]
    rows.insert(index, triple)
    assert read_triples(write_file(tmp_path / "triples", format_rows(rows))) == rows


@pytest.mark.parametrize("index", [0, 2])
@pytest.mark.parametrize("invalid_row", [("a", "b"), ("a", "", "b"), ("a", "b", "c", "d")])
def test_row_without_three_fields_is_reported_by_number(tmp_path, index, invalid_row):
    path = write_file(tmp_path / "triples", format_rows([*TRIPLES[:index], invalid_row, *TRIPLES[index:]]))
    with pytest.raises(InputError, match=f"row {index + 1}"):
        read_triples(path)


@pytest.mark.parametrize("text", ["a\tr\t\n\tr\tb\n", "a,r,\n,r,b\n", "a\tr\n\tr\tb\n"])
def test_queries_need_no_header(tmp_path, text):
    rows = GraphReader().read_rows(write_file(tmp_path / "queries", text), LINK_QUERY_SCHEMA)
    assert [get_field_values(row, TRIPLE_FIELDS) for row in rows] == [("a", "r", ""), ("", "r", "b")]


def test_directory_of_names_and_openke_layout_give_same_graph(tmp_path):
    sources, expected = DataSources(train=tmp_path), [set(TRIPLES[:2]), set(TRIPLES[2:])]
    write_file(tmp_path / "Train.tsv", format_rows(TRIPLES[:2]))
    write_file(tmp_path / "valid.txt", format_rows(TRIPLES[2:]))
    assert decode_splits(load_graph(sources)) == expected

    write_file(tmp_path / "entity2id.txt", "3\nc\t0\n007\t1\na b\t2\n")
    write_file(tmp_path / "relation2id.txt", "2\nknows\t0\nlikes\t1\n")
    write_file(tmp_path / "train2id.txt", "2\n2 0 1\n0 1 0\n")
    validation_path = write_file(tmp_path / "valid2id.txt", "1\r\n1 2 1\r\n")
    openke_graph = load_graph(sources)
    assert openke_graph.describe_data()["dev"]["name"] == "valid2id.txt"
    assert decode_splits(openke_graph) == expected
    assert read_triples(validation_path.rename(tmp_path / "renamed")) == TRIPLES[2:]

    for text, message in [("3\n2 0 1\n", "declares 3 rows"), ("1\n2 9 1\n", "row 2: .* id '9'")]:
        write_file(tmp_path / "train2id.txt", text)
        with pytest.raises(InputError, match=message):
            load_graph(sources)


def test_rsn_layout_keeps_graphs_disjoint_and_validates_on_first_tenth(tmp_path):
    for graph_number, first_id in ((1, 0), (2, 100)):
        chain = "".join(f"{first_id + index}\t{graph_number}\t{first_id + index + 1}\n" for index in range(11))
        (tmp_path / f"triples_{graph_number}.gz").write_bytes(gzip.compress(chain.encode()))
        entity_names = "".join(f"{first_id + index}\tname {index}\n" for index in range(12))
        write_file(tmp_path / f"ent_ids_{graph_number}", entity_names)
        write_file(tmp_path / f"rel_ids_{graph_number}", f"{graph_number}\tnext\n")
    pairs = [f"{index}\t{100 + index}\n" for index in range(12)]
    write_file(tmp_path / "sup_ent_ids", "".join(pairs[:2]))
    write_file(tmp_path / "ref_ent_ids", "".join(pairs[2:]))

    graph = load_graph(DataSources(train=tmp_path))
    assert (graph.first_graph_size, len(graph.entities), graph.relations) == (12, 24, ["next", "next"])
    assert [len(rows) for rows in graph.examples.values()] == [2, 1, 9]
    assert graph.decode_split("dev") == [("name 2", "name 2")]


def test_single_source_is_split_without_duplicates_or_unseen_names(triples):
    train, dev, test = decode_splits(load_graph(DataSources(train=triples + triples[::2])))
    assert train | dev | test == set(triples)
    assert len(train) + len(dev) + len(test) == len(set(triples))
    assert len(dev) == len(test) == round(len(triples) / 20)
    assert {name for triple in dev | test for name in triple} <= {name for triple in train for name in triple}


def load_seed_pairs(*pairs):
    return load_graph(DataSources(train=TRIPLES, dev=[("007", "007")]), EDGE_CASE_TRIPLES, pairs).decode_split("train")


def test_seed_pairs_may_have_either_column_order():
    expected = [("a b", "7"), ("c", "NA")]
    assert load_seed_pairs(("NA", "c"), ("7", "a b")) == expected
    assert load_seed_pairs(("c", "NA"), ("a b", "7")) == expected


def test_seed_pair_may_name_entity_without_triples():
    assert ("isolated", "7") in load_seed_pairs(("c", "NA"), ("isolated", "7"))


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([("x", "y")], r"not in the graphs: 'x' \(row 1\)"),
        ([("c", "NA"), ("c", "7")], "row 2: 'c' is paired with a different entity in row 1"),
    ],
)
def test_invalid_seed_pairs_are_rejected(pairs, message):
    with pytest.raises(InputError, match=message):
        load_seed_pairs(*pairs)


def test_public_dataset_archive_is_extracted(tmp_path):
    source_path = write_file(tmp_path / "source", format_rows(TRIPLES))
    with tarfile.open(tmp_path / "umls.tar.gz", "w:gz") as archive:
        for member_name in ("train.txt", "./valid.txt", "test.txt"):
            archive.add(source_path, member_name)
    paths = next(dataset for dataset in DATASETS if dataset.name == "umls").prepare_splits(tmp_path)
    expected = dict.fromkeys(("train", "dev", "test"), TRIPLES)
    assert {split: read_triples(path) for split, path in paths.items()} == expected
