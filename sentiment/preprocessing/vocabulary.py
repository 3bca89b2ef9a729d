"""The tokens that have an embedding, and the initial values of those embeddings."""

import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from pentad.runtime.time_budget import TimeBudget
from pentad.tensor_ops import compute_row_ids
from pentad.text.word_embeddings import build_embedding_matrix, compute_ppmi_embeddings, train_word2vec
from sentiment.config import SentimentConfig
from sentiment.data.examples import Post
from sentiment.preprocessing.hashing import build_hash_table
from sentiment.preprocessing.input_format import RESERVED_TOKENS, UNKNOWN_ID
from sentiment.preprocessing.tokenizer import MENTION, PLACEHOLDER_TOKENS, URL, Tokenizer, Tokens

MAX_VOCABULARY_SIZE = 50_000
EMBEDDING_STD = 0.3
# A large corpus needs fewer epochs, so word2vec processes at most about this many tokens.
MAX_WORD2VEC_TOKENS = 12_000_000
# In a post, a space has the function of a comma.
_BERT_REPLACEMENTS = {
    **dict.fromkeys(RESERVED_TOKENS, ""),
    PLACEHOLDER_TOKENS[MENTION]: "@",
    PLACEHOLDER_TOKENS[URL]: "http",
    " ": "，",
}


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    """The mapping between hash keys, token ids and token strings.

    Attributes:
        tokens: The string of each token id: `RESERVED_TOKENS`, then the others in descending order of frequency.
        keys: The int64 hash key of each token after the reserved ones.
    """

    tokens: list[str]
    keys: np.ndarray

    @classmethod
    def from_corpus(cls, posts: Sequence[Post], tokens: Tokens, tokenizer: Tokenizer, min_count: int) -> "Vocabulary":
        """Returns the vocabulary of the `tokens` that `tokenizer` found at least `min_count` times in `posts`."""
        keys, first_indices, counts = np.unique(tokens.keys.values, return_index=True, return_counts=True)
        size = min(np.count_nonzero(counts >= min_count), MAX_VOCABULARY_SIZE)
        kept_indices = np.argsort(-counts, kind="stable")[:size]
        row_ids, starts, ends = (
            values.numpy()[first_indices[kept_indices]]
            for values in (compute_row_ids(tokens.keys), tokens.starts, tokens.ends)
        )
        token_strings = [
            PLACEHOLDER_TOKENS.get(key) or tokenizer.normalize_text(posts[row_id].text[start:end])
            for key, row_id, start, end in zip(keys[kept_indices], row_ids, starts, ends, strict=True)
        ]
        return cls([*RESERVED_TOKENS, *token_strings], keys[kept_indices])

    @classmethod
    def from_tokens(cls, tokens: Sequence[str], tokenizer: Tokenizer) -> "Vocabulary":
        """Returns the vocabulary whose `tokens` a run with `tokenizer` stored."""
        return cls(list(tokens), tokenizer.compute_token_keys(tokens[len(RESERVED_TOKENS) :]))

    def merge(self, other: "Vocabulary") -> "Vocabulary":
        """Returns this vocabulary followed by the tokens that only `other` has, so that the token ids are unchanged."""
        is_new = ~np.isin(other.keys, self.keys)
        new_tokens = itertools.compress(other.tokens[len(RESERVED_TOKENS) :], is_new)
        return Vocabulary([*self.tokens, *new_tokens], np.concatenate([self.keys, other.keys[is_new]]))

    @property
    def bert_tokens(self) -> list[str]:
        """`tokens`, with each special token replaced by a string that a pretrained encoder can embed."""
        return [_BERT_REPLACEMENTS.get(token, token) for token in self.tokens]

    def build_id_table(self) -> tf.lookup.StaticHashTable:
        """Returns a table from hash keys to int32 token ids, with `UNKNOWN_ID` as the default."""
        token_ids = np.arange(len(RESERVED_TOKENS), len(self.tokens), dtype=np.int32)
        return build_hash_table(self.keys, token_ids, UNKNOWN_ID)

    def initialize_embeddings(
        self, token_keys: tf.RaggedTensor, config: SentimentConfig, time_budget: TimeBudget
    ) -> np.ndarray:
        """Trains embeddings on token co-occurrence, with `config.vector_method`.

        Args:
            token_keys: The `(rows, None)` hash keys of the corpus.
            config: The run's settings.
            time_budget: The run's time budget, of which word2vec uses a small fraction.

        Returns:
            A `(len(tokens), config.vector_dim)` matrix. The reserved rows are zero, so that an unknown token has the
            same embedding as one that dropout removed.
        """
        token_ids = self.build_id_table().lookup(token_keys.values).numpy()
        is_known = token_ids != UNKNOWN_ID
        token_ids, row_ids = token_ids[is_known], compute_row_ids(token_keys).numpy()[is_known]
        id_strings = [str(token_id) for token_id in range(len(self.tokens))]
        if not len(token_ids):
            return np.zeros((len(id_strings), config.vector_dim), np.float32)
        if config.vector_method == "counts":
            embeddings = compute_ppmi_embeddings(token_ids, row_ids, id_strings, config.vector_dim, config.seed)
        else:
            row_starts = np.flatnonzero(np.diff(row_ids)) + 1
            sentences = [list(words) for words in np.split(np.array(id_strings, object)[token_ids], row_starts)]
            epoch_count = min(config.vector_epochs, max(MAX_WORD2VEC_TOKENS // len(token_ids), 1))
            embeddings = train_word2vec(
                sentences, config.vector_dim, epoch_count, config.seed, time_budget, skip_gram=False
            )
        matrix = build_embedding_matrix(embeddings, id_strings, EMBEDDING_STD, config.seed)
        matrix[: len(RESERVED_TOKENS)] = 0
        return matrix
