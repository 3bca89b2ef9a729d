"""Normalizes and tokenizes raw posts in TensorFlow ops. Training and serving run the same code."""

import functools
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from pentad.data.chunking import iter_chunks
from pentad.tensor_ops import (
    EMPTY_TEXT_ERROR,
    MAX_TEXT_CHARACTERS,
    TEXT_TOO_LONG_ERROR,
    clear_overlong_texts,
    compute_row_ids,
    decode_code_points,
    find_true_indices,
    to_string_tensor,
)
from pentad.text.normalization import CODE_POINT_TABLE_SIZE, normalize_and_simplify_text
from pentad.text.weibo import (
    EMOTICON_PATTERN,
    HAN_RANGE,
    MARKUP_PATTERN,
    MENTION_PATTERN,
    REPOSTED_TEXT_PATTERN,
    SPACED_EMOTICON_PATTERN,
    URL_PATTERN,
)
from sentiment.config import SentimentConfig
from sentiment.data.examples import Post
from sentiment.preprocessing.dictionaries import load_jieba, load_paper_stopwords
from sentiment.preprocessing.hashing import build_hash_table, hash_segments, hash_words
from sentiment.preprocessing.jieba_segmenter import JiebaSegmenter
from sentiment.preprocessing.segment_ops import shift_right

# Each span type except PLAIN is the regex group of that number. A match is rewritten with a delimiter before each
# group and after the last, so the count of delimiters before a character gives its span type and its original offset.
PLAIN, DROPPED, EMOTICON, MENTION, URL = SPAN_TYPES = range(5)
DELIMITER = "\x01"
_DELIMITED_GROUPS = DELIMITER + "".join(f"\\{span_type}{DELIMITER}" for span_type in SPAN_TYPES[1:])
_WEIBO_PATTERN = f"({REPOSTED_TEXT_PATTERN})|({EMOTICON_PATTERN})|({MENTION_PATTERN})|({URL_PATTERN})"
_MARKUP_AWARE_PATTERN = f"({MARKUP_PATTERN})|({SPACED_EMOTICON_PATTERN})|({MENTION_PATTERN})|({URL_PATTERN})"
_CLEANING_PATTERN = f"({MENTION_PATTERN}|{URL_PATTERN})()()()"

# All spans of such a type are the same token. Its key is the span type, which is no visible character's code point.
PLACEHOLDER_TOKENS = {MENTION: "<name>", URL: "<link>"}
SPACE = ord(" ")
FULL_STOPS = "。."

# The entries of the code point table that are not code points.
UNCHANGED, INVISIBLE = 0, -1
_VARIATION_SELECTORS = slice(0xFE00, 0xFE10)


class Tokens(NamedTuple):
    """The tokens of a batch of texts. The `(tokens,)` tensors are aligned with `keys.values`.

    Attributes:
        keys: The `(rows, None)` int64 hash key of each token. A row with an error has no tokens.
        starts: The `(tokens,)` character offset of each token in its original text.
        ends: The `(tokens,)` exclusive end offsets.
        is_han: `(tokens,)` booleans; true if the token starts with a Chinese character.
        errors: `(rows,)` messages; "" for a valid text.
    """

    keys: tf.RaggedTensor
    starts: tf.Tensor
    ends: tf.Tensor
    is_han: tf.Tensor
    errors: tf.Tensor


class _Characters(NamedTuple):
    """The normalized characters of all texts, concatenated. Each field has the shape `(characters,)`."""

    code_points: tf.Tensor
    span_types: tf.Tensor
    span_ids: tf.Tensor  # Constant within one emoticon, mention or URL, and within the plain text between two.
    row_ids: tf.Tensor
    offsets: tf.Tensor  # In the original text.


class Tokenizer(tf.Module):
    """Tokenizes by `weibo`, `ignore_formatting`, `tokens`, `user_dictionary`, `stop_words` and `maximum_length`."""

    def __init__(self, config: SentimentConfig) -> None:
        self.uses_weibo_rules, self.max_length = config.weibo, config.maximum_length
        self.ignores_formatting = config.ignore_formatting
        weibo_pattern = _MARKUP_AWARE_PATTERN if config.ignore_formatting else _WEIBO_PATTERN
        self.span_pattern = weibo_pattern if config.weibo else _CLEANING_PATTERN
        self.code_point_table = tf.Variable(_build_code_point_table(config.weibo), trainable=False)
        self.segmenter = None
        if config.tokens == "words":
            self.segmenter = JiebaSegmenter(*load_jieba(config.user_dictionary, self.normalize_text))
        self.stopword_table = None
        if config.stop_words:
            keys = hash_words([" ", *{self.normalize_text(word) for word in load_paper_stopwords()}])
            self.stopword_table = build_hash_table(keys, np.ones(len(keys), np.int32), 0)

    def __call__(self, texts: tf.Tensor) -> Tokens:
        """Returns the tokens of the `(rows,)` UTF-8 `texts`."""
        texts, is_too_long = clear_overlong_texts(texts, MAX_TEXT_CHARACTERS)
        characters = self._normalize_characters(texts)
        if self.ignores_formatting:
            characters = _remove_formatting(characters, tf.size(texts))
        is_token_start = self._find_token_starts(characters)
        first_indices = find_true_indices(is_token_start)
        last_indices = tf.concat([first_indices, [tf.size(is_token_start)]], axis=0)[1:] - 1
        keys = hash_segments(characters.code_points, tf.cumsum(tf.cast(is_token_start, tf.int32)) - 1, first_indices)
        span_types = tf.gather(characters.span_types, first_indices)
        row_ids = tf.gather(characters.row_ids, first_indices)
        keys = tf.where(span_types >= MENTION, tf.cast(span_types, tf.int64), keys)

        row_splits = tf.searchsorted(row_ids, tf.range(tf.size(texts) + 1))
        is_empty = row_splits[1:] == row_splits[:-1]
        errors = tf.where(is_too_long, TEXT_TOO_LONG_ERROR, tf.where(is_empty, EMPTY_TEXT_ERROR, ""))
        if self.stopword_table is not None or self.max_length:
            kept_indices = self._filter_tokens(keys, row_ids, row_splits)
            keys, first_indices, last_indices = (
                tf.gather(values, kept_indices) for values in (keys, first_indices, last_indices)
            )
            row_splits = tf.searchsorted(kept_indices, row_splits)
        starts, ends = tf.gather(characters.offsets, first_indices), tf.gather(characters.offsets, last_indices) + 1
        first_code_points = tf.gather(characters.code_points, first_indices)
        is_han = (first_code_points >= ord(HAN_RANGE[0])) & (first_code_points <= ord(HAN_RANGE[-1]))
        return Tokens(tf.RaggedTensor.from_row_splits(keys, row_splits, validate=False), starts, ends, is_han, errors)

    def tokenize_posts(self, posts: Sequence[Post]) -> Tokens:
        """Returns the tokens of the non-empty sequence `posts`, which is processed in chunks to bound memory."""
        chunk_tokens = [self(to_string_tensor([post.text for post in chunk])) for chunk in iter_chunks(posts)]
        return Tokens(*(tf.concat(list(field), axis=0) for field in zip(*chunk_tokens, strict=True)))

    def normalize_text(self, text: str) -> str:
        """Returns `text` with the case, width and script normalization that this tokenizer applies, if any."""
        return normalize_and_simplify_text(text) if self.uses_weibo_rules else text

    def compute_token_keys(self, token_strings: Sequence[str]) -> np.ndarray:
        """Returns the `(len(token_strings),)` key of each token of a stored vocabulary."""
        table = _build_code_point_table(self.uses_weibo_rules)
        ignored_characters = dict.fromkeys(np.flatnonzero(np.isin(table, (INVISIBLE, SPACE))).tolist())
        keys = hash_words([token.translate(ignored_characters) or " " for token in token_strings])
        for span_type, placeholder in PLACEHOLDER_TOKENS.items():
            keys[[token == placeholder for token in token_strings]] = span_type
        return keys

    def _normalize_characters(self, texts: tf.Tensor) -> _Characters:
        """Normalizes code points, removes invisible ones, collapses whitespace and strips it from each text's ends."""
        texts = tf.strings.regex_replace(texts, DELIMITER, "\x02")
        delimited = decode_code_points(tf.strings.regex_replace(texts, self.span_pattern, _DELIMITED_GROUPS))
        code_points, row_ids = delimited.values, compute_row_ids(delimited)
        span_ids = tf.cumsum(tf.cast(code_points == ord(DELIMITER), tf.int32), exclusive=True)
        span_types = span_ids % len(SPAN_TYPES)
        replacements = tf.gather(self.code_point_table, tf.minimum(code_points, CODE_POINT_TABLE_SIZE - 1))
        code_points = tf.where(replacements == UNCHANGED, code_points, replacements)
        code_points = tf.where(span_types == DROPPED, SPACE, code_points)

        # The first space of a run is kept, unless the run is at the start or the end of its text.
        visible_indices = find_true_indices(replacements != INVISIBLE)
        is_nonspace = tf.gather(code_points, visible_indices) != SPACE
        visible_row_ids = tf.gather(row_ids, visible_indices)
        nonspace_counts = tf.pad(tf.cumsum(tf.cast(is_nonspace, tf.int32)), [[1, 0]])
        visible_row_splits = tf.searchsorted(visible_indices, delimited.row_splits)
        is_leading, is_trailing = (
            nonspace_counts[:-1] == tf.gather(tf.gather(nonspace_counts, boundaries), visible_row_ids)
            for boundaries in (visible_row_splits[:-1], visible_row_splits[1:])
        )
        is_kept = is_nonspace | (shift_right(is_nonspace) & ~is_leading & ~is_trailing)
        kept_indices = tf.gather(visible_indices, find_true_indices(is_kept))

        original_indices = tf.pad(tf.range(tf.size(code_points)) - span_ids, [[0, 1]])
        row_ids = tf.gather(row_ids, kept_indices)
        original_row_starts = tf.gather(original_indices, delimited.row_starts())
        offsets = tf.gather(original_indices, kept_indices) - tf.gather(original_row_starts, row_ids)
        code_points, span_types, span_ids = (
            tf.gather(values, kept_indices) for values in (code_points, span_types, span_ids)
        )
        return _Characters(code_points, span_types, span_ids, row_ids, offsets)

    def _find_token_starts(self, characters: _Characters) -> tf.Tensor:
        code_points, is_plain = characters.code_points, characters.span_types == PLAIN
        is_span_start = characters.span_ids != shift_right(characters.span_ids)
        is_boundary = is_span_start | (characters.row_ids + 1 != shift_right(characters.row_ids + 1))
        if self.segmenter is not None:
            return is_boundary | (is_plain & self.segmenter(tf.where(is_plain, code_points, SPACE), is_boundary))
        is_letter, is_digit = _find_letters_and_digits(code_points)
        return is_boundary | (is_plain & ~(is_letter & shift_right(is_letter)) & ~(is_digit & shift_right(is_digit)))

    def _filter_tokens(self, keys: tf.Tensor, row_ids: tf.Tensor, row_splits: tf.Tensor) -> tf.Tensor:
        """Returns the indices of the first `max_length` tokens of each row that are not stop words."""
        is_kept = tf.ones_like(keys, tf.bool) if self.stopword_table is None else self.stopword_table.lookup(keys) == 0
        kept_counts = tf.pad(tf.cumsum(tf.cast(is_kept, tf.int32)), [[1, 0]])
        positions = kept_counts[:-1] - tf.gather(tf.gather(kept_counts, row_splits), row_ids)
        return find_true_indices(is_kept & (positions < (self.max_length or MAX_TEXT_CHARACTERS)))


def _find_letters_and_digits(code_points: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns whether each of `code_points` is an ASCII letter, and whether it is an ASCII digit."""
    lowercase = tf.bitwise.bitwise_or(code_points, 0x20)
    return (lowercase >= ord("a")) & (lowercase <= ord("z")), (code_points >= ord("0")) & (code_points <= ord("9"))


def _remove_formatting(characters: _Characters, row_count: tf.Tensor) -> _Characters:
    """Removes all spaces, and the full stops at the end of each text. A text of only full stops keeps its first."""
    code_points, span_types, span_ids, row_ids, _ = characters
    is_space, indices = code_points == SPACE, tf.range(tf.size(code_points))
    is_content = ~is_space & (code_points != ord(FULL_STOPS[0])) & (code_points != ord(FULL_STOPS[1]))
    is_row_start = row_ids + 1 != shift_right(row_ids + 1)
    last_indices = tf.math.unsorted_segment_max(tf.where(is_content | is_row_start, indices, 0), row_ids, row_count)
    kept_indices = find_true_indices(~is_space & (indices <= tf.gather(last_indices, row_ids)))
    # Markup is not a token boundary, and a space is one only between two Latin words or numbers.
    is_alphanumeric, is_plain = tf.logical_or(*_find_letters_and_digits(code_points)), span_types <= DROPPED
    is_word_start = is_alphanumeric & shift_right(is_space) & shift_right(is_alphanumeric, 2) & is_plain
    special_span_ids = tf.where(is_plain, 0, span_ids)
    is_span_start = is_word_start | (special_span_ids != shift_right(special_span_ids))
    characters = characters._replace(span_ids=tf.cumsum(tf.cast(is_span_start, tf.int32)))
    return _Characters(*(tf.gather(values, kept_indices) for values in characters))


@functools.cache
def _build_code_point_table(normalize: bool) -> np.ndarray:
    """Returns the replacement of each code point; a space for all whitespace. The last entry covers all higher ones."""
    characters = "".join(map(chr, range(CODE_POINT_TABLE_SIZE)))
    table = np.fromiter(map(ord, normalize_and_simplify_text(characters) if normalize else characters), np.int32)
    table[table == np.arange(CODE_POINT_TABLE_SIZE)] = UNCHANGED
    table[[unicodedata.category(character) in ("Cc", "Cf", "Co") for character in characters]] = INVISIBLE
    table[[character.isspace() for character in characters]] = SPACE
    table[_VARIATION_SELECTORS] = table[-1] = INVISIBLE
    return table
