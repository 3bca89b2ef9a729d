"""Maps names to ids inside a SavedModel, and suggests similar names for unknown ones."""

from collections.abc import Sequence

import tensorflow as tf

from kgnas.inference.ranking import map_query_slices
from pentad.tensor_ops import compute_row_ids, decode_code_points, find_true_indices, to_string_tensor

NGRAM_BUCKET_COUNT = 16381  # A prime.
SUGGESTION_COUNT = 3
MAX_QUOTED_CHARACTERS = 200


class NameTable(tf.Module):
    """A hash table from each of `names` to its index.

    Attributes:
        size: The number of names.
        names: The `(size,)` string variable of the names.
    """

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        self.size, keys = len(names), to_string_tensor(names)
        self.names = tf.Variable(keys, trainable=False)
        self.table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, tf.range(self.size)), -1)

    def lookup_ids(self, names: tf.Tensor) -> tf.Tensor:
        """Returns the index of each of the stripped `names`, or -1 for an unknown one."""
        return self.table.lookup(tf.strings.strip(names))


def build_unknown_name_errors(
    name_type: str, names: tf.Tensor, is_unknown: tf.Tensor, known_names: tf.Tensor
) -> tf.Tensor:
    """Returns `(rows,)` error messages that suggest the most similar known names.

    Args:
        name_type: "entity" or "relation".
        names: The `(rows,)` requested names.
        is_unknown: The `(rows,)` mask of rows that get a message. The others get "".
        known_names: The names to suggest from.
    """

    def build_messages() -> tf.Tensor:
        rows = find_true_indices(is_unknown)
        truncated_names = tf.strings.substr(tf.gather(names, rows), 0, MAX_QUOTED_CHARACTERS, unit="UTF8_CHAR")
        unique_names, inverse_indices = tf.unique(truncated_names)
        suggestions = tf.gather(_suggest_names(unique_names, known_names), inverse_indices)
        separators = tf.where(suggestions == "", "", "; nearest: ")
        messages = tf.strings.join([f'unknown {name_type} "', truncated_names, '"', separators, suggestions])
        return tf.scatter_nd(rows[:, None], messages, tf.shape(names))

    return tf.cond(tf.reduce_any(is_unknown), build_messages, lambda: tf.fill(tf.shape(names), ""))


def _suggest_names(names: tf.Tensor, known_names: tf.Tensor) -> tf.Tensor:
    """Returns the most similar `known_names` for each of `names`, quoted and joined.

    The similarity is the cosine of character n-grams: one sparse matrix multiplication is much faster than computing
    edit distances.
    """
    known_count, ngram_indices = tf.size(known_names), _hash_ngrams(known_names)
    rows = ngram_indices[:, 0]
    ngram_counts = tf.math.unsorted_segment_sum(tf.ones_like(rows, tf.float32), rows, known_count)
    weights = tf.gather(tf.math.rsqrt(ngram_counts), rows)
    known_features = tf.SparseTensor(
        tf.cast(ngram_indices, tf.int64), weights, tf.cast([known_count, NGRAM_BUCKET_COUNT], tf.int64)
    )

    def suggest_for_slice(slice_names: tf.Tensor) -> list[tf.Tensor]:
        transposed_indices = _hash_ngrams(slice_names)[:, ::-1]
        ones = tf.ones_like(transposed_indices[:, 0], tf.float32)
        features = tf.minimum(tf.scatter_nd(transposed_indices, ones, [NGRAM_BUCKET_COUNT, tf.size(slice_names)]), 1)
        similarities = tf.transpose(tf.sparse.sparse_dense_matmul(known_features, features))
        top = tf.math.top_k(similarities, tf.minimum(SUGGESTION_COUNT, known_count))
        quoted_names = tf.ragged.boolean_mask('"' + tf.gather(known_names, top.indices) + '"', top.values > 0)
        return [tf.strings.reduce_join(quoted_names, axis=1, separator=", ")]

    return map_query_slices(suggest_for_slice, [names], known_count + NGRAM_BUCKET_COUNT, [tf.string])[0]


def _hash_ngrams(names: tf.Tensor) -> tf.Tensor:
    """Returns the `(ngrams, 2)` row and bucket of each bigram and trigram of the lower-cased, space-padded `names`."""
    normalized_names = tf.strings.regex_replace(tf.strings.lower(names, "utf-8"), "[_/#]", " ")
    code_points = decode_code_points(" " + normalized_names + " ")
    rows, unigrams = compute_row_ids(code_points), code_points.values % NGRAM_BUCKET_COUNT
    bigrams = (unigrams[:-1] * 131 + unigrams[1:]) % NGRAM_BUCKET_COUNT
    trigrams = (bigrams[:-1] * 131 + unigrams[2:]) % NGRAM_BUCKET_COUNT
    indices = [
        tf.gather(tf.stack([rows[offset:], buckets], axis=1), find_true_indices(rows[offset:] == rows[:-offset]))
        for offset, buckets in ((1, bigrams), (2, trigrams))
    ]
    return tf.concat(indices, axis=0)
