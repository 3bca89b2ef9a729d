import json

import pytest

import re_bgru_2att
from pentad import InputError
from pentad.data.loading import DataSources
from pentad.training.context import plan_training
from re_bgru_2att.config import RelationConfig
from re_bgru_2att.task import TASK_SPEC
from re_bgru_2att.training.document_distillation import TEACHER_DIRECTORY, label_unlabelled_documents
from re_bgru_2att.training.teachers import Teachers

NAMES = [surname + given_name for surname in "张李王陈周林" for given_name in ("文", "明", "小", "德")]
TEXT = "张文的父亲是李明。张文原名王德。"
EXPECTED = [("李明", "张文", "父母", "父亲"), ("张文", "王德", "同人", "")]


def make_document(index):
    person, other, alias = (
        NAMES[(index * step + offset) % len(NAMES)] for step, offset in ((1, 0), (1, 5 + index % 7), (1, 17))
    )
    statement, triples = [
        ("的父亲是", [[other, person, "父母", "父亲"]]),
        ("的妻子是", [[person, other, "夫妻", "妻子"]]),
        ("不认识", []),
    ][index // 5 % 3]
    text = f"{person}{statement}{other}。{person}原名{alias}。"
    return {"text": text, "people": [[person, alias], [other]], "triples": triples}


def write_records(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def to_tuples(triples):
    return [tuple(triple[key] for key in ("head", "tail", "predicted", "word")) for triple in triples]


@pytest.fixture(scope="module")
def run_path(tiny_bert_path, tmp_path_factory):
    """A run with a pretrained document encoder, trained on a file of documents and a file of pair rows."""
    directory = tmp_path_factory.mktemp("documents")
    rows = [{"head": name, "tail": "老王", "relation": "好友", "text": f"{name}和老王是朋友。"} for name in NAMES]
    paths = [
        write_records(directory / "documents.jsonl", map(make_document, range(160))),
        write_records(directory / "rows.jsonl", rows),
    ]
    settings = {"units": 4, "character_dim": 4, "vector_epochs": 0, "epochs": 1, "ngrams": False, "name_lexicon": False}
    settings |= {"document_dim": 32, "document_units": 12, "document_epochs": 5}
    re_bgru_2att.fit(
        paths, out=directory / "run", document_encoder=str(tiny_bert_path), generated_documents=0, **settings
    )
    return directory / "run"


@pytest.fixture(scope="module")
def predictor(run_path):
    return re_bgru_2att.load(run_path)


def test_run_learns_names_aliases_and_relations_from_both_files(predictor, run_path):
    assert to_tuples(predictor.extract([TEXT])) == EXPECTED
    assert predictor.find_names(["", TEXT])[1][:2] == [("张文", 0), ("李明", 6)]
    assert predictor.extract(["陈小和老王是朋友。"])[0]["predicted"] == "好友"
    assert predictor.card["data"]["name"] == "documents.jsonl, rows.jsonl"
    assert json.loads((run_path / "metrics.json").read_bytes())["extraction"]["dev"]["f1"] > 0.9
    assert "Extraction (dev)" in (run_path / "report.html").read_text("utf-8")


def test_evaluate_command_scores_extract_on_documents(run_path, run_command, tmp_path):
    documents = [make_document(0), make_document(5) | {"triples": []}]
    (metrics,) = run_command("relation", "evaluate", run_path, write_records(tmp_path / "test.jsonl", documents)).rows
    assert [metrics[key] for key in ("correct", "incorrect", "missed")] == [1, 1, 0]
    assert metrics["names"]["f1"] == 1


def test_evaluate_rejects_a_mixture_of_documents_and_rows(predictor):
    with pytest.raises(InputError, match="row 2 has no list of triples"):
        predictor.evaluate([make_document(0), {"head": "张文", "tail": "李明", "relation": "父母", "text": TEXT}])


def test_fast_recipe_trains_its_teacher_and_takes_its_labels(run_path, tmp_path):
    def train_teacher(splits, config, context):
        assert config.document_encoder
        context.run_directory.path.symlink_to(run_path)

    held_out = make_document(0)
    splits = TASK_SPEC.load_splits(DataSources(train=[make_document(1)], dev=[held_out]), [TEXT, held_out["text"]], 10)
    with plan_training("relation", tmp_path, None, False) as plan:
        context = plan.create_context("cpu", "float32")
        (document,) = label_unlabelled_documents(
            splits, RelationConfig(), context, Teachers(trains_run=True), train_teacher
        )
    assert (tmp_path / TEACHER_DIRECTORY).exists()
    assert document.person_by_name == {"张文": 0, "李明": 1, "王德": 0}
    assert document.triples == ((1, 0, "父母", "父亲", True),)
