import pandas
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import re_bgru_2att
from pentad import InputError
from re_bgru_2att.extraction import documents
from re_bgru_2att.extraction.extractor import MAX_REPORTED_EVIDENCE
from tests.re_bgru_2att.extraction.helpers import BIOGRAPHY
from tests.support.paths import FIXTURES_DIRECTORY

SPOUSE_SENTENCE = "张伟的妻子是李娜。"
LEAD = "张伟是一位在县城里很有名的画家。"
TEXT_WITHOUT_NAMES = "今天下午三点提醒我开会"


def to_tuples(triples):
    return [(triple["head"], triple["tail"], triple["predicted"]) for triple in triples]


def test_extract_command_scores_three_pairs_for_three_names(trained_run, run_command):
    process = run_command("relation", "extract", trained_run, "--text", "张伟和妻子李娜带着儿子张明出门。")
    assert "Names found: 3. Pairs scored: 3." in process.stderr
    assert ("张伟", "李娜", "夫妻") in to_tuples(process.rows)


def test_extract_command_writes_only_header_for_text_without_names(trained_run, run_command, predictor, tmp_path):
    assert predictor.find_names([TEXT_WITHOUT_NAMES]) == [[]]
    output_path = tmp_path / "out.csv"
    run_command("relation", "extract", trained_run, "-", "--out", output_path, input=TEXT_WITHOUT_NAMES)
    assert output_path.read_text("utf-8-sig").startswith("head,tail,predicted,probability")
    assert len(pandas.read_csv(output_path)) == 0


def test_evidence_is_aggregated_across_files_with_sources_and_offsets(predictor, tmp_path):
    text_by_source = {"lives/张伟.txt": BIOGRAPHY, "news.txt": "正文\n😀李娜的丈夫是阿伟。"}
    (tmp_path / "lives").mkdir()
    (tmp_path / "lives/张伟.txt").write_bytes(BIOGRAPHY.replace("\n", "\r\n").encode("gbk"))
    (tmp_path / "news.txt").write_text(text_by_source["news.txt"], "utf-8")

    triples = predictor.extract(tmp_path, people={"张伟": ["阿伟"]}, min_probability=0)
    triples = [triple for triple in triples if "张伟" in (triple["head"], triple["tail"])]

    assert to_tuples(triples) == [("张伟", "李娜", "夫妻"), ("张德昌", "张伟", "父母")]
    assert [(triple["directed"], triple["inferred"], triple["sentences"]) for triple in triples] == [
        (False, False, 2),
        (True, True, 1),
    ]

    assert [(triple["word"], triple["tail_aliases"]) for triple in triples[1:]] == [("父亲", ["阿伟"])]

    def slice_source(evidence, prefix):
        return text_by_source[evidence["source"]][evidence[f"{prefix}start"] : evidence[f"{prefix}end"]]

    assert {
        (evidence["text"], *(slice_source(evidence, prefix) for prefix in ("head_", "tail_", "")))
        for evidence in triples[0]["evidence"]
    } == {
        (f"{LEAD}他的妻子是李娜。", "张伟", "李\n娜", f"{LEAD}他的妻子是李\n娜。"),
        ("😀李娜的丈夫是阿伟。", "阿伟", "李娜", "😀李娜的丈夫是阿伟。"),
    }


def test_negated_relation_is_not_extracted(predictor):
    assert to_tuples(predictor.extract(["周明远是林晓芸的丈夫。"])) == [("周明远", "林晓芸", "夫妻")]
    assert predictor.extract(["周明远不是林晓芸的丈夫。"]) == []


def test_spellings_give_the_same_triple_and_one_node(predictor):
    texts, people = ["马丽·陈和丈夫张德昌出门。", "馬麗•陳和丈夫張德昌出門。"], ["马丽·陈"]
    (simplified,), (traditional,) = (predictor.extract([text], people=people) for text in texts)
    assert (traditional["tail"], traditional["word"]) == ("張德昌", "丈夫")
    assert traditional["probability"] == simplified["probability"]
    (merged,) = predictor.extract(texts, people=people)
    assert (merged["head"], merged["tail"], merged["sentences"]) == ("马丽·陈", "张德昌", 2)


def test_result_for_a_document_does_not_depend_on_its_batch(predictor, sample_rows):
    texts = [BIOGRAPHY, "", *(row["text"] for row in sample_rows[::90])]
    for text, annotation in zip(texts, predictor.annotate_texts(texts), strict=True):
        expected = predictor.extract([text], min_probability=0)
        assert [{*triple} for triple in to_tuples(annotation.triples)] == [{*triple} for triple in to_tuples(expected)]
        assert [triple["probability"] for triple in annotation.triples] == pytest.approx(
            [triple["probability"] for triple in expected], abs=1e-4
        )


def test_only_listed_and_min_probability_filter_the_triples(predictor):
    texts = [SPOUSE_SENTENCE, "王强的妻子是陈芳。"]
    assert len(predictor.extract(texts, people=["张伟", "李娜", "王强"])) == 2
    assert to_tuples(predictor.extract(texts, people=["张伟", "李娜", "王强"], only_listed=True)) == [
        ("张伟", "李娜", "夫妻")
    ]
    assert predictor.extract(texts, min_probability=1) == []


def test_offsets_in_chunked_document_are_relative_to_document(predictor, tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "MAX_CHUNK_CHARACTERS", 20)
    text = f"天气很好。{SPOUSE_SENTENCE}" * 50
    (path := tmp_path / "long.txt").write_text(text, "utf-8")
    chunks = list(documents.stream_document_chunks(path, None, None))
    assert all(chunk.text.count(SPOUSE_SENTENCE) <= 1 for chunk in chunks)

    (triple,) = predictor.extract(path)

    assert (triple["sentences"], len(triple["evidence"])) == (50, MAX_REPORTED_EVIDENCE)
    assert {text[evidence["start"] : evidence["end"]] for evidence in triple["evidence"]} == {SPOUSE_SENTENCE}
    # The text is periodic, so offsets relative to a chunk could also select the sentence, but would not be distinct.
    assert len({evidence["start"] for evidence in triple["evidence"]}) == MAX_REPORTED_EVIDENCE


def test_id_column_of_dataframe_is_evidence_source(predictor):
    triples = predictor.extract(pandas.DataFrame({"正文": [SPOUSE_SENTENCE], "ID": ["007"]}))
    assert triples["evidence"][0][0]["source"] == "007"


def test_extract_accepts_arbitrary_text(predictor):
    fragments = st.sampled_from(
        ["张伟", "李娜", "的妻子是", "他", "她", "其父", "师从", "。", "\n", " ", "\0", "\ud83d", "😀"]
    )
    checked_triples = []

    @given(st.lists(st.lists(fragments, max_size=9).map("".join), max_size=3))
    @example([SPOUSE_SENTENCE, f"\0\ud83d。{SPOUSE_SENTENCE}"])
    def check_triples(texts):
        for triple in predictor.extract(texts, people=["张伟", "李娜"]):
            assert triple["head"] != triple["tail"]
            assert sum(evidence["weight"] for evidence in triple["evidence"]) == pytest.approx(1, abs=1e-4)
            checked_triples.append(triple)

    check_triples()
    assert checked_triples


def test_stored_run_with_tagger_extracts_triples():
    model = re_bgru_2att.load(FIXTURES_DIRECTORY / "relation-names-format-1")
    assert to_tuples(model.extract([SPOUSE_SENTENCE], people=["张伟", "李娜"])) == [("张伟", "李娜", "夫妻")]
    document = {"text": SPOUSE_SENTENCE, "people": ["张伟", "李娜"], "triples": []}
    assert model.evaluate([document])["documents"] == 1
    assert model.find_names(["邵文澜生于绍兴。"]) == [[("邵文澜", 0)]]


def test_stored_run_without_tagger_rejects_extract():
    model = re_bgru_2att.load(FIXTURES_DIRECTORY / "relation-format-1/run")
    with pytest.raises(InputError, match="no name tagger"):
        model.extract([SPOUSE_SENTENCE])
