import itertools
import re

from re_bgru_2att.data import generation
from re_bgru_2att.data.generation import DocumentGenerator, read_resource_rows
from re_bgru_2att.data.labelled_documents import ALIAS_LABEL, DIRECTED_LABELS, SYMMETRIC_LABELS

LABELS = [*DIRECTED_LABELS, *SYMMETRIC_LABELS, ALIAS_LABEL]
# These characters are in no template, so a mention with a wrong offset contains another character.
NAMES = ["亓甯", "仉翀昶", "芈珩", "郗翯燊", "逄赟", "鑫淼·犇骉", "Qq Zz"]


def is_valid_document(document):
    mentions, triples = document.mentions, document.triples + document.optional
    people = {mention.person for mention in mentions}
    return (
        not re.search(r"[{}()|]", document.text)
        and all(start < end and set(document.text[start:end]) <= set("".join(NAMES)) for start, end, _ in mentions)
        and all(first.end <= second.start for first, second in itertools.pairwise(mentions))
        and all(head != tail and label in LABELS and word in document.text for head, tail, label, word, _ in triples)
        and all({triple.head, triple.tail} <= people for triple in document.triples)
    )


def test_every_template_generates_valid_documents(monkeypatch):
    rows, invalid_documents = {"roles.tsv": read_resource_rows("roles.tsv")}, []
    monkeypatch.setattr(generation, "read_resource_rows", rows.get)
    for seed, template in enumerate(read_resource_rows("templates.tsv")):
        rows["templates.tsv"] = [template]
        documents = DocumentGenerator(LABELS, NAMES).generate_documents(2, seed)
        invalid_documents += [(template["text"], doc) for doc in documents if not is_valid_document(doc)]
    assert invalid_documents == []


def test_generation_is_seeded_and_states_only_the_given_relations():
    generator = DocumentGenerator(["父母", "雇佣"], NAMES)
    documents = generator.generate_documents(100, 1)
    assert documents == generator.generate_documents(100, 1) != generator.generate_documents(100, 2)
    assert {triple.relation for document in documents for triple in document.triples} == {"父母"}


def test_no_built_in_relation_or_no_name_generates_nothing():
    for relations, names in ((["雇佣"], NAMES), (LABELS, ["张"])):
        assert DocumentGenerator(relations, names).generate_documents(3, 0) == []
