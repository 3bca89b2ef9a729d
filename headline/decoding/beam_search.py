"""Constrained beam search for a batch of articles, as one TensorFlow loop."""

from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from headline.config import MAX_HEADLINE_WORDS, UNLIMITED_WORD_BUDGET, HeadlineConfig
from headline.decoding.candidate_tokens import CandidateTokens
from headline.decoding.constraints import CopyConstraints, GenerationConstraints, Hypotheses
from headline.model import call_model, get_members
from headline.modeling.copy_state import CopyStateTracker
from headline.preprocessing.features import SourceFeatures
from headline.preprocessing.token_ids import END_ID
from headline.preprocessing.vocabulary import Vocabulary
from headline.syntax.compression_grammar import CompressionGrammar
from headline.syntax.pos_tagger import TaggedWords

# Added to each probability, so that every candidate that the constraints allow has a finite score.
PROBABILITY_EPSILON = 1e-9
# The number of further steps after a finished hypothesis first outscores all live ones. Greedy search takes none.
EXTRA_DECODING_STEPS = 1


class BeamState(NamedTuple):
    """The live hypotheses of each article.

    Attributes:
        scores: `(articles, beams)` in descending order; -inf for an unused beam.
        hypotheses: Their tokens.
        lstm_states: The decoder's hidden state and cell state, each `(articles, beams, units)`.
    """

    scores: tf.Tensor
    hypotheses: Hypotheses
    lstm_states: list[tf.Tensor]


class BeamSearch:
    """Encodes a batch of articles at construction, and decodes it with `find_hypotheses`.

    Args:
        config: The settings.
        model: The ensemble from `build_model`.
        vocabulary: The model's vocabulary.
        source: The articles.
        max_words: The scalar word limit of a headline.

    Attributes:
        candidates: The output space, into which the hypotheses index.
    """

    def __init__(
        self,
        config: HeadlineConfig,
        model: keras.Model,
        vocabulary: Vocabulary,
        source: SourceFeatures,
        max_words: tf.Tensor,
    ) -> None:
        self._config, self._vocabulary, self._max_words = config, vocabulary, max_words
        # All members contribute to content selection. Only the first decodes; more would only slow the search.
        members = get_members(model)
        memories = [member.encode_source(source.build_encoder_inputs(vocabulary)) for member in members]
        self._member, self._memory = members[0], memories[0]
        self.candidates = CandidateTokens(config, vocabulary, source)
        self._tracker = CopyStateTracker(source, config.maximum_length)
        self._constraints: CopyConstraints | GenerationConstraints
        if config.copying:
            selection_probabilities = tf.reduce_mean([tf.sigmoid(memory["wanted"]) for memory in memories], axis=0)
            grammar = CompressionGrammar(TaggedWords(source, vocabulary))
            self._constraints = CopyConstraints(self.candidates, max_words, grammar, selection_probabilities)
        else:
            self._constraints = GenerationConstraints(self.candidates, max_words, config.tokens == "syllables")

    def find_hypotheses(self, beam_width: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Runs the search with `beam_width` beams, and returns the completion of every beam at every step.

        Returns:
            The `(articles, finished)` scores, which are -inf for an invalid completion, and the
            `(articles, finished, max_tokens)` candidate indices in the format of `Hypotheses`.
        """

        def should_continue(step: tf.Tensor, state: BeamState, *_: tf.Tensor) -> tf.Tensor:
            return (step <= self._config.max_headline_tokens) & tf.reduce_any(state.scores > -np.inf)

        def run_step(
            step: tf.Tensor,
            state: BeamState,
            extra_steps: tf.Tensor,
            finished_scores: tf.Tensor,
            finished_indices: tf.Tensor,
        ) -> tuple[tf.Tensor, BeamState, tf.Tensor, tf.Tensor, tf.Tensor]:
            next_state, end_scores = self.extend_beams(state)
            has_best_finished = (extra_steps > 0) | (tf.reduce_max(end_scores, axis=1) >= next_state.scores[:, 0])
            extra_steps += tf.cast(has_best_finished, tf.int32)
            # Each article stops independently, so that its result does not depend on the rest of the batch.
            is_done = extra_steps > tf.minimum(beam_width - 1, EXTRA_DECODING_STEPS)
            next_state = next_state._replace(scores=tf.where(is_done[:, None], -np.inf, next_state.scores))
            if not self._config.copying:  # Length normalization.
                end_scores /= tf.cast(step + 1, tf.float32)
            finished_scores = tf.concat([finished_scores, end_scores], 1)
            finished_indices = tf.concat([finished_indices, state.hypotheses.candidate_indices], 1)
            return step + 1, next_state, extra_steps, finished_scores, finished_indices

        initial_state = self.create_initial_state(beam_width)
        loop_variables = (
            tf.constant(0),
            initial_state,
            initial_state.hypotheses.word_counts[:, 0],  # One zero per article.
            initial_state.scores[:, :0],
            initial_state.hypotheses.candidate_indices[:, :0],
        )
        step_shape, state_shapes, *other_shapes = tf.nest.map_structure(
            lambda tensor: tf.TensorShape([None] * tensor.shape.rank), loop_variables
        )
        state_shapes = state_shapes._replace(lstm_states=[tf.TensorShape([None, None, self._config.units])] * 2)
        return tf.while_loop(should_continue, run_step, loop_variables, (step_shape, state_shapes, *other_shapes))[-2:]

    def create_initial_state(self, beam_width: tf.Tensor) -> BeamState:
        """Returns `beam_width` empty beams. Only the first has a finite score, which prevents duplicate hypotheses."""
        article_count = tf.shape(self.candidates.keys)[0]
        zeros = tf.zeros((article_count, beam_width, self._config.max_headline_tokens), tf.int32)
        hypotheses = Hypotheses(zeros, zeros, zeros[..., 0], self._tracker.create_initial_state(beam_width))
        lstm_states = [tf.tile(self._memory["start"][:, None], (1, beam_width, 1))] * 2
        scores = tf.tile(tf.math.log(tf.one_hot([0], beam_width)), (article_count, 1))
        return BeamState(scores, hypotheses, lstm_states)

    def extend_beams(self, state: BeamState) -> tuple[BeamState, tf.Tensor]:
        """Returns the best one-token extensions of `state`, and the `(articles, beams)` scores of ending it instead."""
        candidates, use_copying = self.candidates, self._config.copying
        probabilities, lstm_states = self.predict_next_token(state)
        if use_copying:  # Training does not specify which occurrence of a word is copied, so their sum is used.
            probabilities = candidates.marginalize_duplicates(probabilities)
        scores = state.scores[..., None] + tf.math.log(probabilities + PROBABILITY_EPSILON)
        scores += self._constraints.compute_biases(state.hypotheses)
        live_scores = tf.where(tf.range(candidates.count) == END_ID, -np.inf, scores)
        if use_copying:  # Hypothesis recombination: those that reach one source position have similar continuations.
            live_scores = tf.where(live_scores < candidates.compute_position_maxima(live_scores), -np.inf, live_scores)
        top_scores, flat_indices = tf.math.top_k(
            tf.reshape(live_scores, (tf.shape(scores)[0], -1)), tf.shape(scores)[1]
        )
        parents, lstm_states = tf.nest.map_structure(
            lambda tensor: tf.gather(tensor, flat_indices // candidates.count, batch_dims=1),
            (state.hypotheses, lstm_states),
        )
        candidate_indices = flat_indices % candidates.count
        keys = tf.gather(candidates.keys, candidate_indices, batch_dims=1)
        hypotheses = Hypotheses(
            tf.concat([candidate_indices[..., None], parents.candidate_indices[..., :-1]], axis=-1),
            tf.concat([keys[..., None], parents.keys[..., :-1]], axis=-1),
            parents.word_counts + tf.gather(candidates.word_counts, candidate_indices, batch_dims=1),
            self._tracker.update_state(parents.copy_state, keys) if use_copying else parents.copy_state,
        )
        return BeamState(top_scores, hypotheses, lstm_states), scores[..., END_ID]

    def predict_next_token(self, state: BeamState) -> tuple[tf.Tensor, list[tf.Tensor]]:
        """Runs one decoder step on `state`. The beams occupy the axis that holds the time steps in training.

        Returns:
            The `(articles, beams, candidates)` probabilities, and the next LSTM states.
        """
        hypotheses = state.hypotheses
        inputs = {"last": self._vocabulary.get_ids(tf.maximum(hypotheses.keys[..., 0], END_ID))}
        if self._config.copying:
            inputs["room"] = tf.where(
                self._max_words < MAX_HEADLINE_WORDS,
                tf.maximum(self._max_words - hypotheses.word_counts, 0),
                UNLIMITED_WORD_BUDGET,
            )
            inputs |= self._tracker.build_decoder_inputs(hypotheses.copy_state)
        decoder_inputs = self._member.compute_decoder_inputs(inputs, self._memory)
        flat_inputs, *flat_states = (
            tf.reshape(tensor, (-1, tensor.shape[-1])) for tensor in (decoder_inputs, *state.lstm_states)
        )
        state_shape = (*tf.unstack(tf.shape(state.scores)), self._config.units)
        _, flat_states = self._member.decoder.lstm.cell(flat_inputs, flat_states)
        lstm_states = [tf.reshape(flat_state, state_shape) for flat_state in flat_states]
        logits = call_model(self._member.output_head, inputs, self._memory, {"hidden": lstm_states[0]})["logits"]
        return tf.nn.softmax(logits), lstm_states
