"""The tagger of opinion targets in TensorFlow ops: its dictionary features and its predicted tags."""

import keras
import numpy as np
import tensorflow as tf

from pentad.tensor_ops import find_true_indices
from pentad.text.chinese_resources import load_jieba_dictionary
from sentiment.aspects.model import BEGIN, FREQUENCY_BIN_EDGES, INSIDE, OUTSIDE, POS_PREFIXES
from sentiment.modeling.ensemble import EncodedPosts
from sentiment.preprocessing.input_format import MAX_NGRAM_ORDER, PADDING_ID
from sentiment.preprocessing.lexicon_features import build_word_table, compute_ngram_keys
from sentiment.preprocessing.segment_ops import shift_left
from sentiment.preprocessing.tokenizer import Tokenizer, Tokens

MIN_WORD_COUNT = 10
MAX_TARGET_TOKENS = 10
MIN_TARGET_PROBABILITY = 0.35


class TargetTagger:
    """The Keras `model`, with a table of the short words in jieba's dictionary as `tokenizer` splits them.

    The table shows the model where words start and end, which it cannot learn from a few thousand texts.
    """

    def __init__(self, model: keras.Model, tokenizer: Tokenizer) -> None:
        self.model = model
        entries = load_jieba_dictionary()
        entries = entries[
            (entries["count"] >= MIN_WORD_COUNT) & (np.strings.str_len(entries["word"]) <= MAX_NGRAM_ORDER)
        ]
        entries = entries[np.argsort(entries["count"], kind="stable")]
        pos_ids = np.argmax([np.strings.startswith(entries["tag"], prefix) for prefix in POS_PREFIXES], axis=0)
        classes = 1 + pos_ids * (len(FREQUENCY_BIN_EDGES) + 1) + np.digitize(entries["count"], FREQUENCY_BIN_EDGES)
        self.word_table = build_word_table(tokenizer, entries["word"].tolist(), classes.tolist())

    def compute_features(self, tokens: Tokens, encoded: EncodedPosts) -> tf.Tensor:
        """Returns the `(tokens + 1, FEATURE_COUNT)` model inputs of `tokens`, aligned with `encoded.token_ids`."""
        ending_words = [self.word_table.lookup(keys) for keys in compute_ngram_keys(tokens.keys)]
        starting_words = [shift_left(ending_words[offset], offset) for offset in range(1, MAX_NGRAM_ORDER)]
        word_classes = tf.pad(tf.stack([*ending_words, *starting_words], axis=1), [[0, 1], [0, 0]])
        return tf.concat([encoded.token_ids[:, None], word_classes], axis=1)

    def predict_tags(self, tokens: Tokens, encoded: EncodedPosts) -> tf.Tensor:
        """Returns the `(tokens,)` tags of `tokens`, whose ids are `encoded`. All rows are padded to one batch."""
        row_count, features = tf.size(tokens.errors), self.compute_features(tokens, encoded)

        def run_model() -> tf.Tensor:
            inputs = tf.gather(features, encoded.compute_token_indices(tf.range(row_count)))
            mask = inputs[..., 0] != PADDING_ID
            padded_tags = tf.reshape(decode_tags(self.model(inputs), mask), [-1])
            return tf.gather(padded_tags, find_true_indices(tf.reshape(mask, [-1])))

        return tf.cond(row_count > 0, run_model, lambda: tf.zeros(0, tf.int32))


def decode_tags(logits: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """Returns the `(batch, time)` tags of the spans that are probable as a whole.

    The most probable tag of each token would instead give a part of a word wherever the model is uncertain.

    Args:
        logits: The `(batch, time, len(TAGS))` outputs of the model.
        mask: `(batch, time)` booleans; false for padding.
    """
    probabilities = tf.nn.softmax(logits) * tf.cast(mask, tf.float32)[..., None]
    begin, inside = probabilities[..., BEGIN], probabilities[..., INSIDE]
    # The probability that a target continues after each token, given that the token is in one.
    continuation = tf.minimum(tf.pad(inside[:, 1:], [[0, 0], [0, 1]]) / (begin + inside + 1e-6), 1)
    offsets = tf.range(MAX_TARGET_TOKENS)
    window_indices = tf.range(tf.shape(mask)[1])[:, None] + offsets
    windows = tf.gather(tf.pad(continuation, [[0, 0], [0, MAX_TARGET_TOKENS]]), window_indices, axis=1)
    span_probabilities = begin[..., None] * tf.math.cumprod(windows, axis=-1, exclusive=True) * (1 - windows)
    is_start = tf.reduce_max(span_probabilities, axis=-1) > MIN_TARGET_PROBABILITY
    last_offsets = tf.where(is_start, tf.argmax(span_probabilities, -1, tf.int32), 0)
    # Entry j of a token's window is for the token `MAX_TARGET_TOKENS - j` steps before it.
    earlier_offsets = tf.gather(tf.pad(last_offsets, [[0, 0], [MAX_TARGET_TOKENS, 0]]), window_indices, axis=1)
    is_inside = tf.reduce_any(earlier_offsets >= MAX_TARGET_TOKENS - offsets, axis=-1)
    return tf.where(is_inside, INSIDE, tf.where(is_start, BEGIN, OUTSIDE))
