"""Compares the vectorized statistics with their definitions in plain Python, and checks their invariants."""

import collections
import math
import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import newword
from newword.arrays import external_sort
from newword.features import corpus_statistics
from newword.preprocessing.shards import read_corpus

ACCEPT_ALL_SETTINGS = {
    "method": "cascade",
    "maximum_overlap": 1,
    "minimum_mutual_information": -99,
    "minimum_entropy": 0,
}


def compute_entropy(neighbours, distinct_edges):
    """An empty string in `neighbours` is an edge."""
    counts = collections.Counter(
        index if distinct_edges and not word else word for index, word in enumerate(neighbours)
    )
    return -sum(count / len(neighbours) * math.log2(count / len(neighbours)) for count in counts.values())


@pytest.mark.parametrize(("seed", "distinct_edges"), [(1, True), (2, False)])
def test_statistics_match_their_definitions(jieba_tokenizer, generate_random_lines, seed, distinct_edges):
    lines = generate_random_lines(seed)
    runs = re.findall(r"\w+", "\n".join(lines))
    contexts = collections.defaultdict(list)
    for run in runs:
        for start in range(len(run)):
            for end in range(start + 1, min(start + 7, len(run)) + 1):
                contexts[run[start:end]].append((run[:start], run[end:]))
    counts = {ngram: len(occurrences) for ngram, occurrences in contexts.items() if len(occurrences) >= 3}

    rows = newword.discover(lines, distinct_edges=distinct_edges, **ACCEPT_ALL_SETTINGS)
    expected_words = {ngram for ngram in counts if 1 < len(ngram) < 7 and not jieba_tokenizer.FREQ.get(ngram)}
    assert {row["word"] for row in rows} == expected_words
    for row in rows:
        word, count = row["word"], row["count"]
        max_product = max(counts[word[:split]] * counts[word[split:]] for split in range(1, len(word)))
        extension_counts = [counts[ngram] for ngram in counts if word in (ngram[1:], ngram[:-1])]
        left_neighbours = [["", *jieba_tokenizer.cut(before, HMM=False)][-1] for before, _ in contexts[word]]
        right_neighbours = [[*jieba_tokenizer.cut(after, HMM=False), ""][0] for _, after in contexts[word]]
        expected = {
            "mutual_information": math.log2(count * len("".join(runs)) / max_product),
            "overlap": max(extension_counts, default=0) / count,
            "left_entropy": compute_entropy(left_neighbours, distinct_edges),
            "right_entropy": compute_entropy(right_neighbours, distinct_edges),
        }
        assert count == counts[word]
        assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("options", [{"top": 500}, ACCEPT_ALL_SETTINGS, {"since": "2025-10-01"}, {"preset": "paper"}])
def test_shard_size_does_not_affect_results(posts, generate_random_lines, options, monkeypatch):
    shard_counts = []

    def record_shard_count(*args):
        corpus = read_corpus(*args)
        shard_counts.append(len(corpus.shards))
        return corpus

    monkeypatch.setattr(corpus_statistics, "read_corpus", record_shard_count)
    rows = posts + posts[::7] + [{"text": line, "date": "2025-09-02"} for line in generate_random_lines(3)]
    expected = newword.discover(rows, **options)
    monkeypatch.setattr(external_sort, "INDEX_STRIDE", 16)
    monkeypatch.setattr(external_sort, "KEYS_PER_RANGE", 2**15)
    assert expected
    assert newword.discover(rows, shard_size=150, **options) == expected
    assert shard_counts[0] == 1 and shard_counts[1] > 10


def test_row_order_affects_only_examples(posts):
    forward_rows, reversed_rows = (newword.discover(rows, top=100) for rows in (posts, posts[::-1]))
    assert [row | {"example": ""} for row in forward_rows] == [row | {"example": ""} for row in reversed_rows]


def test_minimum_frequency_raises_minimum_count(posts):
    assert {row["count"] for row in newword.discover(posts, minimum_frequency=0.0045)} == {7}


@settings(max_examples=15)
@given(st.lists(st.text("鹭湾的aB1 ，#[]@/\n\r\0\ud83d😀𠮷", max_size=25), max_size=40), st.just(0))
@example(["的鹭湾a\0😀", "\ud83d𠮷鹭湾，B1"], 1)
def test_arbitrary_text_yields_only_words_that_occur_in_it(lines, min_row_count):
    rows = newword.discover(lines, top=50, minimum_count=2, shard_size=90)
    assert len(rows) >= min_row_count
    for row in rows:
        assert re.fullmatch(r"[鹭湾的aB1𠮷]{2,}", row["word"])
        assert row["word"] in row["example"]
        assert any(row["example"] in line for line in lines)
        assert math.isfinite(row["score"])
