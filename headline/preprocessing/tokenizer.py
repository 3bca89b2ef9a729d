"""Splits text into words, punctuation and syllables, in TensorFlow ops."""

import tensorflow as tf

from headline.malay.syllables import SYLLABLE_REWRITES, SYLLABLE_SEPARATOR, WORD_END_MARKER
from headline.malay.word_lists import DIGIT_WORDS, MAGNITUDES
from headline.preprocessing.regex_ops import SENTINEL, apply_rewrites, is_full_match, split_texts

# Joins `RM1.5 juta` or `dua puluh lima` into one token, since any part alone would be a different number.
NBSP = "\u00a0"
PUNCTUATION_PATTERN = r"[^\pL\pN]+"

# Control characters temporarily replace the punctuation inside a number, to protect it from splitting.
_COMMA, _COLON, _MINUS = SENTINEL, "\x02", "\x03"
_ALPHANUMERICS = r"[\pL\pN\pM]+"
_WORD = rf"{_MINUS}?(?:[A-Z]{{0,3}}\$|[£€¥])?{_ALPHANUMERICS}(?:[-'’./&{_COMMA}{_COLON}{NBSP}]{_ALPHANUMERICS})*[%+]?"
_NUMBER_REWRITES = [
    (r"(\d),(\d)", rf"\1{_COMMA}\2"),
    (r"(\d):(\d)", rf"\1{_COLON}\2"),
    (r"([^\d ] |\(|^)[-−](\d)", rf"\1{_MINUS}\2"),
    (r"\b(RM|USD|Rp) (\d)", rf"\1{NBSP}\2"),
    (rf"(?i)\b(puluh|ratus|ribu|seratus|seribu|perpuluhan) ({DIGIT_WORDS})\b", rf"\1{NBSP}\2"),
    *[(rf"(?i)(\d|\b(?:{DIGIT_WORDS}|(?:se)?(?:{MAGNITUDES}))) ({MAGNITUDES})\b", rf"\1{NBSP}\2")] * 2,
]
_BOUNDARY_REWRITES = [(rf"{_WORD}|\S", r" \0 "), (_COMMA, ","), (_COLON, ":"), (_MINUS, "-"), (r" [–—] ", " - ")]
_LETTERS_ONLY_REWRITES = [(r"[^\pL\pM]+", " ")]
# Tags such as [VIDEO], quotation marks and exclamation marks are house style, not content.
_TITLE_STYLE_REWRITES = [(r"\[[^\]]*\]", ""), (r" & ", " dan "), (r"[;…]|\.\.+|! ", ", ")]
_TITLE_PUNCTUATION_REWRITES = [(r" [^\pL\pN,:?\- ] ", " "), (r"^[\s,:-]+|[\s,:-]+$", "")]


def tokenize_words(texts: tf.Tensor) -> tf.RaggedTensor:
    """Returns the `(rows, None)` words, numbers and punctuation of `(rows,)` `texts`."""
    return split_texts(apply_rewrites(texts, _NUMBER_REWRITES + _BOUNDARY_REWRITES), " \n")


def tokenize_alphabetic(texts: tf.Tensor) -> tf.RaggedTensor:
    """Returns the `(rows, None)` words of `(rows,)` `texts` without digits or punctuation, as in the paper."""
    return split_texts(apply_rewrites(texts, _LETTERS_ONLY_REWRITES), " ")


def tokenize_title_words(titles: tf.Tensor) -> tf.RaggedTensor:
    """Like `tokenize_words`, but removes house style and all punctuation except `,:?-` from `titles`."""
    delimited = apply_rewrites(titles, _TITLE_STYLE_REWRITES + _NUMBER_REWRITES + _BOUNDARY_REWRITES)
    return split_texts(apply_rewrites(delimited, _TITLE_PUNCTUATION_REWRITES), " \n")


def tokenize_syllables(words: tf.Tensor) -> tf.RaggedTensor:
    """Returns the `(words, None)` syllables of `(words,)` `words`, as `split_syllables` does in Python."""
    return split_texts(apply_rewrites(words, SYLLABLE_REWRITES) + WORD_END_MARKER, SYLLABLE_SEPARATOR)


def count_words(tokens: tf.Tensor, use_syllables: bool) -> tf.Tensor:
    """Returns the number of space-delimited words that each of `tokens` adds to a headline.

    With `use_syllables`, the tokens are syllables, and a word is counted at its last one.
    """
    if use_syllables:
        return tf.cast(is_full_match(tokens, f".*{WORD_END_MARKER}"), tf.int32)
    space_counts = tf.strings.length(apply_rewrites(tokens, [(f"[^{NBSP}]", "")]), unit="UTF8_CHAR")
    return tf.where(is_full_match(tokens, "[,:?]"), 0, 1 + space_counts)
