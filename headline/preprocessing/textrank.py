"""Lead-biased TextRank for a batch of articles, in TensorFlow ops."""

import tensorflow as tf

from headline.preprocessing.index_ops import find_unique_pairs
from headline.preprocessing.regex_ops import to_lowercase
from headline.preprocessing.tokenizer import tokenize_alphabetic
from pentad.tensor_ops import compute_row_ids

DAMPING_FACTOR = 0.85
ITERATION_COUNT = 30
MIN_DEGREE = 1e-6


def rank_sentences(sentences: tf.RaggedTensor) -> tf.Tensor:
    """Computes the TextRank score of each sentence within its article.

    Edge weights are the cosine similarities of TF-IDF vectors. Power iteration converges regardless of the initial
    scores, so the lead bias is in the teleport distribution instead, which is proportional to 1 / n² for sentence n.

    Args:
        sentences: `(articles, None)` strings.

    Returns:
        One score per element of `sentences.values`: 1 for an article's first sentence, and less for the others.
    """
    article_ids, sentence_count = compute_row_ids(sentences), tf.size(sentences.values)
    positions = tf.range(sentence_count) - tf.gather(sentences.row_starts(), article_ids)
    words = tokenize_alphabetic(to_lowercase(sentences.values))
    word_sentences = compute_row_ids(words)
    # A term is a distinct word of one article. An entry is a non-zero element of the sentence-term matrix.
    word_terms, term_starts = find_unique_pairs(tf.gather(article_ids, word_sentences), tf.unique(words.values).idx)
    word_entries, entry_starts = find_unique_pairs(word_sentences, word_terms)
    entry_sentences, entry_terms = tf.gather(word_sentences, entry_starts), tf.gather(word_terms, entry_starts)

    def sum_by_sentence(entry_values: tf.Tensor) -> tf.Tensor:
        return tf.math.unsorted_segment_sum(entry_values, entry_sentences, sentence_count)

    def broadcast_term_sums(entry_values: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.math.unsorted_segment_sum(entry_values, entry_terms, tf.size(term_starts)), entry_terms)

    def broadcast_article_sums(sentence_values: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.math.unsorted_segment_sum(sentence_values, article_ids, sentences.nrows()), article_ids)

    term_counts = tf.math.bincount(word_entries, dtype=tf.float32)
    article_sizes = tf.gather(broadcast_article_sums(tf.ones(sentence_count)), entry_sentences)
    tfidf = term_counts * (tf.math.log((1 + article_sizes) / (1 + broadcast_term_sums(tf.ones_like(term_counts)))) + 1)
    tfidf /= tf.gather(tf.sqrt(sum_by_sentence(tfidf**2)), entry_sentences)

    def multiply_by_similarities(sentence_values: tf.Tensor) -> tf.Tensor:
        """The similarity matrix, with a zero diagonal, is never materialized, so time and memory are linear."""
        weighted = tfidf * tf.gather(sentence_values, entry_sentences)
        return sum_by_sentence(tfidf * (broadcast_term_sums(weighted) - weighted))

    degrees = multiply_by_similarities(tf.ones(sentence_count))
    teleport = tf.cast(positions + 1, tf.float32) ** -2
    teleport /= broadcast_article_sums(teleport)

    def run_iteration(step: tf.Tensor, scores: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        propagated = multiply_by_similarities(tf.where(degrees > MIN_DEGREE, scores / degrees, 0.0))
        return step + 1, tf.ensure_shape((1 - DAMPING_FACTOR) * teleport + DAMPING_FACTOR * propagated, [None])

    shape_invariants = (tf.TensorShape([]), tf.TensorShape([None]))
    scores = tf.while_loop(lambda step, _: step < ITERATION_COUNT, run_iteration, (0, teleport), shape_invariants)[1]
    return tf.where(positions == 0, 1.0, scores / broadcast_article_sums(scores))


def select_top_sentences(
    sentences: tf.RaggedTensor, scores: tf.Tensor, costs: tf.Tensor, budget: tf.Tensor
) -> tf.Tensor:
    """Selects each article's sentences in descending order of score, until their total cost reaches `budget`.

    Args:
        sentences: `(articles, None)` strings.
        scores: One score from 0 to 1 per element of `sentences.values`.
        costs: One int32 cost per element, such as its token count.
        budget: The scalar limit per article. The last selected sentence may exceed it.

    Returns:
        A boolean mask over `sentences.values`.
    """
    article_ids = compute_row_ids(sentences)
    order = tf.argsort(2 * tf.cast(article_ids, tf.float64) - tf.cast(scores, tf.float64), stable=True)
    preceding_costs = tf.cumsum(tf.gather(costs, order), exclusive=True)
    preceding_costs -= tf.gather(preceding_costs, tf.gather(sentences.row_starts(), article_ids))
    return tf.gather(preceding_costs < budget, tf.math.invert_permutation(order))
