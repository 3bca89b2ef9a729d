import json
import re

from re_bgru_2att.data import people_corpus
from re_bgru_2att.data.labelled_documents import ALIAS_LABEL, DIRECTED_LABELS, SYMMETRIC_LABELS, parse_document
from re_bgru_2att.data.people_corpus import expand_annotation, iter_annotations, prepare_people


def test_wiki_annotations_have_no_text_and_number_people_by_first_mention():
    keys = {"mentions", "triples", "optional", "optional_people"}
    allowed_strings = {*keys, *DIRECTED_LABELS, *SYMMETRIC_LABELS, ALIAS_LABEL}
    for annotation in iter_annotations("wiki_people.jsonl"):
        paragraph_id = annotation.pop("id")
        assert re.fullmatch(r"[A-Z_\d-]+", paragraph_id) and annotation.pop("split") in ("train", "dev", "unlabelled")
        assert set(re.findall(r'"(.*?)"', json.dumps(annotation, ensure_ascii=False))) <= allowed_strings, paragraph_id
        people = list(dict.fromkeys(person for *_, person in annotation.get("mentions", [])))
        assert people == list(range(len(people))), paragraph_id


def test_written_documents_keep_their_triples_through_expansion_and_parsing():
    for number, annotation in enumerate(iter_annotations("written_documents.jsonl"), 1):
        document = parse_document(annotation["text"], expand_annotation(annotation["text"], annotation), f"{number}")
        expected = [tuple(triple[:3]) for triple in annotation.get("triples", [])]
        assert [triple[:3] for triple in document.triples] == expected, f"row {number}"


def test_prepare_people_joins_annotations_with_upstream_paragraphs(tmp_path, monkeypatch):
    labels = {"mentions": [[0, 1, 0], [2, 4, 0], [5, 7, 1]], "triples": [[0, 1, "夫妻", 4, 5]]}
    annotations = {
        "wiki_people.jsonl": [{"id": "1", "split": "dev", **labels}, {"id": "1", "split": "unlabelled"}],
        "written_documents.jsonl": [{"text": "王即王强妻赵敏", **labels}],
    }
    monkeypatch.setattr(people_corpus, "iter_annotations", annotations.get)
    paragraph = {"id": "1", "context": "张即张伟妻李娜"}
    (tmp_path / "DRCD_dev.json").write_text(json.dumps({"data": [{"paragraphs": [paragraph]}]}))
    records = {split: json.loads(path.read_bytes()) for split, path in prepare_people(tmp_path).items()}
    assert records["dev"]["people"] == [["张伟", "张"], ["李娜"]]
    assert records["train"]["triples"] == [["王强", "赵敏", "夫妻", "妻"]]
    assert records["unlabelled"] == {"id": "1", "text": paragraph["context"]}
