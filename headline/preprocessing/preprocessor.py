"""Cleans and tokenizes raw articles and titles. These steps need no vocabulary."""

from typing import NamedTuple

import tensorflow as tf

from headline.config import HeadlineConfig
from headline.preprocessing.cleaner import Cleaner
from headline.preprocessing.regex_ops import to_lowercase
from headline.preprocessing.sentence_splitter import split_sentences
from headline.preprocessing.textrank import rank_sentences, select_top_sentences
from headline.preprocessing.tokenizer import (
    tokenize_alphabetic,
    tokenize_syllables,
    tokenize_title_words,
    tokenize_words,
)
from pentad.tensor_ops import EMPTY_TEXT_ERROR, clear_overlong_texts, compute_row_ids, find_true_indices

MAX_ARTICLE_CHARACTERS = 1_000_000
ARTICLE_TOO_LONG_ERROR = f"the text is longer than {MAX_ARTICLE_CHARACTERS:,} characters"
MAX_TOKENIZED_CHARACTERS = 10_000
MAX_WORD_BYTES = 60  # Anything longer is a URL or code, and is dropped.


class TokenizedArticles(NamedTuple):
    """A batch of articles, with the tokens of all of them in one flat sequence.

    Attributes:
        sentences: `(articles, None)` cleaned sentences.
        errors: `(articles,)` messages, which are empty for a valid article.
        tokens: `(tokens,)` lowercase words or syllables.
        words: `(tokens,)`, the word that each token is or belongs to, in its original case.
        article_ids: `(tokens,)` row indices in the batch.
        sentence_ids: `(tokens,)` indices into `sentences.values`.
        source_indices: `(articles, None)` indices of the tokens that are selected as the encoder's input.
    """

    sentences: tf.RaggedTensor
    errors: tf.Tensor
    tokens: tf.Tensor
    words: tf.Tensor
    article_ids: tf.Tensor
    sentence_ids: tf.Tensor
    source_indices: tf.RaggedTensor


# A chunk of training data: the articles, and the `(articles, None)` tokens of their titles.
type TokenizedChunk = tuple[TokenizedArticles, tf.RaggedTensor]


def extract_sentences(cleaner: Cleaner, texts: tf.Tensor, max_characters: int) -> tuple[tf.RaggedTensor, tf.Tensor]:
    """Cleans `(rows,)` `texts` with `cleaner`, truncates them to `max_characters`, and splits them into sentences.

    Returns:
        The `(rows, None)` sentences, and `(rows,)` error messages, which are empty for a text that has a sentence.
    """
    texts, is_too_long = clear_overlong_texts(texts, MAX_ARTICLE_CHARACTERS)
    sentences = split_sentences(tf.strings.substr(cleaner(texts), 0, max_characters, unit="UTF8_CHAR"))
    errors = tf.where(sentences.row_lengths() == 0, EMPTY_TEXT_ERROR, "")
    return sentences, tf.where(is_too_long, ARTICLE_TOO_LONG_ERROR, errors)


class Preprocessor(tf.Module):
    """Tokenizes articles and titles according to `copying`, `tokens`, `sentences` and `maximum_length` in `config`."""

    def __init__(self, config: HeadlineConfig) -> None:
        self.cleaner = Cleaner()
        self.use_copying, self.use_syllables = config.copying, config.tokens == "syllables"
        self.use_textrank, self.max_length = config.sentences == "textrank", config.maximum_length

    def __call__(self, texts: tf.Tensor) -> TokenizedArticles:
        """Cleans and tokenizes `(articles,)` raw `texts`, and selects at most `max_length` source tokens of each."""
        sentences, errors = extract_sentences(self.cleaner, texts, MAX_TOKENIZED_CHARACTERS)
        sentence_words = (tokenize_words if self.use_copying else tokenize_alphabetic)(sentences.values)
        kept_indices = find_true_indices(tf.strings.length(sentence_words.values) <= MAX_WORD_BYTES)
        words = tf.gather(sentence_words.values, kept_indices)
        sentence_ids = tf.gather(compute_row_ids(sentence_words), kept_indices)
        tokens, word_indices = self._convert_to_tokens(words)
        words, sentence_ids = tf.gather(words, word_indices), tf.gather(sentence_ids, word_indices)
        article_ids = tf.gather(compute_row_ids(sentences), sentence_ids)
        selected_indices = tf.range(tf.size(tokens))
        if self.use_textrank:
            lengths = tf.math.unsorted_segment_sum(tf.ones_like(sentence_ids), sentence_ids, tf.size(sentences.values))
            is_selected = select_top_sentences(sentences, rank_sentences(sentences), lengths, self.max_length)
            selected_indices = find_true_indices(tf.gather(is_selected, sentence_ids))
        source_indices = tf.RaggedTensor.from_value_rowids(
            selected_indices, tf.gather(article_ids, selected_indices), tf.size(texts), validate=False
        )[:, : self.max_length]
        return TokenizedArticles(sentences, errors, tokens, words, article_ids, sentence_ids, source_indices)

    def tokenize_titles(self, titles: tf.Tensor) -> tf.RaggedTensor:
        """Returns the `(rows, None)` lowercase tokens of `(rows,)` raw `titles`."""
        words = (tokenize_title_words if self.use_copying else tokenize_alphabetic)(self.cleaner.strip_markup(titles))
        tokens, word_indices = self._convert_to_tokens(words.values)
        row_ids = tf.gather(compute_row_ids(words), word_indices)
        return tf.RaggedTensor.from_value_rowids(tokens, row_ids, tf.size(titles))

    def _convert_to_tokens(self, words: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the lowercase tokens of `words`, and the index of each token's word."""
        unique_words, inverse_indices = tf.unique(words)
        if not self.use_syllables:
            return tf.gather(to_lowercase(unique_words), inverse_indices), tf.range(tf.size(words))
        syllables = tf.gather(tokenize_syllables(to_lowercase(unique_words)), inverse_indices)
        return syllables.values, compute_row_ids(syllables)
