"""jieba's precise mode in TensorFlow ops, so that a SavedModel segments words without Python.

All texts are concatenated into one array of code points. jieba segments each block of word characters independently,
so all blocks are scanned in parallel, one character per step.
"""

import math
from typing import Any

import numpy as np
import tensorflow as tf

from pentad.tensor_ops import find_true_indices
from sentiment.preprocessing.hashing import HASH_MULTIPLIERS, build_hash_table, hash_words
from sentiment.preprocessing.segment_ops import Segments, shift_mask_left, shift_right

LOG_ZERO = -math.inf
NOT_IN_DICTIONARY = math.inf  # The score of a string that is neither a word nor the prefix of one.
HMM_STATES = "BEMS"  # In alphabetical order, because jieba breaks ties in favour of the later letter.
BEGIN, END, MIDDLE, SINGLE = range(4)

# Character classes.
NON_WORD, HAN, LETTER, DIGIT, DOT, PERCENT, SYMBOL, DECIMAL_POINT = range(8)
_HAN_RANGE = slice(0x4E00, 0x9FD6)
_SYMBOL_CLASSES = {".": DOT, "%": PERCENT} | dict.fromkeys("+#&_-", SYMBOL)

# The pattern `[a-zA-Z0-9]+(\.\d+)?%?` as a finite automaton. A transition maps a state and a character class to the
# next state and to whether a word starts at that character. An unlisted transition leads to IN_SYMBOLS.
START, IN_WORD, IN_FRACTION, IN_SYMBOLS = range(4)
_WORD_START_TRANSITIONS = {LETTER: (IN_WORD, True), DIGIT: (IN_WORD, True)}
_ASCII_TRANSITIONS: dict[int, dict[int, tuple[int, bool]]] = {
    START: _WORD_START_TRANSITIONS,
    IN_WORD: {
        LETTER: (IN_WORD, False),
        DIGIT: (IN_WORD, False),
        DECIMAL_POINT: (IN_FRACTION, False),
        PERCENT: (START, False),
    },
    IN_FRACTION: {LETTER: (IN_WORD, True), DIGIT: (IN_FRACTION, False), PERCENT: (START, False)},
    IN_SYMBOLS: _WORD_START_TRANSITIONS,
}


class JiebaSegmenter(tf.Module):
    """Segments text exactly as a jieba tokenizer does.

    Args:
        jieba_tokenizer: The `jieba.Tokenizer` whose dictionary is copied.
        forbidden_words: Words that are split into characters if the hidden Markov model (HMM) produces them.
    """

    def __init__(self, jieba_tokenizer: Any, forbidden_words: list[str]) -> None:
        from jieba import finalseg

        word_counts, log_total = jieba_tokenizer.FREQ, math.log(jieba_tokenizer.total)
        scores = np.array([math.log(count) - log_total if count else LOG_ZERO for count in word_counts.values()])
        self.score_table = build_hash_table(hash_words(list(word_counts)), scores, NOT_IN_DICTIONARY)
        self.forbidden_table = build_hash_table(hash_words(forbidden_words), np.ones(len(forbidden_words), np.int32), 0)
        self.unknown_score, self.max_word_length = -log_total, max(map(len, word_counts))
        self.class_table = tf.Variable(_build_class_table(), trainable=False)

        han_characters = map(chr, range(_HAN_RANGE.start, _HAN_RANGE.stop))
        emission_scores = [
            [finalseg.emit_P[state].get(character, finalseg.MIN_FLOAT) for state in HMM_STATES]
            for character in han_characters
        ]
        self.emission_scores = tf.Variable(np.array(emission_scores), trainable=False)
        self.initial_scores = [finalseg.start_P[state] for state in HMM_STATES]
        self.transition_scores = [
            [finalseg.trans_P[previous_state].get(state, LOG_ZERO) for previous_state in HMM_STATES]
            for state in HMM_STATES
        ]

    def __call__(self, code_points: tf.Tensor, is_text_start: tf.Tensor) -> tf.Tensor:
        """Returns `(characters,)` booleans that mark the first character of each word.

        Args:
            code_points: The `(characters,)` code points of all texts, concatenated.
            is_text_start: `(characters,)` booleans that mark the first character of each text.
        """
        classes = tf.gather(self.class_table, tf.minimum(code_points, _HAN_RANGE.stop))
        blocks = Segments(classes != NON_WORD, is_text_start)
        word_lengths = self._find_best_path(code_points, blocks)

        # A run of single-character words is segmented again, unless the whole run is a dictionary word.
        singletons = Segments(word_lengths == 1, is_text_start)
        is_known = tf.math.is_finite(singletons.lookup_words(self.score_table, code_points))
        is_unknown = singletons.mask & ~(singletons.is_first & singletons.is_last) & ~is_known
        han_runs = Segments(is_unknown & (classes == HAN), is_text_start)
        ascii_runs = Segments(is_unknown & (classes != HAN), is_text_start)
        hmm_words = Segments(han_runs.mask, self._decode_hmm(code_points, han_runs))
        is_han_start = hmm_words.is_first | (hmm_words.lookup_words(self.forbidden_table, code_points) > 0)
        is_unknown_start = tf.where(han_runs.mask, is_han_start, _find_ascii_word_starts(classes, ascii_runs))

        is_crlf_end = (code_points == ord("\n")) & shift_right(code_points == ord("\r")) & ~is_text_start
        return tf.where(blocks.mask, tf.where(is_unknown, is_unknown_start, word_lengths > 0), ~is_crlf_end)

    def _find_best_path(self, code_points: tf.Tensor, blocks: Segments) -> tf.Tensor:
        """Returns the `(characters,)` length of the word that starts at each index of the most probable path, or 0."""
        scores = self._compute_word_scores(code_points, blocks)

        def select_best_word(indices: tf.Tensor, suffix_scores: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            path_scores = tf.gather(scores, indices) + suffix_scores
            best_scores = tf.reduce_max(path_scores, axis=1, keepdims=True)
            return tf.concat([best_scores, suffix_scores[:, :-1]], axis=1), _find_last_argmax(path_scores) + 1

        best_lengths = blocks.scan_elements(select_best_word, np.zeros(self.max_word_length), 0, reverse=True)

        def trace_path(indices: tf.Tensor, remaining_length: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            word_length = tf.where(remaining_length == 0, tf.gather(best_lengths, indices), 0)
            return remaining_length + word_length - 1, word_length

        return blocks.scan_elements(trace_path, 0, 0)

    def _compute_word_scores(self, code_points: tf.Tensor, blocks: Segments) -> tf.Tensor:
        """Returns the `(characters, max_word_length)` log probability of the word of each start index and length."""

        def extend_prefixes(length: tf.Tensor, starts: tf.Tensor, keys: tf.Tensor, scores: tf.Tensor) -> Any:
            keys += tf.cast(tf.gather(code_points, starts + length), tf.int64) * tf.gather(HASH_MULTIPLIERS, length)
            prefix_scores = self.score_table.lookup(keys)
            score_indices = tf.stack([starts, tf.fill(tf.shape(starts), length)], axis=1)
            updates = tf.where(prefix_scores == NOT_IN_DICTIONARY, _to_float64(LOG_ZERO), prefix_scores)
            scores = tf.tensor_scatter_nd_update(scores, score_indices, updates)
            is_extensible = (prefix_scores != NOT_IN_DICTIONARY) & ~tf.gather(blocks.is_last, starts + length)
            active_indices = find_true_indices(is_extensible)
            return length + 1, tf.gather(starts, active_indices), tf.gather(keys, active_indices), scores

        starts = find_true_indices(blocks.mask)
        initial_scores = tf.fill([tf.size(code_points), self.max_word_length], _to_float64(LOG_ZERO))
        *_, scores = tf.while_loop(
            lambda length, starts, *_: (length < self.max_word_length) & (tf.size(starts) > 0),
            extend_prefixes,
            (0, starts, tf.zeros_like(starts, tf.int64), initial_scores),
            shape_invariants=tuple(map(tf.TensorShape, [(), (None,), (None,), (None, self.max_word_length)])),
        )
        # A character at which no word starts is a single-character word with a count of 1.
        has_no_word = tf.reduce_max(scores, axis=1, keepdims=True) == LOG_ZERO
        return tf.where(has_no_word & (tf.range(self.max_word_length) == 0), _to_float64(self.unknown_score), scores)

    def _decode_hmm(self, code_points: tf.Tensor, runs: Segments) -> tf.Tensor:
        """Returns `(characters,)` booleans that mark the word starts on the Viterbi path of each of `runs`."""

        def run_forward_step(indices: tf.Tensor, previous_scores: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            emissions = tf.gather(self.emission_scores, tf.gather(code_points, indices) - _HAN_RANGE.start)
            path_scores = previous_scores[:, None] + _to_float64(self.transition_scores) + emissions[..., None]
            is_first = tf.gather(runs.is_first, indices)[:, None]
            initial_scores = _to_float64(self.initial_scores) + emissions
            best_scores = tf.where(is_first, initial_scores, tf.reduce_max(path_scores, axis=2))
            final_states = tf.where(best_scores[:, SINGLE] >= best_scores[:, END], SINGLE, END)
            return best_scores, tf.concat([_find_last_argmax(path_scores), final_states[:, None]], axis=1)

        # For each character: the best predecessor of each state, then the best state if the run ends there.
        backpointers = runs.scan_elements(run_forward_step, np.zeros(len(HMM_STATES)), [0] * (len(HMM_STATES) + 1))

        def run_backward_step(indices: tf.Tensor, states: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            step_backpointers = tf.gather(backpointers, indices)
            states = tf.where(tf.gather(runs.is_last, indices), step_backpointers[:, -1], states)
            return tf.gather(step_backpointers, states, batch_dims=1), states

        states = runs.scan_elements(run_backward_step, 0, 0, reverse=True)
        return runs.is_first | (states == BEGIN) | (states == SINGLE)


def _build_class_table() -> np.ndarray:
    """Returns the character class of each code point. The last entry applies to all higher code points."""
    classes = np.full(_HAN_RANGE.stop + 1, NON_WORD, np.int32)
    classes[_HAN_RANGE] = HAN
    for code_point, character in enumerate(map(chr, range(128))):
        if character.isalnum():
            classes[code_point] = LETTER if character.isalpha() else DIGIT
        else:
            classes[code_point] = _SYMBOL_CLASSES.get(character, NON_WORD)
    return classes


def _find_ascii_word_starts(classes: tf.Tensor, runs: Segments) -> tf.Tensor:
    is_decimal_point = (classes == DOT) & shift_mask_left(classes == DIGIT, False) & ~runs.is_last
    classes = tf.where(is_decimal_point, DECIMAL_POINT, classes)
    transition_table = [
        [transitions.get(class_id, (IN_SYMBOLS, state != IN_SYMBOLS)) for class_id in range(DECIMAL_POINT + 1)]
        for state, transitions in _ASCII_TRANSITIONS.items()
    ]

    def apply_transition(indices: tf.Tensor, states: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        table_indices = tf.stack([states, tf.gather(classes, indices)], axis=1)
        transitions = tf.gather_nd(np.array(transition_table, np.int32), table_indices)
        return transitions[:, 0], transitions[:, 1]

    return runs.scan_elements(apply_transition, START, 0) > 0


def _find_last_argmax(values: tf.Tensor) -> tf.Tensor:
    """Returns the last index of the maximum along the last axis; `tf.argmax` does not specify how it breaks ties."""
    is_maximum = values == tf.reduce_max(values, axis=-1, keepdims=True)
    return tf.reduce_max(tf.where(is_maximum, tf.range(values.shape[-1]), 0), axis=-1)


def _to_float64(values: Any) -> tf.Tensor:
    return tf.constant(values, tf.float64)
