"""Truecasing and detokenization: names keep their case, and other sentence-initial words are lowercased."""

import tensorflow as tf

from headline.preprocessing.index_ops import shift_right
from headline.preprocessing.preprocessor import TokenizedArticles
from headline.preprocessing.regex_ops import apply_rewrites, is_full_match
from headline.preprocessing.tokenizer import NBSP

# The word shapes. Their values are model inputs, so they are part of the stored format.
LOWERCASE, TITLE_CASE, UPPERCASE, NUMERIC, PUNCTUATION, MIXED_CASE = range(6)
# The first match takes precedence.
_SHAPE_PATTERNS = {
    NUMERIC: r".*\pN.*",
    PUNCTUATION: r"\PL+",
    LOWERCASE: r"\P{Lu}+",
    TITLE_CASE: r"\p{Lu}\P{Lu}*",
    UPPERCASE: r"\P{Ll}+",
}


def compute_word_shapes(words: tf.Tensor) -> tf.Tensor:
    """Returns the shape, such as `TITLE_CASE`, of each of the `(tokens,)` `words`."""
    unique_words, inverse_indices = tf.unique(words)
    shapes = tf.fill(tf.shape(unique_words), MIXED_CASE)
    for shape, pattern in reversed(_SHAPE_PATTERNS.items()):
        shapes = tf.where(is_full_match(unique_words, pattern), shape, shapes)
    return tf.gather(shapes, inverse_indices)


def is_sentence_initial(tokenized: TokenizedArticles) -> tf.Tensor:
    """Returns whether each of the `(tokens,)` tokens of `tokenized` starts a sentence or a quotation."""
    is_first = tokenized.sentence_ids != shift_right(tokenized.sentence_ids, -1)
    previous_tokens = shift_right(tokenized.tokens, "")
    return is_first | (previous_tokens == "“") | (shift_right(is_first, False) & (previous_tokens == '"'))


def truecase_words(
    tokenized: TokenizedArticles, word_shapes: tf.Tensor, type_ids: tf.Tensor, vocabulary_spellings: tf.Tensor
) -> tf.Tensor:
    """Returns the `(tokens,)` words of `tokenized` in the case that they would have in mid-sentence.

    Args:
        tokenized: The articles.
        word_shapes: `(tokens,)`, from `compute_word_shapes`.
        type_ids: `(tokens,)` ids that are equal for equal tokens of one article.
        vocabulary_spellings: `(tokens,)`, the most frequent spelling in the training data, or "" for an unknown
            token. A mid-sentence occurrence in the same article takes precedence.
    """
    is_initial, token_count = is_sentence_initial(tokenized), tf.size(tokenized.words)
    first_medial_indices = tf.math.unsorted_segment_min(
        tf.where(is_initial, token_count, tf.range(token_count)), type_ids, token_count
    )
    article_spellings = tf.gather(tf.concat([tokenized.words, [""]], axis=0), tf.gather(first_medial_indices, type_ids))
    spellings = tf.where(article_spellings != "", article_spellings, vocabulary_spellings)
    next_shapes = tf.concat([word_shapes, [LOWERCASE]], axis=0)[1:]
    is_common_word = (
        is_initial & (word_shapes == TITLE_CASE) & (spellings == tokenized.tokens) & (next_shapes != TITLE_CASE)
    )
    # Many newspapers print an article's first word in uppercase.
    is_article_initial = tokenized.article_ids != shift_right(tokenized.article_ids, -1)
    is_uppercase_lead = is_article_initial & (word_shapes == UPPERCASE) & (spellings != "")
    return tf.where(is_common_word | is_uppercase_lead, spellings, tokenized.words)


def detokenize_headlines(headlines: tf.Tensor) -> tf.Tensor:
    """Attaches punctuation in the space-delimited `headlines`, and capitalizes each unless it starts like `iPhone`."""
    headlines = apply_rewrites(headlines, [(" ([,:?])", r"\1"), (NBSP, " ")])
    first_letters = tf.strings.substr(headlines, 0, 1, unit="UTF8_CHAR")
    capitalized = tf.strings.upper(first_letters, encoding="utf-8") + apply_rewrites(headlines, [("^.", "")])
    return tf.where(is_full_match(headlines, r"[^\p{Lu} ]+( .*)?"), capitalized, headlines)
