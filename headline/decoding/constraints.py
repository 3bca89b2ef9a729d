"""Decoding constraints, expressed as biases that are added to the model's log-probabilities."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from headline.decoding.candidate_tokens import CandidateTokens
from headline.malay.word_lists import ANAPHORS
from headline.modeling.copy_state import CopyState
from headline.preprocessing.token_ids import END_ID, SPECIAL_TOKENS
from headline.syntax.compression_grammar import MINOR_PENALTY, SEVERE_PENALTY, CompressionGrammar, fill_where
from headline.syntax.pos_tagger import Tag, get_next, get_previous

# Rewards and penalties are in log-probability units. All six values were tuned on validation data.
SELECTION_REWARD, WORD_PENALTY = 15.0, 3.0
MIN_HEADLINE_WORDS, BREVITY_PENALTY = 5, 3.0
LOOKAHEAD_WORDS, EXPECTED_SURPRISAL = 8, 1.0

# After this many syllables, the next one must end the word.
MAX_NONFINAL_SYLLABLES = 7


class Hypotheses(NamedTuple):
    """The partial headlines of a beam search.

    Attributes:
        candidate_indices: `(articles, beams, max_tokens)` indices into `CandidateTokens`, in reverse order so that
            the last token is at index 0, and padded with 0.
        keys: `(articles, beams, max_tokens)`, the vocabulary keys of those candidates.
        word_counts: `(articles, beams)` lengths in words.
        copy_state: The alignment to the source.
    """

    candidate_indices: tf.Tensor
    keys: tf.Tensor
    word_counts: tf.Tensor
    copy_state: CopyState


class GenerationConstraints:
    """The constraints without copying: complete words, a word limit, and no repeated word or syllable bigram.

    Args:
        candidates: The output space.
        max_words: The scalar word limit.
        use_syllables: Whether the tokens are syllables.
    """

    def __init__(self, candidates: CandidateTokens, max_words: tf.Tensor, use_syllables: bool) -> None:
        self._candidates, self._max_words, self._use_syllables = candidates, max_words, use_syllables

    def compute_biases(self, hypotheses: Hypotheses) -> tf.Tensor:
        """Returns `(articles, beams, candidates)` biases for extending `hypotheses`: 0, or -inf if forbidden."""
        blocked_keys = hypotheses.keys
        if self._use_syllables:
            blocked_keys = tf.where(hypotheses.keys[..., 1:] == hypotheses.keys[..., :1], hypotheses.keys[..., :-1], 0)
        keys, word_counts = self._candidates.keys[:, None], self._candidates.word_counts
        is_repeated = tf.reduce_any(keys[..., None] == blocked_keys[:, :, None], axis=-1)
        recent_indices = hypotheses.candidate_indices[..., :MAX_NONFINAL_SYLLABLES]
        is_word_end = (tf.gather(word_counts, recent_indices, batch_dims=1) > 0) | (recent_indices == 0)
        is_incomplete = ~is_word_end[..., 0] | (hypotheses.word_counts == 0)
        is_word_too_long = ~tf.reduce_any(is_word_end, axis=-1, keepdims=True) & (word_counts == 0)[:, None]
        is_forbidden = (keys < len(SPECIAL_TOKENS)) | is_repeated | is_word_too_long
        is_forbidden |= (hypotheses.word_counts >= self._max_words)[..., None]
        return _forbid_where(tf.where(keys == END_ID, is_incomplete[..., None], is_forbidden))


class CopyConstraints:
    """The constraints with copying: only source words, each at most once, along a path that `grammar` allows.

    A number or a name can therefore only be copied verbatim.

    Args:
        candidates: The output space.
        max_words: The scalar word limit.
        grammar: The costs of paths through the source.
        selection_probabilities: `(articles, length)`, the probability that each source word occurs in the title.
    """

    def __init__(
        self,
        candidates: CandidateTokens,
        max_words: tf.Tensor,
        grammar: CompressionGrammar,
        selection_probabilities: tf.Tensor,
    ) -> None:
        self._candidates, self._max_words, self._grammar = candidates, max_words, grammar
        words, roles = grammar.words, grammar.roles
        is_punctuation = words.match_pattern(r"[^\pL\pN]*")
        is_copyable_punctuation = words.match_pattern(",")
        is_copyable_punctuation |= (
            words.match_pattern("-") & get_previous(roles.is_numeral) & get_next(roles.is_numeral)
        )
        rewards = _compute_word_rewards(tf.where(is_punctuation, 0.0, selection_probabilities))
        rewards -= fill_where(words.match_pattern(ANAPHORS), 2 * MINOR_PENALTY)
        is_non_word = is_punctuation | roles.is_speech_verb
        self._rewards = tf.where(is_non_word, _forbid_where(is_punctuation & ~is_copyable_punctuation), rewards)
        self._start_costs = grammar.start_costs - _forbid_where(is_non_word)
        self._end_costs = grammar.end_costs - _forbid_where(is_non_word)
        # A non-verb such as the preposition `berkaitan` keeps its prefix, and a speech verb is output only as a dash.
        is_invariant = words.match_pattern("ber.+") & ~words.has_tag(Tag.VERB, Tag.SPEECH_VERB)
        is_forbidden_form = tf.where(
            candidates.is_derived_form,
            candidates.expand_positions(is_invariant, False),
            candidates.expand_positions(roles.is_speech_verb, False),
        )
        self._static_biases = _forbid_where(is_forbidden_form | (candidates.keys < len(SPECIAL_TOKENS)))[:, None]
        self._future_scores = self._estimate_future_scores()

    def compute_biases(self, hypotheses: Hypotheses) -> tf.Tensor:
        """Returns `(articles, beams, candidates)` biases for extending `hypotheses`; -inf if forbidden."""
        candidates, grammar, roles = self._candidates, self._grammar, self._grammar.roles
        positions = candidates.get_source_positions(hypotheses.candidate_indices)
        is_token = hypotheses.candidate_indices > 0
        last_positions, is_started = positions[..., 0], is_token[..., 0]

        def count_steps_since(word_mask: tf.Tensor) -> tf.Tensor:
            """Returns the number of tokens since a word in `word_mask` was copied; `tf.int32.max` if none was."""
            steps = tf.range(tf.shape(positions)[-1])
            is_match = tf.gather(word_mask, positions, batch_dims=1) & is_token
            return tf.reduce_min(tf.where(is_match, steps, tf.int32.max), -1)

        is_clause_open = count_steps_since(grammar.opens_clause) <= count_steps_since(grammar.closes_clause)
        clause_states = tf.cast(is_clause_open, tf.int32)
        transition_costs = tf.gather(grammar.transition_costs, last_positions, batch_dims=1)
        transition_costs = tf.where(is_started[..., None], transition_costs, self._start_costs[:, None])
        copy_biases = self._rewards[:, None] - transition_costs + _forbid_where(hypotheses.copy_state.coverage > 0)
        # Only the speaker's name may follow a dash, and a clause should not start inside an incomplete one.
        is_after_dash = count_steps_since(roles.is_speech_verb) < tf.int32.max
        copy_biases += _forbid_where(is_after_dash[..., None] & grammar.words.is_lowercase[:, None])
        nests_clause = (is_clause_open & is_started)[..., None] & (grammar.opens_clause & roles.is_connective)[:, None]
        copy_biases -= fill_where(nests_clause, SEVERE_PENALTY)
        copy_biases += tf.gather(self._index_by_previous_state(self._future_scores), clause_states, batch_dims=1)
        new_word_counts = hypotheses.word_counts[..., None] + tf.maximum(candidates.word_counts, 1)[:, None]
        length_biases = _forbid_where(new_word_counts > self._max_words)
        token_biases = candidates.expand_positions(copy_biases, -np.inf) + self._static_biases + length_biases

        missing_word_counts = tf.maximum(tf.minimum(MIN_HEADLINE_WORDS, self._max_words) - hypotheses.word_counts, 0)
        end_biases = _forbid_where(~is_started) - tf.gather(self._end_costs, last_positions, batch_dims=1)
        brevity_penalties = BREVITY_PENALTY * tf.cast(missing_word_counts, tf.float32)
        end_biases -= fill_where(is_clause_open, SEVERE_PENALTY) + brevity_penalties

        # The future score that the previous step added is removed again.
        future_scores = tf.gather(self._future_scores, clause_states, batch_dims=1)
        previous_estimates = tf.where(is_started, tf.gather(future_scores, last_positions, batch_dims=2), 0.0)
        biases = tf.where(tf.range(candidates.count) == END_ID, end_biases[..., None], token_biases)
        return biases - previous_estimates[..., None]

    def _estimate_future_scores(self) -> tf.Tensor:
        """Estimates the best score that a path can still gain after each word, by dynamic programming.

        As in A* search, a hypothesis's score includes this estimate until it ends, which keeps a narrow beam from
        prefixes that have no good completion.

        Returns:
            `(articles, 2, length)`. Axis 1 is the clause state after the word: 0 if closed, and 1 if open.
        """
        end_scores = -tf.minimum(self._end_costs, 4 * SEVERE_PENALTY)[:, None] - [[0.0], [SEVERE_PENALTY]]
        transition_scores = ((self._rewards - EXPECTED_SURPRISAL)[:, None] - self._grammar.transition_costs)[:, None]
        future_scores = end_scores
        for _ in range(LOOKAHEAD_WORDS):
            continuation_scores = transition_scores + self._index_by_previous_state(future_scores)[:, :, None]
            future_scores = tf.maximum(end_scores, tf.reduce_max(continuation_scores, axis=-1))
        return future_scores

    def _index_by_previous_state(self, future_scores: tf.Tensor) -> tf.Tensor:
        """Reindexes axis 1 of `future_scores` by the clause state before each word, instead of after it."""
        closes_clause, opens_clause = self._grammar.closes_clause[:, None], self._grammar.opens_clause[:, None]
        return tf.where(
            closes_clause, future_scores[:, :1], tf.where(opens_clause, future_scores[:, 1:], future_scores)
        )


def _forbid_where(mask: tf.Tensor) -> tf.Tensor:
    return fill_where(mask, -np.inf)


def _compute_word_rewards(selection_probabilities: tf.Tensor) -> tf.Tensor:
    """Normalizes by the article's top probabilities. If all were low, the headline would otherwise be too short."""
    padded = tf.pad(selection_probabilities, [(0, 0), (0, LOOKAHEAD_WORDS)])
    top_mean = tf.reduce_mean(tf.math.top_k(padded, LOOKAHEAD_WORDS).values, axis=1, keepdims=True)
    return SELECTION_REWARD * selection_probabilities * tf.math.rsqrt(top_mean + 1e-6) - WORD_PENALTY
