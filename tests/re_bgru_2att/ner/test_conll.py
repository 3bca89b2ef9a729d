import gzip
import zipfile

import pytest

from pentad import InputError
from re_bgru_2att.data.catalog import prepare_names_news
from re_bgru_2att.data.examples import stream_examples
from re_bgru_2att.ner.conll import TaggedSentence, is_tagged_file, read_tagged_sentences, tag_relation_examples

BIO_TEXT = "张 B-PER\n伟 I-PER\n李 B-PER\n在 O\n京 B-LOC\n, O\n\n王 B-PER\n小 I-PER\n明 I-PER\n"
BMES_TEXT = "张 B-NAME\n伟 E-NAME\n李 S-NAME\n在 O\n京 S-ORG\n, O\n\n王 B-NAME\n小 M-NAME\n明 E-NAME"
CSV_TEXT = "字,标签\n" + BIO_TEXT.replace(", ", '"," ').replace(" ", ",").replace("\n\n", "\n,\n")
EXPECTED_SENTENCES = [TaggedSentence("张伟李在京,", ((0, 2), (2, 3))), TaggedSentence("王小明", ((0, 3),))]
FILE_CONTENTS = {
    "bio": BIO_TEXT.encode(),
    "bmes": BMES_TEXT.encode(),
    "words_with_pos_column": "张伟 NR B-PER\n李 NR B-PER\n在京 P O\n, PU O\n\n王小明 NR U-PER".encode(),
    "lower_case_tsv_utf16": BIO_TEXT.replace(" ", "\t").replace("\n", "\r\n").lower().encode("utf-16"),
    "csv_with_header": CSV_TEXT.encode("gb18030"),
    "double_spaced_gzip": gzip.compress(BIO_TEXT.replace("\n", "\n\n").encode()),
}


@pytest.mark.parametrize("file_format", FILE_CONTENTS)
def test_read_tagged_sentences_accepts_common_formats(file_format, tmp_path):
    (path := tmp_path / "names").write_bytes(FILE_CONTENTS[file_format])
    assert read_tagged_sentences(path) == EXPECTED_SENTENCES
    assert is_tagged_file(path, None)


def test_is_tagged_file_rejects_relation_table(tmp_path):
    (path := tmp_path / "rows.tsv").write_text("张三\t李梅\t夫妻\t张三的妻子是李梅。\n", "utf-8")
    assert not is_tagged_file(path, None)


def test_terminators_end_sentences_without_blank_lines(tmp_path):
    (path := tmp_path / "names").write_text("张 S-PER\n。 O\n" * 2, "utf-8")
    assert read_tagged_sentences(path) == [TaggedSentence("张。", ((0, 1),))] * 2


def test_malformed_line_error_includes_row_number(tmp_path):
    (path := tmp_path / "names").write_text(BIO_TEXT + "来\n", "utf-8")
    with pytest.raises(InputError, match="row 11: '来' is not a token and its BIO or BMES tag"):
        read_tagged_sentences(path)


def test_names_news_archive_is_readable(tmp_path):
    with zipfile.ZipFile(tmp_path / "example.train.zip", "w") as archive:
        archive.writestr("example.train", BIO_TEXT)
    assert read_tagged_sentences(prepare_names_news(tmp_path)["train"]) == EXPECTED_SENTENCES


def test_long_names_are_tagged_in_all_texts_and_short_names_only_in_their_example():
    rows = [
        {"head": "王明", "tail": "王明华", "text": "王明华的父亲是王明。"},
        {"head": "高峰", "tail": "李梅", "text": "高峰、李梅和王明华到了。"},
        {"head": "甲乙", "tail": "丙丁", "text": "高峰时"},
    ]
    sentences = tag_relation_examples(list(stream_examples(rows)))
    assert [sentence.spans for sentence in sentences] == [((0, 3), (7, 9)), ((0, 2), (3, 5), (6, 9)), ()]
    assert not any(sentence.is_complete for sentence in sentences)
