"""Splits cleaned Malay text into sentences, in TensorFlow ops."""

import tensorflow as tf

from headline.malay.word_lists import NONBREAKING_PREFIXES, SENTENCE_FINAL_ABBREVIATIONS
from headline.preprocessing.regex_ops import SENTINEL, apply_rewrites, is_full_match, split_texts

# These insert a newline at each sentence boundary. A non-terminal full stop is temporarily replaced by the sentinel.
_BOUNDARY_REWRITES = [
    (rf"\b((?i:{NONBREAKING_PREFIXES})|[A-Z])\.", rf"\1{SENTINEL}"),
    (rf"\b((?i:{SENTENCE_FINAL_ABBREVIATIONS}))\.( ?[\p{{Ll}}\d(,])", rf"\1{SENTINEL}\2"),
    (r"(?m)^(\d{1,2})\. ", rf"\1{SENTINEL} "),
    (r"([.!?…][”\"’')]*) ([“\"‘'(]*[\p{Lu}\p{Lo}\d])", "\\1\n\\2"),
    (r"([^.]\.) (\p{Ll})", "\\1\n\\2"),
    # Scrapers join paragraphs with no space.
    (r"([\pL\d)][.!?]”?)([“\"]?\p{Lu}\pL)", "\\1\n\\2"),
    (SENTINEL, "."),
]


def split_sentences(texts: tf.Tensor) -> tf.RaggedTensor:
    """Returns the `(rows, None)` sentences of `(rows,)` `texts`, except those without a letter or digit."""
    sentences = split_texts(apply_rewrites(texts, _BOUNDARY_REWRITES), "\n")
    return tf.ragged.boolean_mask(sentences, sentences.with_values(is_full_match(sentences.values, r".*[\pL\pN].*")))
