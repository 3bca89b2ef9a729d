"""A rule-based part-of-speech tagger that uses closed word lists and the vocabulary's verb flags."""

import enum

import tensorflow as tf

from headline.malay import word_lists
from headline.preprocessing.features import SourceFeatures
from headline.preprocessing.regex_ops import is_full_match, to_lowercase
from headline.preprocessing.vocabulary import Vocabulary


class Tag(enum.IntEnum):
    """A coarse part of speech."""

    NOUN = 0  # The default, which includes names, numerals and adjectives.
    VERB = enum.auto()
    SPEECH_VERB = enum.auto()
    ADVERB = enum.auto()  # Includes auxiliaries.
    PREPOSITION = enum.auto()
    SUBORDINATOR = enum.auto()
    CLAUSE_LINKER = enum.auto()
    COORDINATOR = enum.auto()
    RELATIVIZER = enum.auto()
    TEMPORAL = enum.auto()
    DETERMINER = enum.auto()
    PUNCTUATION = enum.auto()  # A comma, a dash, sentence-final punctuation, or padding.
    SYMBOL = enum.auto()  # Brackets, quotation marks and other non-alphanumeric tokens.


# The first match takes precedence. Most patterns are case-sensitive, because a capitalized word in mid-sentence is
# part of a name.
_TAG_PATTERNS = {
    Tag.SPEECH_VERB: word_lists.SPEECH_VERBS,
    Tag.PREPOSITION: word_lists.PREPOSITIONS,
    Tag.SUBORDINATOR: f"{word_lists.SUBORDINATORS}|{word_lists.CONDITIONALS}",
    Tag.CLAUSE_LINKER: word_lists.CLAUSE_LINKERS,
    Tag.COORDINATOR: word_lists.COORDINATORS,
    Tag.RELATIVIZER: "yang",
    Tag.ADVERB: f"{word_lists.AUXILIARIES}|{word_lists.ADVERBS}",
    Tag.VERB: word_lists.BARE_PREDICATES,
    Tag.TEMPORAL: f"(?i){word_lists.TEMPORAL_WORDS}",
    Tag.DETERMINER: f"(?i){word_lists.DETERMINERS}|{word_lists.HONORIFICS}",
    Tag.PUNCTUATION: r"[,.?!\-]|",
    Tag.SYMBOL: r"[^\pL\pN]+",
}
_PREFIXED_VERB_PATTERN = r"(me[mn]|me[lrwy][aeiou]|di|ber)\p{Ll}{4,}"
_PREVERBAL_PATTERN = f"{word_lists.AUXILIARIES}|tidak|masih|semakin|dilaporkan|didapati|dijangka"


def get_previous(values: tf.Tensor, fill_value: object = False) -> tf.Tensor:
    """Returns the previous word's entry of `(articles, length)` `values`, with `fill_value` for the first word."""
    return tf.pad(values, [(0, 0), (1, 0)], constant_values=fill_value)[:, :-1]


def get_next(values: tf.Tensor) -> tf.Tensor:
    """Returns the next word's entry of `(articles, length)` `values`, with false or 0 for the last word."""
    return tf.pad(values, [(0, 0), (0, 1)])[:, 1:]


class TaggedWords:
    """The tagged source words of a batch, with queries on their context.

    A word mask is a boolean `(articles, length)` tensor. A pair mask is `(articles, length, length)`, and its element
    `[article, i, j]` describes the transition from word `i` to word `j`.

    Args:
        source: The articles.
        vocabulary: Provides the verb flags. An out-of-vocabulary verb is recognized by its prefix.

    Attributes:
        tags: `(articles, length)` values of `Tag`.
        is_sentence_initial: A word mask.
        is_lowercase: A word mask of the words whose case does not indicate a name.
        distances: `(length, length)`, equal to `j - i`.
        is_forward_pair: A pair mask that is true if `j` follows `i` in the same sentence.
    """

    def __init__(self, source: SourceFeatures, vocabulary: Vocabulary) -> None:
        words = source.truecased_words
        lowercase_words, positions = to_lowercase(words), tf.range(tf.shape(words)[1])
        self.is_sentence_initial = source.sentence_indices != get_previous(source.sentence_indices, -1)
        self._sentence_indices = tf.where(source.keys[..., 0] > 0, source.sentence_indices, -1)
        # In an all-uppercase article, case does not indicate names.
        is_all_uppercase = tf.reduce_all(words == tf.strings.upper(words), axis=1, keepdims=True)
        self.is_lowercase = (words == lowercase_words) | is_all_uppercase
        normalized_words = tf.where(self.is_sentence_initial | is_all_uppercase, lowercase_words, words)
        self._unique_words, inverse_indices = tf.unique(tf.reshape(normalized_words, [-1]))
        self._inverse_indices = tf.reshape(inverse_indices, tf.shape(lowercase_words))
        self.distances = positions - positions[:, None]
        is_same_sentence = self._sentence_indices[:, :, None] == self._sentence_indices[:, None]
        self.is_forward_pair = is_same_sentence & (self.distances > 0)
        self.tags = self._assign_tags(source, vocabulary)

    def match_pattern(self, pattern: str) -> tf.Tensor:
        """Returns a word mask of full matches of `pattern`. A sentence-initial word is matched in lowercase."""
        return tf.gather(is_full_match(self._unique_words, pattern), self._inverse_indices)

    def has_tag(self, *tags: Tag) -> tf.Tensor:
        """Returns a word mask of the words that have one of `tags`."""
        return tf.gather([tag in tags for tag in Tag], self.tags)

    def has_between(self, mask: tf.Tensor, min_count: int = 1) -> tf.Tensor:
        """Returns a pair mask that is true if at least `min_count` words of the word `mask` are strictly between."""
        cumulative_counts = tf.cumsum(tf.cast(mask, tf.int32), axis=1)
        return get_previous(cumulative_counts, 0)[:, None] >= (cumulative_counts + min_count)[:, :, None]

    def is_followed_by(self, target: tf.Tensor, barrier: tf.Tensor | None = None) -> tf.Tensor:
        """Returns whether a word in the mask `target` follows in the sentence, with none of `barrier` between."""
        return self._is_nearest_target(target, barrier, forwards=True)

    def is_preceded_by(self, target: tf.Tensor, barrier: tf.Tensor | None = None) -> tf.Tensor:
        """Returns whether a word in the mask `target` precedes in the sentence, with none of `barrier` between."""
        return self._is_nearest_target(target, barrier, forwards=False)

    def is_governor_skipped(self, governors: tf.Tensor, barrier: tf.Tensor, max_distance: int = 2**20) -> tf.Tensor:
        """Returns a pair mask of the transitions that skip the governor of their target word.

        Args:
            governors: A word mask. A word's governor is the nearest of these that precedes it in the sentence.
            barrier: A word mask of the words that end a governor's scope.
            max_distance: The maximum length of the scope, in words.
        """
        positions = self.distances[0][:, None]
        is_in_scope = (
            self.is_forward_pair & governors[..., None] & ~self.has_between(barrier) & (self.distances <= max_distance)
        )
        return tf.reduce_max(tf.where(is_in_scope, positions, -1), axis=1)[:, None] > positions

    def _assign_tags(self, source: SourceFeatures, vocabulary: Vocabulary) -> tf.Tensor:
        unique_tags = tf.zeros_like(self._unique_words, tf.int32)
        for tag, pattern in reversed(_TAG_PATTERNS.items()):
            unique_tags = tf.where(is_full_match(self._unique_words, pattern), int(tag), unique_tags)
        tags, keys = tf.gather(unique_tags, self._inverse_indices), source.keys[..., 0]
        is_known_verb = tf.gather(vocabulary.is_verb, vocabulary.get_ids(keys))
        is_verb = tf.where(keys < vocabulary.size, is_known_verb, self.match_pattern(_PREFIXED_VERB_PATTERN))
        is_verb |= get_previous(self.match_pattern(_PREVERBAL_PATTERN))
        tags = tf.where((tags == Tag.NOUN) & is_verb & self.is_lowercase, int(Tag.VERB), tags)
        # A subordinator before a demonstrative is a time expression, as in `ketika ini`.
        is_temporal = (tags == Tag.SUBORDINATOR) & self.match_pattern(r"\pL+") & get_next(self.match_pattern("ini|itu"))
        return tf.where(is_temporal, int(Tag.TEMPORAL), tags)

    def _is_nearest_target(self, target: tf.Tensor, barrier: tf.Tensor | None, forwards: bool) -> tf.Tensor:
        """Finds each word's nearest target or barrier with a cumulative sum, which avoids a pair mask."""

        def orient_axis(values: tf.Tensor) -> tf.Tensor:
            return tf.reverse(values, [1]) if forwards else tf.identity(values)

        target, sentence_indices = orient_axis(target), orient_axis(self._sentence_indices)
        is_stop = target if barrier is None else target | orient_axis(barrier)
        stop_counts = tf.cumsum(tf.cast(is_stop, tf.int32), axis=1, exclusive=True)
        stop_positions = tf.maximum(tf.searchsorted(stop_counts, stop_counts) - 1, 0)
        is_target = tf.gather(target, stop_positions, batch_dims=1)
        stop_sentence_indices = tf.gather(sentence_indices, stop_positions, batch_dims=1)
        return orient_axis((stop_counts > 0) & is_target & (stop_sentence_indices == sentence_indices))
