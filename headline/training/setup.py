"""Prepares a training run: filters and splits the articles, and builds the vocabulary, the model and the examples."""

from collections.abc import Iterator, Sequence

import keras
import numpy as np
import tensorflow as tf

from headline.config import HeadlineConfig
from headline.data.examples import Article
from headline.inference.export_module import HeadlineExportModule
from headline.model import build_model, get_token_embeddings
from headline.preprocessing.features import SourceFeatures, extract_features
from headline.preprocessing.preprocessor import Preprocessor, TokenizedChunk
from headline.preprocessing.token_ids import END_ID
from headline.preprocessing.tokenizer import count_words
from headline.preprocessing.vocabulary import Vocabulary, build_vocabulary
from headline.training.trainer import EncodedExamples
from pentad.console import log
from pentad.data.chunking import iter_chunks
from pentad.data.dataset_splits import DatasetSplits
from pentad.data.filtering import filter_valid_examples
from pentad.data.splitting import find_connected_groups, split_train_validation
from pentad.tensor_ops import to_string_tensor
from pentad.text.word_embeddings import build_embedding_matrix, compute_ppmi_embeddings

EMBEDDING_STDDEV = 0.4
DEDUPLICATION_PREFIX_BYTES = 200


def split_articles(
    splits: DatasetSplits[Article], config: HeadlineConfig, preprocessor: Preprocessor
) -> tuple[list[Article], list[Article]]:
    """Returns the distinct valid training articles of `splits`, and the valid validation articles.

    If `splits` has no validation set, `config.development_share` of the training articles are held out. Articles with
    the same title, or the same prefix after cleaning by `preprocessor`, stay in the same split.
    """
    valid_articles = _filter_valid_articles(preprocessor, splits.examples["train"])
    articles = list({article.content: article for article in valid_articles}.values())
    if "dev" in splits.examples:
        return articles, _filter_valid_articles(preprocessor, splits.examples["dev"])
    title_keys = [article.title.casefold() for article in articles]
    groups = find_connected_groups(compute_deduplication_keys(preprocessor, articles), title_keys)
    return split_train_validation(articles, [""] * len(articles), groups, config.development_share, config.seed)


def compute_deduplication_keys(preprocessor: Preprocessor, articles: Sequence[Article]) -> list[bytes]:
    """Returns the prefix of each of `articles` after cleaning by `preprocessor`, which is equal for a reprint."""
    cleaned_chunks = (
        preprocessor.cleaner(to_string_tensor([article.text for article in chunk])) for chunk in iter_chunks(articles)
    )
    return [text[:DEDUPLICATION_PREFIX_BYTES].lower() for texts in cleaned_chunks for text in texts.numpy()]


def prepare_training(
    config: HeadlineConfig,
    preprocessor: Preprocessor,
    train_articles: Sequence[Article],
    validation_articles: Sequence[Article],
) -> tuple[HeadlineExportModule, EncodedExamples, EncodedExamples]:
    """Seeds the random generators from `config`, and builds the vocabulary and the model from `train_articles`.

    The token embeddings of a copying model are frozen, so checkpoints omit them and a resumed run recomputes them.

    Returns:
        The export module with `preprocessor` and the untrained model, and the encoded `train_articles` and
        `validation_articles`.
    """
    keras.utils.set_random_seed(config.seed)
    train_chunks = list(tokenize_chunks(preprocessor, train_articles))
    vocabulary = build_vocabulary(config, train_chunks)
    model = build_model(config, vocabulary.size, vocabulary.generated_count)
    if config.copying:
        log.info(f"Computing embeddings for {vocabulary.size:,} words.")
        initial_embeddings = initialize_embeddings(config, vocabulary, train_chunks)
        for embeddings in get_token_embeddings(model):
            embeddings.assign(initial_embeddings)
    train_examples = encode_examples(config, vocabulary, train_chunks)
    validation_examples = encode_examples(config, vocabulary, list(tokenize_chunks(preprocessor, validation_articles)))
    return HeadlineExportModule(config, preprocessor, vocabulary, model), train_examples, validation_examples


def tokenize_chunks(preprocessor: Preprocessor, articles: Sequence[Article]) -> Iterator[TokenizedChunk]:
    """Yields the texts and titles of `articles`, tokenized by `preprocessor` in chunks of bounded size."""
    for chunk in iter_chunks(articles):
        texts, titles = zip(*(article.content for article in chunk), strict=True)
        yield preprocessor(to_string_tensor(texts)), preprocessor.tokenize_titles(to_string_tensor(titles))


def encode_examples(
    config: HeadlineConfig, vocabulary: Vocabulary, chunks: Sequence[TokenizedChunk]
) -> EncodedExamples:
    """Encodes and concatenates `chunks` with `vocabulary`. Titles are truncated to `config.max_headline_tokens`."""
    chunk_sources = [extract_features(tokenized, vocabulary, config.maximum_length) for tokenized, _ in chunks]
    titles = tf.concat([titles for _, titles in chunks], axis=0)[:, : config.max_headline_tokens]
    ragged_keys = titles.with_values(vocabulary.lookup_keys(titles.values))
    title_keys = tf.concat([ragged_keys, tf.fill((ragged_keys.nrows(), 1), END_ID)], axis=1).to_tensor()
    word_counts = titles.with_values(count_words(titles.values, config.tokens == "syllables"))
    remaining_word_counts = tf.cumsum(word_counts.to_tensor(shape=title_keys.shape), axis=1, reverse=True)
    source = SourceFeatures(*(tf.concat(field, axis=0) for field in zip(*chunk_sources, strict=True)))
    return EncodedExamples(source, title_keys, remaining_word_counts)


def initialize_embeddings(
    config: HeadlineConfig, vocabulary: Vocabulary, chunks: Sequence[TokenizedChunk]
) -> np.ndarray:
    """Returns a `(vocabulary.size, config.vector_dim)` matrix from the truncated SVD of the PPMI matrix.

    Co-occurrences are counted in the titles and in all sentences of `chunks`, not only in the source tokens.
    """
    token_groups = [tokens for tokenized, titles in chunks for tokens in (tokenized.tokens, titles.values)]
    # Titles get negative row ids, so that no window spans a sentence and a title.
    row_ids = [ids for tokenized, titles in chunks for ids in (tokenized.sentence_ids, -1 - titles.value_rowids())]
    token_ids = np.concatenate([vocabulary.get_ids(vocabulary.lookup_keys(tokens)) for tokens in token_groups])
    spellings = vocabulary.decode_spellings()
    embeddings = compute_ppmi_embeddings(token_ids, np.concatenate(row_ids), spellings, config.vector_dim, config.seed)
    return build_embedding_matrix(embeddings, spellings, EMBEDDING_STDDEV, config.seed)


def _filter_valid_articles(preprocessor: Preprocessor, articles: Sequence[Article]) -> list[Article]:
    errors: list[str] = []
    for tokenized, titles in tokenize_chunks(preprocessor, articles):
        source_lengths, title_lengths = tokenized.source_indices.row_lengths().numpy(), titles.row_lengths().numpy()
        errors += map(_describe_row_error, tokenized.errors.numpy(), source_lengths, title_lengths, strict=True)
    return filter_valid_examples(articles, errors, "Each row needs a text and a title")


def _describe_row_error(text_error: bytes, source_length: int, title_length: int) -> str:
    if text_error:
        return text_error.decode()
    if not title_length:
        return "the title has no words"
    return "" if source_length else "the text has no words"
