import re

import numpy as np

from newword.config import NewWordConfig
from newword.data.posts import stream_posts
from newword.features.corpus_statistics import analyze_corpus
from newword.features.segmentation import segment_shard


def test_best_path_matches_jieba(jieba_tokenizer, posts):
    han_runs = dict.fromkeys(re.findall("[\u4e00-\u9fff]+", " ".join(post["text"] for post in posts)))
    lines = [run for run in han_runs if run != "转发微博"]
    with analyze_corpus(stream_posts([lines], None, None), NewWordConfig()) as statistics:
        trie, symbols = statistics.candidates.trie, statistics.corpus.shards[0].symbols.read()
        boundaries = segment_shard(symbols, trie.iter_matches(trie.deepest_nodes[0].read()), statistics.word_costs)
    word_lengths = [len(word) for line in lines for word in (*jieba_tokenizer.cut(line, HMM=False), " ")]
    expected = np.cumsum([0, *word_lengths])[:-1]
    # Characters with the same normalized form share their counts, which occasionally moves a boundary.
    assert len(set(np.flatnonzero(boundaries.is_on_best_path)) ^ set(expected)) < 0.01 * len(expected)
