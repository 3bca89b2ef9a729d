"""The output space of a decoding step: the generated tokens, then each headline form of each source position."""

import tensorflow as tf

from headline.config import HeadlineConfig
from headline.preprocessing.features import SourceFeatures
from headline.preprocessing.index_ops import find_unique_pairs
from headline.preprocessing.tokenizer import count_words
from headline.preprocessing.vocabulary import Vocabulary


def build_candidate_keys(config: HeadlineConfig, vocabulary: Vocabulary, source: SourceFeatures) -> tf.Tensor:
    """Returns the `(articles, candidates)` key in `vocabulary` of each logit of a `config` model on `source`."""
    article_count = tf.shape(source.keys)[0]
    generated_keys = tf.tile(tf.range(vocabulary.generated_count)[None], (article_count, 1))
    if not config.copying:
        return generated_keys
    return tf.concat([generated_keys, tf.reshape(source.keys, (article_count, -1))], axis=1)


class CandidateTokens:
    """The candidates for each article in `source`, in the order of the logits of a `config` model with `vocabulary`.

    Attributes:
        count: The scalar number of candidates per article.
        keys: `(articles, candidates)` vocabulary keys.
        spellings: `(articles, candidates)` output strings.
        word_counts: `(articles, candidates)`, the number of words that each candidate adds to a headline.
        is_derived_form: `(candidates,)`, whether a copy differs from its source word. It is undefined for a generated
            token.
    """

    def __init__(self, config: HeadlineConfig, vocabulary: Vocabulary, source: SourceFeatures) -> None:
        self._generated_count, self._form_count = vocabulary.generated_count, source.keys.shape[-1]
        self.keys = build_candidate_keys(config, vocabulary, source)
        article_count, self.count = tf.unstack(tf.shape(self.keys))
        self.is_derived_form = (tf.range(self.count) - self._generated_count) % self._form_count > 0
        self.spellings = tf.tile(vocabulary.spellings[None, : self._generated_count], (article_count, 1))
        if config.copying:
            forms = tf.strings.lower(tf.gather(vocabulary.spellings, source.keys[..., 1:]))
            copies = tf.reshape(tf.concat([source.truecased_words[..., None], forms], axis=-1), (article_count, -1))
            self.spellings = tf.concat([tf.strings.lower(self.spellings), copies], axis=1)
        unique_spellings, inverse_indices = tf.unique(tf.reshape(self.spellings, [-1]))
        unique_word_counts = count_words(unique_spellings, config.tokens == "syllables")
        self.word_counts = tf.gather(unique_word_counts, tf.reshape(inverse_indices, (article_count, self.count)))
        article_ids = tf.range(article_count * self.count) // self.count
        self._type_ids, first_indices = find_unique_pairs(article_ids, tf.reshape(self.keys, [-1]))
        self._type_count = tf.size(first_indices)

    def get_source_positions(self, candidate_indices: tf.Tensor) -> tf.Tensor:
        """Returns the source position that each of `candidate_indices` copies, or 0 for a generated token."""
        return tf.maximum(candidate_indices - self._generated_count, 0) // self._form_count

    def expand_positions(self, position_values: tf.Tensor, generated_value: object) -> tf.Tensor:
        """Expands `(..., length)` `position_values` to `(..., candidates)`; generated tokens get `generated_value`."""
        positions = tf.range(self.count - self._generated_count) // self._form_count
        copy_values = tf.gather(position_values, positions, axis=-1)
        padding = [(0, 0)] * (position_values.shape.rank - 1) + [(self._generated_count, 0)]
        return tf.pad(copy_values, padding, constant_values=generated_value)

    def compute_position_maxima(self, scores: tf.Tensor) -> tf.Tensor:
        """Reduces `(articles, beams, candidates)` `scores` over all beams and all forms of each source position.

        Returns:
            `(articles, 1, candidates)`, the maximum for each candidate's position, or 0 for a generated token.
        """
        copy_maxima = tf.reduce_max(scores[..., self._generated_count :], axis=1)
        maxima = tf.reduce_max(tf.reshape(copy_maxima, (tf.shape(copy_maxima)[0], -1, self._form_count)), axis=-1)
        return self.expand_positions(maxima, 0.0)[:, None]

    def marginalize_duplicates(self, probabilities: tf.Tensor) -> tf.Tensor:
        """Replaces each of `(articles, beams, candidates)` `probabilities` by the sum over candidates with its key."""
        article_count, beam_width, _ = tf.unstack(tf.shape(probabilities))
        by_candidate = tf.reshape(tf.transpose(probabilities, (0, 2, 1)), (-1, beam_width))
        sums = tf.gather(tf.math.unsorted_segment_sum(by_candidate, self._type_ids, self._type_count), self._type_ids)
        return tf.transpose(tf.reshape(sums, (article_count, self.count, beam_width)), (0, 2, 1))
