"""Runs every parser on random mutations of a valid input. It must return or raise `InputError`, never crash."""

import contextlib
import json
import os
import random
from unittest import mock

import pytest

from headline.data.examples import read_labelled as read_labelled_articles
from kgnas.data.triples import ALIGNMENT_QUERY_SCHEMA, LINK_QUERY_SCHEMA, GraphReader
from kgnas.modeling.search_space import parse_architecture
from newword.data.posts import read_gold_words
from newword.data.posts import stream_posts as stream_dated_posts
from newword.data.time_period import DateIndex
from pentad import InputError
from pentad.data.entity_pairs import read_entity_pairs
from pentad.runtime.cluster_spec import ClusterSpec
from re_bgru_2att.data.examples import read_labelled_examples
from re_bgru_2att.data.relation_lexicon import read_relation_words
from re_bgru_2att.extraction.alias_table import AliasTable
from re_bgru_2att.extraction.documents import stream_document_chunks
from re_bgru_2att.ner.conll import read_tagged_sentences
from sentiment.config import resolve_config
from sentiment.data.examples import read_labelled as read_labelled_posts
from sentiment.data.examples import stream_posts
from sentiment.preprocessing.dictionaries import read_user_dictionary

CASE_COUNT = int(os.environ.get("PENTAD_FUZZ_CASES", "150"))
TEXT_TOKENS = [*"\t\n\r\0 ,;|\"'[]{}:=-/.#，\ufeff²٣年", "###", "```", "null", "true", "1e999", "text"]
BYTE_TOKENS = [b"9" * 5000, b"[" * 3000, b"\\ud83d", b"\xff\xfe", b"\x1f\x8b", b"PK\x03\x04", b"\x81"]
FUZZ_TOKENS = [*map(str.encode, TEXT_TOKENS), *BYTE_TOKENS]
OPENNRE_RECORD = {
    "token": ["张三", "爱", "李梅"],
    "h": {"name": "张三", "pos": [0, 1]},
    "t": {"pos": [2, 3]},
    "relation": "a",
}
DATES = ["2020-01-05", "13/01/2020", "Jan 5, 2020", "2020年1月5日", "1578182400", "43835"]


def parse_post_dates(path):
    date_index = DateIndex(strict=True)
    date_ids = [date_index.register_date(row) for row in stream_dated_posts([path], None, None)]
    return date_index.resolve_days()[date_ids].tolist()


def parse_tf_config(path):
    # A real environment variable cannot contain the NUL bytes that a mutation may insert.
    with mock.patch.object(os, "environ", {"TF_CONFIG": path.read_text(errors="replace")}):
        return ClusterSpec.from_environment().worker_count > 1


# Each parser with a valid input, for which it returns a truthy value.
PARSERS = {
    "relation examples": (read_labelled_examples, 'head,tail,relation,text,head_start\n张三,李梅,夫妻,"张三,李梅",0\n'),
    "headerless relation examples": (
        read_labelled_examples,
        "张三 李梅 夫妻 张三 爱 李梅\n王五 赵六 师生 王五教赵六\n",
    ),
    "OpenNRE": (read_labelled_examples, 2 * (json.dumps(OPENNRE_RECORD, ensure_ascii=False) + "\n")),
    "documents": (
        lambda path: list(stream_document_chunks(path, None, None)),
        "id,text\n1,张三爱李梅。\n2,王五教赵六。\n",
    ),
    "NER tags": (read_tagged_sentences, "张 B-PER\n三 E-PER\n来 O\n\n李 S-PER\n。 O\n"),
    "alias table": (AliasTable, "张三,老张\n李梅（小李）\n"),
    "entity pairs": (
        lambda path: read_entity_pairs(path, labelled=True),
        "张三###李梅###妻子###夫妻\n王五###赵六###学生###师生\n",
    ),
    "relation lexicon": (read_relation_words, "word,relation\n妻子,夫妻\n"),
    "labelled posts": (read_labelled_posts, '1,1,"好,真好"\n2,0,差\n3,1,不错\n'),
    "unlabelled posts": (lambda path: list(stream_posts(path)), '["好", {"text": "差"}]'),
    "user dictionary": (lambda path: read_user_dictionary(str(path)), "给力 5 a\n点赞\n"),
    "config": (lambda path: resolve_config("default", path, {}), 'units = 8\nnetwork = "lstm"\n'),
    "articles": (read_labelled_articles, 'Berita\n\ntajuk;teks\nBanjir;"Hujan\nlebat."\n'),
    "triples": (lambda path: list(GraphReader().read_triples(path)), 'a\tb\tc\nc\tb\t"d"\n'),
    "OpenKE": (lambda path: list(GraphReader().read_triples(path)), "2\n0 1 0\n1 2 0\n"),
    "alignment pairs": (lambda path: list(GraphReader().read_pairs(path)), "left,right\na,b\n"),
    "link queries": (lambda path: list(GraphReader().read_rows(path, LINK_QUERY_SCHEMA)), "a\tb\t\n\tb\tc\n"),
    "alignment queries": (lambda path: list(GraphReader().read_rows(path, ALIGNMENT_QUERY_SCHEMA)), "a\nb c\n"),
    "architecture": (lambda path: parse_architecture(path.read_text(errors="replace")), "0,2,12,0,0,0,0,0,0,0,0"),
    "dates": (parse_post_dates, "date\ttext\n" + "".join(f"{date}\t好\n" for date in DATES)),
    "word list": (read_gold_words, "内卷 5 v\n躺平 3 v\n"),
    "TF_CONFIG": (parse_tf_config, '{"cluster": {"worker": ["a:1", "b:1"]}, "task": {"type": "worker", "index": 1}}'),
}


def mutate_bytes(data, rng):
    """Applies 1 to 4 edits, each of which deletes a span, inserts a token or a copied span, or does both."""
    for _ in range(rng.randint(1, 4)):
        edit_offset = rng.randint(0, len(data))
        copy_offset = rng.randint(0, len(data))
        copied_span = data[copy_offset : copy_offset + 12]
        inserted = rng.choice([b"", rng.choice(FUZZ_TOKENS), rng.choice(FUZZ_TOKENS), copied_span])
        data = data[:edit_offset] + inserted + data[edit_offset + rng.choice([0, 0, 1, 3, 12]) :]
    return data


@pytest.mark.parametrize("parser_name", PARSERS)
def test_parser_accepts_or_rejects_mutated_input(parser_name, tmp_path):
    parse_file, valid_text = PARSERS[parser_name]
    rng = random.Random(parser_name)
    path = tmp_path / "input"
    path.write_text(valid_text, "utf-8")
    assert parse_file(path)
    for _ in range(CASE_COUNT):
        path.write_bytes(mutate_bytes(valid_text.encode(), rng))
        with contextlib.suppress(InputError):
            parse_file(path)
