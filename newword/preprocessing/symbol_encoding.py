"""Encodes text as symbols: one per Han character, Latin word, number, or run of separator characters."""

import functools
import hashlib
from typing import NamedTuple

import numpy as np

from newword.arrays.sorted_arrays import compute_group_offsets, find_indices
from newword.preprocessing.noise_patterns import (
    LATIN_PROSE_REGEX,
    MAX_LINE_LENGTH,
    NOISE_REGEXES,
    REPOST_MARKER_REGEX,
    find_matched_offsets,
)
from pentad.text.normalization import (
    CODE_POINT_TABLE_SIZE,
    HAN_CODE_RANGES,
    build_normalization_table,
    build_simplification_table,
)

# Punctuation, whitespace, emoji or markup. No n-gram contains it.
BREAK_SYMBOL = 0
# A number, English prose or a rare Latin word. It can be a word's neighbour, but is never part of a word.
OTHER_SYMBOL = 1
# The symbol of a Han character is its normalized code point.
FIRST_HAN_SYMBOL = ord("〇")
FIRST_LATIN_SYMBOL = CODE_POINT_TABLE_SIZE
SYMBOL_BITS = 19
MAX_LATIN_WORD_LENGTH = 12

# Before characters are merged into symbols, digits have the codes 1 to 10 and letters 11 to 36. A Latin word's key is
# its codes in base `_LATIN_KEY_BASE`, so `MAX_LATIN_WORD_LENGTH` of them fit in an int64.
_ALPHANUMERIC_CHARACTERS = "0123456789abcdefghijklmnopqrstuvwxyz"
_FIRST_LETTER_CODE, _FOREIGN_LETTER_CODE, _LATIN_KEY_BASE = 11, 37, 38
# ASCII, Kangxi radicals, compatibility ideographs and full-width forms.
_NORMALIZED_BLOCKS = (range(0x80), range(0x2F00, 0x2FE0), range(0xF900, 0xFB00), range(0xFF00, 0xFF60))
# Separators are class 0.
_ALPHANUMERIC_CLASS, _HAN_CLASS = 1, 2


class EncodedText(NamedTuple):
    """The symbols of a text. A message, the unit of deduplication, is a line or one post in a chain of reposts.

    Attributes:
        symbols: Each run of symbols is followed by one `BREAK_SYMBOL`. Latin words are still `OTHER_SYMBOL`, because
            their counts in the whole corpus determine which ones get a symbol.
        offsets: The character offset of each symbol in the text.
        latin_positions: The index in `symbols` of each Latin word.
        latin_keys: The key of each Latin word.
        message_lengths: The number of symbols of each message.
        message_line_indices: The line of each message.
        message_hashes: The hash of each message.
    """

    symbols: np.ndarray
    offsets: np.ndarray
    latin_positions: np.ndarray
    latin_keys: np.ndarray
    message_lengths: np.ndarray
    message_line_indices: np.ndarray
    message_hashes: np.ndarray


@functools.cache
def build_character_code_table() -> np.ndarray:
    """Returns the normalized code of each code point. The last entry applies to all higher code points."""
    table = np.zeros(CODE_POINT_TABLE_SIZE + 1, np.int32)
    for block in (*HAN_CODE_RANGES, range(FIRST_HAN_SYMBOL, FIRST_HAN_SYMBOL + 1)):
        table[block.start : block.stop] = np.arange(block.start, block.stop)
    table[0x4DC0:0x4E00] = BREAK_SYMBOL  # Hexagrams, between two blocks of Han characters.
    table[0xC0:0x250] = table[0x300:0x370] = _FOREIGN_LETTER_CODE  # Accented letters and combining accents.
    table[[ord("×"), ord("÷")]] = BREAK_SYMBOL
    table[list(map(ord, _ALPHANUMERIC_CHARACTERS))] = np.arange(1, _FOREIGN_LETTER_CODE)
    table[list(build_simplification_table())] = list(map(ord, build_simplification_table().values()))
    for block in _NORMALIZED_BLOCKS:
        table[list(build_normalization_table(block))] = table[list(build_normalization_table(block).values())]
    return table


def to_code_points(text: str) -> np.ndarray:
    """Returns the code points of `text` as a read-only int32 array."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32)


def normalize_code_points(code_points: np.ndarray) -> np.ndarray:
    """Returns the entry of `build_character_code_table` for each of `code_points`."""
    return build_character_code_table().take(code_points, mode="clip")


def encode_text(text: str) -> EncodedText:
    """Encodes `text`, whose lines each have at most `MAX_LINE_LENGTH` characters and end with a newline."""
    code_points = to_code_points(text)
    codes = normalize_code_points(code_points)
    codes[find_matched_offsets(text, LATIN_PROSE_REGEX)] = _FOREIGN_LETTER_CODE
    codes[find_matched_offsets(text, *NOISE_REGEXES)] = BREAK_SYMBOL

    line_starts = np.append(0, np.flatnonzero(code_points == ord("\n"))[:-1] + 1)
    repost_starts = np.array([match.start() + 1 for match in REPOST_MARKER_REGEX.finditer(text)], np.int64)
    message_starts = np.sort(np.append(line_starts, repost_starts))

    # Consecutive separators form one symbol, and so do consecutive letters and digits.
    classes = np.add(codes > BREAK_SYMBOL, codes > _FOREIGN_LETTER_CODE, dtype=np.int8)
    offsets = np.flatnonzero((classes == _HAN_CLASS) | (np.diff(classes, prepend=np.int8(0)) != 0))
    symbols = codes[offsets]
    alphanumeric_positions = np.flatnonzero(classes[offsets] == _ALPHANUMERIC_CLASS)
    symbols[alphanumeric_positions] = OTHER_SYMBOL
    run_starts = offsets[alphanumeric_positions]
    is_word, keys = _compute_latin_keys(codes, run_starts, offsets[alphanumeric_positions + 1] - run_starts)
    return EncodedText(
        symbols=symbols,
        offsets=offsets.astype(np.int32),
        latin_positions=alphanumeric_positions[is_word],
        latin_keys=keys[is_word],
        message_lengths=np.diff(offsets.searchsorted(message_starts), append=len(offsets)),
        message_line_indices=line_starts.searchsorted(message_starts, "right") - 1,
        message_hashes=_hash_messages(codes, message_starts),
    )


def assign_latin_symbols(encoded: EncodedText, latin_keys: np.ndarray) -> np.ndarray:
    """Returns a copy of `encoded.symbols` in which each Latin word in the sorted `latin_keys` has its own symbol."""
    indices = find_indices(latin_keys, encoded.latin_keys)
    symbols = encoded.symbols.copy()
    symbols[encoded.latin_positions] = np.where(indices < 0, OTHER_SYMBOL, FIRST_LATIN_SYMBOL + indices)
    return symbols


def is_single_letter(latin_keys: np.ndarray) -> np.ndarray:
    """Returns which `latin_keys` are words of one letter."""
    return latin_keys < _LATIN_KEY_BASE


def _compute_latin_keys(codes: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns, for each run of letters and digits in `codes`, whether it can be a word, and its key."""
    keys, max_codes = np.zeros(len(starts), np.int64), np.zeros(len(starts), np.int32)
    for offset in range(MAX_LATIN_WORD_LENGTH):
        active_runs = np.flatnonzero(lengths > offset)
        next_codes = codes[starts[active_runs] + offset]
        keys[active_runs] = keys[active_runs] * _LATIN_KEY_BASE + next_codes
        max_codes[active_runs] = np.maximum(max_codes[active_runs], next_codes)
    is_word = (
        (lengths <= MAX_LATIN_WORD_LENGTH) & (max_codes >= _FIRST_LETTER_CODE) & (max_codes < _FOREIGN_LETTER_CODE)
    )
    return is_word, keys


def _hash_messages(codes: np.ndarray, message_starts: np.ndarray) -> np.ndarray:
    """Hashes each message without separators, so that copies that differ in URLs, emoticons or punctuation collide."""
    offsets = np.flatnonzero(codes)
    bounds = np.append(offsets.searchsorted(message_starts), len(offsets))
    multipliers = _generate_hash_multipliers()[compute_group_offsets(np.diff(bounds))]
    # One bit is dropped so that no hash equals the largest int64, the exclusive upper bound of `merge_runs`.
    return np.diff(np.append(0, (codes[offsets] * multipliers).cumsum())[bounds]) >> 1


@functools.cache
def _generate_hash_multipliers() -> np.ndarray:
    return np.frombuffer(hashlib.shake_128(b"").digest(8 * MAX_LINE_LENGTH), "<i8")
