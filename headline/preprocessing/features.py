"""Converts tokenized articles to the padded tensors that the model and the beam search take."""

from typing import NamedTuple

import tensorflow as tf

from headline.preprocessing.index_ops import find_unique_pairs
from headline.preprocessing.preprocessor import TokenizedArticles
from headline.preprocessing.token_ids import SYLLABLE_BUCKET_COUNT, TOKEN_FEATURE_CARDINALITY, TOKEN_FEATURE_COUNT
from headline.preprocessing.tokenizer import tokenize_syllables
from headline.preprocessing.truecasing import compute_word_shapes, is_sentence_initial, truecase_words
from headline.preprocessing.vocabulary import Vocabulary


class SourceFeatures(NamedTuple):
    """The source tokens of a batch of articles, right-padded with 0 or "".

    Attributes:
        keys: `(articles, length, forms)` vocabulary keys: that of the token, then those of its headline forms.
        token_features: `(articles, length, TOKEN_FEATURE_COUNT)` indices into one shared embedding table.
        syllable_ids: `(articles, length, SYLLABLES_PER_TOKEN)` hash buckets.
        sentence_indices: `(articles, length)`, the index of the token's sentence in its article.
        truecased_words: `(articles, length)`, the token's word as it is spelled in a headline.
    """

    keys: tf.Tensor
    token_features: tf.Tensor
    syllable_ids: tf.Tensor
    sentence_indices: tf.Tensor
    truecased_words: tf.Tensor

    def select_rows(self, row_indices: tf.Tensor) -> "SourceFeatures":
        """Returns the articles at `row_indices`, padded only to the longest of them."""
        lengths = tf.math.count_nonzero(tf.gather(self.keys, row_indices)[..., 0], 1, dtype=tf.int32)
        padded_length = tf.maximum(tf.reduce_max(lengths), 1)
        return SourceFeatures(*(tf.gather(field, row_indices)[:, :padded_length] for field in self))

    def build_encoder_inputs(self, vocabulary: Vocabulary) -> dict[str, tf.Tensor]:
        """Returns the encoder's inputs by their stored names, with the keys converted to ids in `vocabulary`."""
        return {"ids": vocabulary.get_ids(self.keys), "traits": self.token_features, "syllables": self.syllable_ids}


def extract_features(tokenized: TokenizedArticles, vocabulary: Vocabulary, length: int) -> SourceFeatures:
    """Returns the features of the source tokens in `tokenized`, with keys from `vocabulary`, padded to `length`."""
    article_ids = tokenized.article_ids
    keys = vocabulary.lookup_keys(tokenized.tokens)
    ids = vocabulary.get_ids(keys)
    type_ids, first_indices = find_unique_pairs(article_ids, keys)
    word_shapes = compute_word_shapes(tokenized.words)
    vocabulary_spellings = tf.where(keys == ids, tf.gather(vocabulary.spellings, ids), "")
    truecased_words = truecase_words(tokenized, word_shapes, type_ids, vocabulary_spellings)
    sentence_indices = tokenized.sentence_ids - tf.gather(tokenized.sentences.row_starts(), article_ids)
    token_indices = tf.range(tf.size(keys))
    article_lengths = tf.math.bincount(article_ids)
    bigram_ids = find_unique_pairs(type_ids, tf.concat([type_ids, [0]], axis=0)[1:])[0]
    # In order: word shape, sentence index, position, term frequency, bigram frequency, whether this is the first
    # occurrence, article length, and frequency rank in the vocabulary.
    token_features = [
        2 * word_shapes + tf.cast(is_sentence_initial(tokenized), tf.int32),
        sentence_indices,
        _bucketize_log(token_indices - tf.gather(tf.cumsum(article_lengths, exclusive=True), article_ids), 3),
        _bucketize_log(tf.gather(tf.math.bincount(type_ids), type_ids), 3),
        _bucketize_log(tf.gather(tf.math.bincount(bigram_ids), bigram_ids), 3),
        tf.cast(tf.gather(first_indices, type_ids) == token_indices, tf.int32),
        _bucketize_log(tf.gather(article_lengths, article_ids), 1.5),
        tf.where(keys == ids, _bucketize_log(ids, 1.4), 0),
    ]

    def gather_source(values: tf.Tensor) -> tf.Tensor:
        return tf.gather(values, tokenized.source_indices.values)

    def pad_rows(values: tf.Tensor) -> tf.Tensor:
        return tokenized.source_indices.with_values(values).to_tensor(shape=[None, length, *values.shape[1:]])

    form_keys = tf.gather(vocabulary.form_keys, gather_source(ids))
    # A capitalized word is a name, which has no other forms even if it is spelled like a verb.
    form_keys *= tf.cast(gather_source(truecased_words == tokenized.tokens), tf.int32)[:, None]
    flat_features = SourceFeatures(
        keys=tf.concat([gather_source(keys)[:, None], form_keys], axis=1),
        token_features=tf.minimum(gather_source(tf.stack(token_features, axis=1)), TOKEN_FEATURE_CARDINALITY - 1)
        + TOKEN_FEATURE_CARDINALITY * tf.range(TOKEN_FEATURE_COUNT),
        syllable_ids=_hash_syllables(gather_source(tokenized.tokens)),
        sentence_indices=gather_source(sentence_indices),
        truecased_words=gather_source(truecased_words),
    )
    return SourceFeatures(*map(pad_rows, flat_features))


def _bucketize_log(counts: tf.Tensor, scale: float) -> tf.Tensor:
    return tf.cast(scale * tf.math.log1p(tf.cast(counts, tf.float32)), tf.int32)


def _hash_syllables(tokens: tf.Tensor) -> tf.Tensor:
    """Hashes the first two syllables and the last. They contain the affixes, which show a rare word's word class."""
    unique_tokens, inverse_indices = tf.unique(tokens)
    syllables = tokenize_syllables(tf.strings.regex_replace(unique_tokens, r"\d", "0"))
    first, last = syllables.row_starts(), syllables.row_limits() - 1
    selected = tf.gather(syllables.values, tf.stack([first, tf.minimum(first + 1, last), last], axis=1))
    buckets = tf.strings.to_hash_bucket_fast(selected + tf.constant(["1", "2", "3"]), SYLLABLE_BUCKET_COUNT)
    return tf.gather(tf.cast(buckets, tf.int32), inverse_indices)
