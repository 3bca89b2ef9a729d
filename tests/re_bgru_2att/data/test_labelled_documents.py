import json

import pytest

from pentad import InputError
from re_bgru_2att.data.examples import read_labelled_examples
from re_bgru_2att.data.labelled_documents import Triple, parse_document

TEXT = " 鲁迅即周树人，字豫才，妻许广平。"


def test_names_and_aliases_resolve_to_people():
    record = {"text": TEXT, "people": [["鲁迅", "周树人"], "许广平"], "triples": [["周树人", "许广平", "夫妻", "妻"]]}
    record["optional"] = [["鲁迅", "朱安", "夫妻"]]
    for mentions in (None, [[1, 3, 0], [4, 7, 0], [13, 16, 1]]):
        document = read_labelled_examples([record | {"mentions": mentions}])[0].document
        assert document.person_by_name == {"鲁迅": 0, "周树人": 0, "许广平": 1} and document.has_all_names
        assert (document.triples, document.optional) == ((Triple(0, 1, "夫妻", "妻"),), ())


def test_merge_aliases_is_transitive():
    triples = [["周树人", "豫才", "同人"], ["鲁迅", "豫才", "同人"], ["周树人", "许广平", "夫妻"]]
    document = parse_document(TEXT, {"triples": triples}, "row 1").merge_aliases()
    *people, spouse = (mention.person for mention in document.mentions)
    assert len(set(people)) == 1 and not document.has_all_names
    assert document.triples == (Triple(people[0], spouse, "夫妻"),)


@pytest.mark.parametrize(
    "fields",
    [
        {"text": " "},
        *({"triples": [triple]} for triple in ("鲁迅", 1, ["鲁迅", "许广平", None], ["鲁迅", "朱安", "夫妻"])),
        {"triples": [{"head": "鲁迅", "tail": "许广平", "relation": "夫妻"}]},
        {"triples": [["鲁迅", "许广平", ["夫妻", "师生"]]]},
        {"optional": [["鲁迅", "许广平"]]},
        {"people": "鲁迅"},
        *({"mentions": [mention]} for mention in ([1, 99, 0], [1, 3, 1], [3, 1, 0], [0, 1, 0], [1, 3], "鲁迅")),
        {"mentions": [[1, 3, 0], [2, 4, 0]]},
        {"mentions": "[[1, 3, 0]]"},
    ],
)
def test_malformed_document_raises_input_error_with_its_row(fields, tmp_path):
    record = {"text": TEXT, "people": ["鲁迅"], "triples": []}
    (path := tmp_path / "train.jsonl").write_text(f"{json.dumps(record)}\n{json.dumps(record | fields)}\n")
    with pytest.raises(InputError, match=r"train\.jsonl, (row|line) 2: "):
        read_labelled_examples(path)
