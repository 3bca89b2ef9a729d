"""Trains or loads character and word embeddings, to initialize an embedding layer."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors, Word2Vec

from pentad.errors import InputError
from pentad.runtime.time_budget import TimeBudget

TIME_BUDGET_FRACTION = 0.15
WINDOW_SIZE = 4
CONTEXT_SMOOTHING_EXPONENT = 0.85


def train_word2vec(
    sentences: Sequence[list[str]],
    embedding_dim: int,
    epochs: int,
    seed: int,
    time_budget: TimeBudget,
    skip_gram: bool = True,
) -> KeyedVectors:
    """Trains word2vec embeddings deterministically.

    Args:
        sentences: The tokens of each sentence.
        embedding_dim: The size of an embedding.
        epochs: The number of shuffled passes over `sentences`.
        seed: The seed of the initialization, the sampling and the shuffling.
        time_budget: Training stops after `TIME_BUDGET_FRACTION` of its remaining time.
        skip_gram: Whether to train skip-gram instead of CBOW.
    """
    deadline = time_budget.elapsed_seconds + TIME_BUDGET_FRACTION * max(time_budget.remaining_seconds, 0)
    # More than one worker would make the result nondeterministic.
    model = Word2Vec(
        vector_size=embedding_dim, sg=int(skip_gram), window=WINDOW_SIZE, min_count=1, seed=seed, workers=1
    )
    model.build_vocab(sentences)
    rng = np.random.default_rng(seed)
    shuffled_sentences = (sentences[index] for _ in range(epochs) for index in rng.permutation(len(sentences)).tolist())
    until_deadline = itertools.takewhile(lambda _: time_budget.elapsed_seconds < deadline, shuffled_sentences)
    model.train(_SinglePassCorpus(until_deadline), total_examples=epochs * len(sentences), epochs=1)
    return model.wv


class _SinglePassCorpus:
    """Wraps an iterator as an iterable. gensim rejects a bare iterator, since it might need several passes."""

    def __init__(self, sentences: Iterator[Sequence[str]]) -> None:
        self.sentences = sentences

    def __iter__(self) -> Iterator[Sequence[str]]:
        return self.sentences


def compute_ppmi_embeddings(
    token_ids: np.ndarray, row_ids: np.ndarray, tokens: Sequence[str], embedding_dim: int, seed: int
) -> KeyedVectors:
    """Computes embeddings as the truncated SVD of the positive pointwise mutual information (PPMI) matrix.

    Skip-gram approximates this factorization, which takes only a fraction of its time.

    Args:
        token_ids: `(token_count,)`, all texts concatenated, as indices into `tokens`.
        row_ids: `(token_count,)`, the index of the text that each token belongs to.
        tokens: The vocabulary.
        embedding_dim: The size of an embedding. If the matrix has fewer singular values, the rest is zero.
        seed: The seed of the randomized SVD.
    """
    from scipy import sparse
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    cooccurrences = sparse.csr_matrix((len(tokens), len(tokens)), dtype=np.float32)
    for distance in range(1, WINDOW_SIZE + 1):
        later_ids, earlier_ids = token_ids[distance:], token_ids[:-distance]
        is_pair = (row_ids[distance:] == row_ids[:-distance]) & (later_ids != earlier_ids)
        weights = np.full(is_pair.sum(), 1 - (distance - 1) / WINDOW_SIZE, np.float32)
        cooccurrences += sparse.csr_matrix((weights, (later_ids[is_pair], earlier_ids[is_pair])), cooccurrences.shape)
    matrix = (cooccurrences + cooccurrences.T).tocoo()
    token_totals = np.bincount(matrix.row, matrix.data, len(tokens)) + 1
    context_probabilities = token_totals**CONTEXT_SMOOTHING_EXPONENT / np.sum(token_totals**CONTEXT_SMOOTHING_EXPONENT)
    # Adding 1 to the expected count keeps two rare tokens that co-occur once from getting a high PMI.
    expected_counts = token_totals[matrix.row] * context_probabilities[matrix.col] + 1
    matrix.data = np.log(np.maximum(matrix.data / expected_counts, 1))
    left_vectors, singular_values, _ = randomized_svd(matrix.tocsr(), embedding_dim, n_iter=3, random_state=seed)
    unit_vectors = normalize(left_vectors * np.sqrt(singular_values))
    embeddings = KeyedVectors(embedding_dim)
    embeddings.add_vectors(list(tokens), np.pad(unit_vectors, [(0, 0), (0, embedding_dim - len(singular_values))]))
    return embeddings


def load_embeddings(path: Path) -> KeyedVectors:
    """Loads `path` in word2vec's text format, or in its binary format if it has a `.bin` suffix. It may be gzipped."""
    try:
        # gensim would download a URL; an absolute path is never parsed as one.
        return KeyedVectors.load_word2vec_format(str(path.resolve(strict=True)), binary=".bin" in path.suffixes)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(
            f"{path} cannot be read as word2vec embeddings ({error}). Pass UTF-8 text whose first line is "
            "`COUNT SIZE`, or the binary format in a file that ends in .bin."
        ) from None


def build_embedding_matrix(embeddings: KeyedVectors, tokens: Sequence[str], stddev: float, seed: int) -> np.ndarray:
    """Builds the initial weights of an embedding layer.

    Args:
        embeddings: The pretrained embeddings, which are centred and scaled to `stddev`.
        tokens: The vocabulary. A token that is not in `embeddings` gets a random normal vector.
        stddev: The standard deviation of the result.
        seed: The seed of the random vectors.

    Returns:
        A float32 matrix of shape `(len(tokens), embeddings.vector_size)`.
    """
    matrix = np.random.default_rng(seed).normal(0, stddev, (len(tokens), embeddings.vector_size))
    known_indices = [index for index, token in enumerate(tokens) if token in embeddings]
    if len(known_indices) > 1:
        known_vectors = embeddings[[tokens[index] for index in known_indices]]
        known_vectors = known_vectors - known_vectors.mean(axis=0)
        matrix[known_indices] = known_vectors * stddev / (known_vectors.std() or 1)
    return matrix.astype(np.float32)
