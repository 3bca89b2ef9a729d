"""The pipeline from posts to counted candidates, which the ranker and the cascade share."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from newword.arrays.disk_arrays import DiskArrayStore
from newword.arrays.sorted_arrays import find_indices
from newword.config import NewWordConfig
from newword.counting.candidates import Candidates, find_candidates
from newword.counting.trie import build_trie
from newword.data.time_period import TimePeriod
from newword.features.context_features import compute_context_features
from newword.features.segmentation import compute_word_costs
from newword.preprocessing.dictionary import Dictionary, load_dictionary
from newword.preprocessing.noise_patterns import MAX_LINE_LENGTH, TOPIC_TAG_REGEXES, find_matched_offsets
from newword.preprocessing.shards import Corpus, Shard, read_corpus
from newword.preprocessing.symbol_encoding import (
    SYMBOL_BITS,
    assign_latin_symbols,
    build_character_code_table,
    encode_text,
)
from pentad.console import log
from pentad.runtime.dask_cluster import DaskCluster
from pentad.runtime.thread_pool import map_in_threads
from pentad.tables import Row

# With `source="auto"`, topic tags must cover more than this fraction of the text. Fewer are incidental `#` characters.
MIN_TAGGED_FRACTION = 0.01


@dataclasses.dataclass(frozen=True)
class CorpusStatistics:
    """A `corpus`, jieba's `dictionary`, and all `candidates` of the corpus with their count-based columns."""

    corpus: Corpus
    dictionary: Dictionary
    candidates: Candidates

    @functools.cached_property
    def word_costs(self) -> np.ndarray:
        """The segmentation cost of each node of the trie."""
        return compute_word_costs(self.candidates.trie, int(self.dictionary.counts.sum()))

    def add_context_features(self, candidates: Candidates, config: NewWordConfig) -> Candidates:
        """Returns `candidates` with the columns of `compute_context_features`, for `config.distinct_edges`."""
        return candidates.assign_columns(
            compute_context_features(candidates, self.corpus, self.dictionary, self.word_costs, config.distinct_edges)
        )

    def select_candidates(self, config: NewWordConfig) -> Candidates:
        """Returns all candidates or, depending on `config.source`, those that occur in a topic tag.

        In both cases their statistics are those of the whole corpus.
        """
        if config.source == "text":
            return self.candidates
        if config.source == "auto":
            tagged_counts = map_in_threads(lambda shard: np.count_nonzero(_compute_tag_mask(shard)), self.corpus.shards)
            if sum(tagged_counts) <= MIN_TAGGED_FRACTION * self.corpus.symbol_count:
                log.info("The text has few or no topic tags, so candidates come from the whole text.")
                return self.candidates
            log.info("Candidates come from the topic tags. To use the whole text, pass --set source=text.")
        return self.candidates.select_rows(self.candidates.count_masked_occurrences(self.corpus, _compute_tag_mask) > 0)

    def match_words(self, candidates: Candidates, words: Sequence[str]) -> np.ndarray:
        """Returns a mask of the `candidates` that equal one of `words` after normalization."""
        trie = candidates.trie
        encoded = encode_text("".join(f"{word}\n" for word in ["", *words] if len(word) <= MAX_LINE_LENGTH))
        symbols = assign_latin_symbols(encoded, self.corpus.latin_keys)
        # Each word is one message, whose length includes the trailing `BREAK_SYMBOL`.
        is_nonempty = encoded.message_lengths > 1
        word_lengths = encoded.message_lengths[is_nonempty] - 1
        starts = (encoded.message_lengths.cumsum() - encoded.message_lengths)[is_nonempty]
        nodes = np.where(word_lengths <= trie.max_length, symbols[starts], -1).astype(np.int64)
        for offset in range(1, trie.max_length):
            active_words = np.flatnonzero((word_lengths > offset) & (nodes >= 0))
            keys = nodes[active_words] << SYMBOL_BITS | symbols[starts[active_words] + offset]
            nodes[active_words] = find_indices(trie.keys, keys)
        return np.isin(candidates.nodes, nodes)


def _compute_tag_mask(shard: Shard) -> np.ndarray:
    """Returns which symbols of `shard` are within a topic tag."""
    return np.isin(shard.offsets.read(), find_matched_offsets(shard.read_text(), *TOPIC_TAG_REGEXES), kind="table")


@contextlib.contextmanager
def analyze_corpus(
    rows: Iterable[Row], config: NewWordConfig, period: TimePeriod | None = None, cluster: DaskCluster | None = None
) -> Iterator[CorpusStatistics]:
    """Reads posts, counts their n-grams and yields the result. Its shards stay on disk until the block exits.

    Args:
        rows: The posts.
        config: The settings.
        period: Posts after it are dropped. None keeps all posts.
        cluster: The Dask cluster to count on, or None to count in threads.
    """
    build_character_code_table()  # Fills the cache before several threads would each build the table.
    with DiskArrayStore() as store:
        with ThreadPoolExecutor(1) as executor:
            dictionary_future = executor.submit(load_dictionary)
            corpus = read_corpus(rows, store, config, period or TimePeriod())
        dictionary = dictionary_future.result()
        trie = build_trie(corpus, dictionary, config.maximum_length + 1, store, cluster or DaskCluster())
        statistics = CorpusStatistics(corpus, dictionary, find_candidates(trie, corpus))
        is_in_dictionary = statistics.match_words(statistics.candidates, dictionary.non_han_words)
        yield dataclasses.replace(statistics, candidates=statistics.candidates.select_rows(~is_in_dictionary))
