"""The vocabulary: each token's most frequent spelling, its headline forms and whether it is a verb."""

import collections
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from headline.config import HeadlineConfig
from headline.malay.morphology import FORM_COUNT, derive_headline_forms, is_derived_verb
from headline.malay.word_lists import AUXILIARIES
from headline.preprocessing.index_ops import shift_right
from headline.preprocessing.preprocessor import TokenizedChunk
from headline.preprocessing.regex_ops import is_full_match, to_lowercase
from headline.preprocessing.token_ids import CONNECTIVES, SPECIAL_TOKENS, UNKNOWN_ID
from headline.preprocessing.truecasing import is_sentence_initial
from pentad.tensor_ops import to_string_tensor

MAX_VOCABULARY_SIZE = 50_000
OOV_BUCKET_COUNT = 2**30
# A word is tagged as a verb if more than this fraction of its occurrences follow an auxiliary.
VERB_FRACTION_THRESHOLD = 0.05


class Vocabulary(tf.Module):
    """Maps tokens to keys and ids.

    A known token's key and id are both its index in `spellings`. An out-of-vocabulary token has the id `UNKNOWN_ID`,
    but its key is `size` plus a hash, so that the copy mechanism can still tell such tokens apart.

    Args:
        spellings: The most frequent mid-sentence spelling of each token.
        form_keys: For each token, the key of each of its headline forms, or 0 for a missing form.
        is_verb: Whether each token is a verb.
        generated_count: The number of leading tokens that the model can score without copying them.
    """

    def __init__(
        self,
        spellings: Sequence[str],
        form_keys: Sequence[Sequence[int]],
        is_verb: Sequence[bool],
        generated_count: int,
    ) -> None:
        self.size, self.generated_count = len(spellings), generated_count
        self.spellings = tf.Variable(to_string_tensor(spellings), trainable=False)
        self.form_keys = tf.Variable(np.array(form_keys, np.int32), trainable=False)
        self.is_verb = tf.Variable(is_verb, trainable=False)
        tokens = to_lowercase(to_string_tensor(spellings))
        self.table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(tokens, tf.range(self.size)), -1)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Vocabulary":
        """Returns the vocabulary in `stored`, the content of `vocabulary.json`."""
        return cls(stored["spellings"], stored["forms"], stored["verbs"], stored["generated"])

    def to_json(self) -> dict[str, Any]:
        """Returns the content of `vocabulary.json`, with the keys of format version 1."""
        return {
            "spellings": self.decode_spellings(),
            "forms": self.form_keys.numpy().tolist(),
            "verbs": self.is_verb.numpy().tolist(),
            "generated": self.generated_count,
        }

    def lookup_keys(self, tokens: tf.Tensor) -> tf.Tensor:
        """Returns the int32 key of each of the lowercase `tokens`."""
        indices = self.table.lookup(tokens)
        hashes = tf.cast(tf.strings.to_hash_bucket_fast(tokens, OOV_BUCKET_COUNT), tf.int32)
        return tf.where(indices >= 0, indices, self.size + hashes)

    def get_ids(self, keys: tf.Tensor) -> tf.Tensor:
        """Returns `keys` with `UNKNOWN_ID` for each out-of-vocabulary key."""
        return tf.where(keys < self.size, keys, UNKNOWN_ID)

    def decode_spellings(self) -> list[str]:
        """Returns `spellings` as Python strings."""
        return _decode_strings(self.spellings)


def build_vocabulary(config: HeadlineConfig, chunks: Iterable[TokenizedChunk]) -> Vocabulary:
    """Returns the vocabulary of the tokens that occur at least `config.minimum_count` times in `chunks`."""
    token_counts: collections.Counter[str] = collections.Counter()
    title_counts: collections.Counter[str] = collections.Counter()
    spelling_counts: collections.Counter[str] = collections.Counter()
    post_auxiliary_counts: collections.Counter[str] = collections.Counter()
    for tokenized, titles in chunks:
        title_counts.update(_count_tokens(titles.values))
        if config.copying:
            token_counts.update(_count_tokens(tokenized.tokens))
            follows_auxiliary = shift_right(is_full_match(tokenized.tokens, AUXILIARIES), False)
            post_auxiliary_counts.update(_count_tokens(tokenized.tokens[follows_auxiliary]))
            spelling_counts.update(_count_tokens(tokenized.words[~is_sentence_initial(tokenized)]))
        else:
            token_counts.update(_count_tokens(tf.gather(tokenized.tokens, tokenized.source_indices.values)))
    token_counts += title_counts
    frequent_counts = {
        token: count for token, count in token_counts.most_common(MAX_VOCABULARY_SIZE) if count >= config.minimum_count
    }
    generated_tokens = (
        CONNECTIVES
        if config.copying
        else [token for token in frequent_counts if title_counts[token] >= config.minimum_count]
    )
    tokens = list(dict.fromkeys([*SPECIAL_TOKENS, *generated_tokens, *frequent_counts]))

    form_keys = np.zeros((len(tokens), FORM_COUNT - 1 if config.copying else 0), np.int32)
    if config.copying:
        token_keys = {token: key for key, token in enumerate(tokens)}
        form_keys[:] = [
            [token_keys.get(form, 0) for form in derive_headline_forms(token, frequent_counts)] for token in tokens
        ]
    is_verb = [
        post_auxiliary_counts[token] > VERB_FRACTION_THRESHOLD * token_counts[token] + 0.5
        or is_derived_verb(token, token_counts)
        for token in tokens
    ]
    top_spellings = _find_top_spellings(spelling_counts)
    spellings = [top_spellings.get(token, token) for token in tokens]
    return Vocabulary(spellings, form_keys.tolist(), is_verb, len(SPECIAL_TOKENS) + len(generated_tokens))


def _find_top_spellings(spelling_counts: collections.Counter[str]) -> dict[str, str]:
    """Returns the most frequent spelling of each lowercase token."""
    rarest_first = [spelling for spelling, _ in reversed(spelling_counts.most_common())]
    return dict(zip(_decode_strings(to_lowercase(to_string_tensor(rarest_first))), rarest_first, strict=True))


def _count_tokens(tokens: tf.Tensor) -> dict[str, int]:
    unique_tokens, _, counts = tf.unique_with_counts(tokens)
    return dict(zip(_decode_strings(unique_tokens), counts.numpy().tolist(), strict=True))


def _decode_strings(strings: tf.Tensor) -> list[str]:
    return [string.decode() for string in strings.numpy()]
