"""Reads posts into deduplicated shards of symbols on disk."""

import dataclasses
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from newword.arrays.disk_arrays import DiskArray, DiskArrayStore
from newword.arrays.external_sort import SortedRun, find_frequent_keys, merge_runs, write_sorted_run
from newword.arrays.sorted_arrays import count_unique, find_group_starts
from newword.config import NewWordConfig
from newword.data.time_period import UNDATED_DAY, DateIndex, TimePeriod
from newword.preprocessing.batching import PostBatcher, TextBatch
from newword.preprocessing.symbol_encoding import (
    BREAK_SYMBOL,
    FIRST_LATIN_SYMBOL,
    SYMBOL_BITS,
    EncodedText,
    assign_latin_symbols,
    encode_text,
)
from pentad.console import log, track_progress
from pentad.errors import InputError
from pentad.runtime.thread_pool import map_in_threads
from pentad.tables import Row

_MESSAGE_INDEX_BITS = 40


class Shard(NamedTuple):
    """A contiguous chunk of the corpus. See `EncodedText` for the definition of a message.

    Attributes:
        text: The original text in UTF-8, including duplicates.
        symbols: The symbols of the retained messages.
        offsets: The character offset of each symbol in the text.
        message_lengths: The number of symbols of each retained message.
        message_days: The day of each retained message.
    """

    text: DiskArray
    symbols: DiskArray
    offsets: DiskArray
    message_lengths: DiskArray
    message_days: DiskArray

    def read_text(self) -> str:
        """Returns the decoded `text`."""
        return self.text.read().tobytes().decode(errors="surrogatepass")

    def read_symbol_days(self) -> np.ndarray:
        """Returns the day of each symbol."""
        return np.repeat(self.message_days.read(), self.message_lengths.read())


@dataclasses.dataclass(frozen=True)
class Corpus:
    """The encoded and deduplicated text.

    Attributes:
        shards: The shards, in input order.
        latin_keys: The sorted keys of the frequent Latin words. Index `i` has the symbol `FIRST_LATIN_SYMBOL + i`.
        symbol_count: The number of symbols other than `BREAK_SYMBOL`.
        symbol_counts_by_day: That number for each day that has text, in ascending order of days.
        min_count: The count from which an n-gram is frequent.
        row_count: The number of input rows.
        sha256: The hash of the input text.
    """

    shards: list[Shard]
    latin_keys: np.ndarray
    symbol_count: int
    symbol_counts_by_day: dict[int, int]
    min_count: int
    row_count: int
    sha256: str


class _RawShard(NamedTuple):
    """A shard before deduplication. `encoded_arrays` holds the fields of an `EncodedText`."""

    text: DiskArray
    encoded_arrays: list[DiskArray]
    message_date_ids: DiskArray
    message_count: int

    def read_encoded_text(self) -> EncodedText:
        return EncodedText(*(array.read() for array in self.encoded_arrays))

    def read_message_hashes(self) -> np.ndarray:
        return self.encoded_arrays[EncodedText._fields.index("message_hashes")].read()


def read_corpus(rows: Iterable[Row], store: DiskArrayStore, config: NewWordConfig, period: TimePeriod) -> Corpus:
    """Encodes posts and keeps the earliest copy of each message.

    Args:
        rows: The posts.
        store: Receives the shards, which are readable while it is open.
        config: Provides `shard_size`, `minimum_count` and `minimum_frequency`.
        period: Posts after it are dropped. If it is bounded, so are posts without a date.
    """
    date_index = DateIndex(strict=period.is_bounded)
    batcher = PostBatcher(rows, date_index, config.shard_size)
    with DiskArrayStore() as scratch_store:

        def encode_batch(batch: TextBatch) -> _RawShard:
            encoded = encode_text(batch.text)
            date_ids = batch.line_date_ids[encoded.message_line_indices]
            text = store.add_array(np.frombuffer(batch.utf8_bytes, np.uint8))
            encoded_arrays = list(map(scratch_store.add_array, encoded))
            return _RawShard(text, encoded_arrays, scratch_store.add_array(date_ids), len(date_ids))

        raw_shards = list(track_progress(map_in_threads(encode_batch, batcher), "Reading", skip_first=True))
        if period.is_bounded and batcher.undated_row_count:
            if batcher.undated_row_count == batcher.row_count:
                raise InputError("--since and --until require a date column. Select it with --column date=NAME.")
            log.warning(f"{batcher.undated_row_count} rows have no date and are skipped.")
        days = date_index.resolve_days()
        masked_shards = list(zip(raw_shards, _find_earliest_copies(raw_shards, days, scratch_store), strict=True))
        for raw_shard, message_mask in masked_shards:
            message_mask &= period.compute_corpus_mask(days[raw_shard.message_date_ids.read()])

        counts_by_date_id, latin_runs = np.zeros(len(days), np.int64), []
        shard_results = map_in_threads(lambda pair: _count_symbols(*pair, len(days), scratch_store), masked_shards)
        for shard_counts, latin_run in shard_results:
            counts_by_date_id += shard_counts
            latin_runs.append(latin_run)
        symbol_count = int(counts_by_date_id.sum())
        min_count = max(config.minimum_count, math.ceil(config.minimum_frequency * symbol_count))
        latin_keys = _select_latin_keys(latin_runs, min_count)
        shards = list(map_in_threads(lambda pair: _write_shard(*pair, days, latin_keys, store), masked_shards))
    days_with_text = sorted(set(days[counts_by_date_id > 0].tolist()) - {UNDATED_DAY})
    return Corpus(
        shards=shards,
        latin_keys=latin_keys,
        symbol_count=symbol_count,
        symbol_counts_by_day={day: int(counts_by_date_id[days == day].sum()) for day in days_with_text},
        min_count=min_count,
        row_count=batcher.row_count,
        sha256=batcher.digest.hexdigest(),
    )


def _find_earliest_copies(
    raw_shards: list[_RawShard], days: np.ndarray, scratch_store: DiskArrayStore
) -> list[np.ndarray]:
    """Returns, for each shard, a mask of the messages that are the earliest among those with the same hash."""
    shard_starts = np.cumsum([0, *(raw_shard.message_count for raw_shard in raw_shards)])
    runs = []
    for raw_shard, shard_start in zip(raw_shards, shard_starts, strict=False):
        hashes = raw_shard.read_message_hashes()
        order = hashes.argsort()
        # A priority packs the day above the message's index in the corpus, so the minimum is the earliest copy.
        message_days = days[raw_shard.message_date_ids.read()[order]].astype(np.int64)
        priorities = message_days << _MESSAGE_INDEX_BITS | (shard_start + order)
        runs.append(write_sorted_run(scratch_store, hashes[order], priorities))

    def select_min_priorities(sorted_hashes: np.ndarray, priorities: np.ndarray) -> np.ndarray:
        return np.minimum.reduceat(priorities, find_group_starts(sorted_hashes))

    is_earliest = np.zeros(shard_starts[-1], bool)
    for min_priorities in merge_runs(runs, select_min_priorities):
        is_earliest[min_priorities & (2**_MESSAGE_INDEX_BITS - 1)] = True
    return np.split(is_earliest, shard_starts[1:-1])


def _count_symbols(
    raw_shard: _RawShard, message_mask: np.ndarray, date_id_count: int, scratch_store: DiskArrayStore
) -> tuple[np.ndarray, SortedRun]:
    """Returns the symbol count per date ID and the count of each Latin word, for the messages in `message_mask`."""
    encoded = raw_shard.read_encoded_text()
    symbol_mask = np.repeat(message_mask, encoded.message_lengths)
    is_counted = symbol_mask & (encoded.symbols != BREAK_SYMBOL)
    date_ids = np.repeat(raw_shard.message_date_ids.read(), encoded.message_lengths)[is_counted]
    latin_keys = np.sort(encoded.latin_keys[symbol_mask[encoded.latin_positions]])
    return np.bincount(date_ids, minlength=date_id_count), write_sorted_run(scratch_store, *count_unique(latin_keys))


def _select_latin_keys(runs: list[SortedRun], min_count: int) -> np.ndarray:
    """Returns the keys of the frequent Latin words, doubling `min_count` until their symbols fit in `SYMBOL_BITS`."""
    while len(keys := find_frequent_keys(runs, min_count)) > 2**SYMBOL_BITS - FIRST_LATIN_SYMBOL:
        min_count *= 2
    return keys


def _write_shard(
    raw_shard: _RawShard, message_mask: np.ndarray, days: np.ndarray, latin_keys: np.ndarray, store: DiskArrayStore
) -> Shard:
    encoded = raw_shard.read_encoded_text()
    symbol_mask = np.repeat(message_mask, encoded.message_lengths)
    return Shard(
        text=raw_shard.text,
        symbols=store.add_array(assign_latin_symbols(encoded, latin_keys)[symbol_mask]),
        offsets=store.add_array(encoded.offsets[symbol_mask]),
        message_lengths=store.add_array(encoded.message_lengths[message_mask]),
        message_days=store.add_array(days[raw_shard.message_date_ids.read()[message_mask]]),
    )
