"""Reranks finished hypotheses into a diverse n-best list, with a supporting sentence and a review flag for each."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from headline.config import HeadlineConfig
from headline.malay.syllables import WORD_END_MARKER
from headline.malay.word_lists import ALLEGATION_CUES, NEGATION_CUES
from headline.preprocessing.features import SourceFeatures
from headline.preprocessing.regex_ops import apply_rewrites, is_full_match, split_texts, to_lowercase
from headline.preprocessing.truecasing import detokenize_headlines
from headline.preprocessing.vocabulary import Vocabulary

SHORTLIST_SIZE_PER_HEADLINE = 8
# In the units of the beam search's scores.
REVIEW_PENALTY, SIMILARITY_PENALTY = 4.0, 40.0
_CUE_PATTERNS = [rf"(?i)(?:.*[^\pL\pN-])?(?:{cues})(?:[^\pL\pN-].*)?" for cues in (NEGATION_CUES, ALLEGATION_CUES)]


class RankedHeadlines(NamedTuple):
    """`(articles, headlines)` tensors, best first, padded with "" and false. The field names are signature outputs.

    Attributes:
        headline: The detokenized text.
        support: The sentence that contains most of its words.
        review: Whether the two differ in negation or allegation, or the headline has a word that the source lacks.
    """

    headline: tf.Tensor
    support: tf.Tensor
    review: tf.Tensor


class Reranker:
    """Selects the headlines of a batch of articles.

    Args:
        config: The settings.
        vocabulary: The model's vocabulary.
        source: The articles.
        sentences: `(articles, sentences)` strings, into which `source.sentence_indices` index.
    """

    def __init__(
        self, config: HeadlineConfig, vocabulary: Vocabulary, source: SourceFeatures, sentences: tf.Tensor
    ) -> None:
        self._vocabulary, self._source, self._sentences = vocabulary, source, sentences
        self._use_syllables, self._use_copying = config.tokens == "syllables", config.copying

    def select_headlines(
        self, scores: tf.Tensor, candidate_indices: tf.Tensor, spellings: tf.Tensor, headline_count: tf.Tensor
    ) -> RankedHeadlines:
        """Returns the best distinct headlines of each article.

        Args:
            scores: `(articles, finished)`, from `BeamSearch.find_hypotheses`.
            candidate_indices: `(articles, finished, max_tokens)`, from the same call.
            spellings: `(articles, candidates)`, from `CandidateTokens`.
            headline_count: The scalar number of headlines per article.
        """
        shortlist_size = tf.minimum(SHORTLIST_SIZE_PER_HEADLINE * headline_count, tf.shape(scores)[1])
        scores, shortlist = tf.math.top_k(scores, shortlist_size)
        candidate_indices = tf.reverse(tf.gather(candidate_indices, shortlist, batch_dims=1), [-1])
        is_token = (candidate_indices > 0) & (scores > -np.inf)[..., None]
        tokens = tf.where(is_token, tf.gather(spellings, candidate_indices, batch_dims=1), "")
        texts = tf.strings.reduce_join(tokens, axis=-1, separator="" if self._use_syllables else " ")
        if self._use_syllables:
            texts = apply_rewrites(texts, [(WORD_END_MARKER, " ")])
        texts = tf.strings.strip(texts)

        word_mask, alignments = self._align_words(texts)
        support, needs_review = self._find_support(texts, word_mask, alignments)
        scores -= REVIEW_PENALTY * tf.cast(needs_review, tf.float32)
        coverage = tf.reduce_max(alignments, axis=2)
        order, is_valid = _select_diverse_hypotheses(scores, to_lowercase(texts), coverage, headline_count)
        texts, support, needs_review = (
            tf.gather(tensor, order, batch_dims=1) for tensor in (texts, support, needs_review)
        )
        headlines = tf.where(is_valid, detokenize_headlines(texts), "")
        return RankedHeadlines(headlines, tf.where(is_valid, support, ""), is_valid & needs_review)

    def _align_words(self, texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Matches the words of the `(articles, headlines)` space-delimited `texts` to source positions.

        Returns:
            An `(articles, headlines, words)` mask that is false at padding, and `(articles, headlines, words, length)`
            alignments that are 1 where a source position has the word in any form.
        """
        words = split_texts(to_lowercase(tf.reshape(texts, [-1])), " ")
        keys = words.with_values(self._vocabulary.lookup_keys(words.values)).to_tensor(-1)
        keys = tf.reshape(keys, (*tf.unstack(tf.shape(texts)), tf.shape(keys)[1]))
        if self._use_copying:
            source_keys = self._source.keys
        else:
            source_keys = self._vocabulary.lookup_keys(to_lowercase(self._source.truecased_words))[..., None]
        matches = [keys[..., None] == form_keys[:, None, None] for form_keys in tf.unstack(source_keys, axis=-1)]
        return keys >= 0, tf.cast(tf.reduce_any(matches, axis=0), tf.float32)

    def _find_support(
        self, texts: tf.Tensor, word_mask: tf.Tensor, alignments: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the `support` and `review` of `RankedHeadlines` for `texts` and the results of `_align_words`."""
        position_sentences = tf.one_hot(self._source.sentence_indices, tf.shape(self._sentences)[1])
        is_in_sentence = tf.einsum("ahwp,aps->ahws", alignments, position_sentences) > 0
        support_indices = tf.argmax(tf.math.count_nonzero(is_in_sentence, axis=2), axis=-1)
        cue_mismatches = [
            is_full_match(texts, pattern)
            != tf.gather(is_full_match(self._sentences, pattern), support_indices, batch_dims=1)
            for pattern in _CUE_PATTERNS
        ]
        # Only a model without copying can output a word that is not in the source.
        has_hallucination = tf.reduce_any(word_mask & ~tf.reduce_any(is_in_sentence, axis=-1), axis=-1)
        support = tf.gather(self._sentences, support_indices, batch_dims=1)
        return support, tf.reduce_any([*cue_mismatches, has_hallucination], axis=0)


def _select_diverse_hypotheses(
    scores: tf.Tensor, texts: tf.Tensor, coverage: tf.Tensor, count: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Selects `count` distinct hypotheses by maximal marginal relevance, with the cosine similarity of `coverage`.

    Args:
        scores: `(articles, hypotheses)`.
        texts: `(articles, hypotheses)`, for removing duplicates.
        coverage: `(articles, hypotheses, length)`, 1 at the source positions that a hypothesis uses.
        count: The scalar number of selections.

    Returns:
        The `(articles, count)` selected indices, and a mask that is false where no hypothesis was left.
    """
    coverage = tf.math.l2_normalize(tf.maximum(coverage, 0), axis=-1)
    similarities = tf.matmul(coverage, coverage, transpose_b=True)

    def select_next(state: tuple[tf.Tensor, ...], _: tf.Tensor) -> tuple[tf.Tensor, ...]:
        remaining_scores, max_similarities = state[:2]
        marginal_scores = remaining_scores - SIMILARITY_PENALTY * max_similarities
        index = tf.argmax(marginal_scores, axis=1, output_type=tf.int32)
        is_duplicate = texts == tf.gather(texts, index, batch_dims=1)[:, None]
        remaining_scores = tf.where(is_duplicate, -np.inf, remaining_scores)
        max_similarities = tf.maximum(max_similarities, tf.gather(similarities, index, batch_dims=1))
        return remaining_scores, max_similarities, index, tf.reduce_max(marginal_scores, 1)

    initial_state = scores, tf.zeros_like(scores), tf.zeros_like(scores[:, 0], tf.int32), scores[:, 0]
    *_, indices, selected_scores = tf.scan(select_next, tf.range(count), initial_state)
    return tf.transpose(indices), tf.transpose(selected_scores > -np.inf)
