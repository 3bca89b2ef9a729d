"""Prepares training: filters and splits the posts, and builds the vocabulary, embeddings, n-gram model and trainer."""

import dataclasses
import re
from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf
from scipy.special import softmax

from pentad.console import log
from pentad.data.dataset_splits import DatasetSplits
from pentad.data.filtering import filter_known_labels, filter_valid_examples
from pentad.data.labels import encode_labels, find_canonical_labels, normalize_label
from pentad.data.splitting import split_train_validation
from pentad.distillation.pretrained_bert import PretrainedBert
from pentad.distillation.pseudo_labelling import PseudoLabels
from pentad.errors import InputError
from pentad.runtime.time_budget import TimeBudget
from pentad.tables.schema import format_cell
from pentad.text.weibo import REPOST_MARKER_PATTERN
from sentiment.config import SentimentConfig
from sentiment.data.examples import Post
from sentiment.model import build_model, get_embedding_matrix
from sentiment.modeling.ensemble import EncodedPosts, Ensemble
from sentiment.modeling.ngram_classifier import FOLD_COUNT, NgramClassifier, NgramParameters, NgramTrainingSet
from sentiment.preprocessing.lexicon_features import FeatureExtractor
from sentiment.preprocessing.tokenizer import Tokenizer, Tokens
from sentiment.preprocessing.vocabulary import Vocabulary
from sentiment.training.trainer import SentimentTrainer, TrainingData, ValidationData

MAX_LABEL_COUNT = 100
MAX_SUBCLASS_VALUES = 20


def prepare_train_validation(
    splits: DatasetSplits[Post], config: SentimentConfig, tokenizer: Tokenizer
) -> tuple[list[Post], list[Post]]:
    """Returns the valid, deduplicated training posts and the valid validation posts.

    If `splits` has no `dev`, `config.development_share` of the training set is held out. Posts for which `tokenizer`
    gives the same tokens are then in the same split.
    """
    valid_posts = _filter_valid_posts(tokenizer, splits.examples["train"])
    unique_posts: dict[tuple[str, str], Post] = {}
    for post in valid_posts:
        unique_posts.setdefault((post.text, normalize_label(post.label)), post)
    posts = list(unique_posts.values())
    if duplicate_count := len(valid_posts) - len(posts):
        log.info(f"Skipped {duplicate_count:,} duplicate training rows.")
    find_labels(posts)  # Rejects an incorrect label column before any further work.
    if "dev" in splits.examples:
        return posts, _filter_valid_posts(tokenizer, splits.examples["dev"])
    # Every subclass must remain in the training set, because the refitted n-gram model needs the same evidence columns.
    strata = [f"{normalize_label(post.label)}\t{_get_subclass_value(post, config.subclass_column)}" for post in posts]
    groups = compute_deduplication_keys(tokenizer.tokenize_posts(posts))
    return split_train_validation(posts, strata, groups, config.development_share, config.seed)


def find_labels(posts: Sequence[Post]) -> list[str]:
    """Returns the class names of `posts`. Raises `InputError` unless there are 2 to `MAX_LABEL_COUNT`."""
    row_labels = (post.label for post in posts)
    return list(find_canonical_labels(row_labels, "label", MAX_LABEL_COUNT, posts[0].row.source_name).values())


def compute_deduplication_keys(tokens: Tokens) -> list[bytes]:
    """Returns one key per row of `tokens`, equal for equal token sequences, such as those of a post and its repost."""
    return [row.tobytes() for row in np.split(tokens.keys.values.numpy(), tokens.keys.row_splits.numpy()[1:-1])]


def split_reposts(posts: Sequence[Post]) -> list[Post]:
    """Returns one post per distinct text in the repost chains of `posts`; quoted text is useful for embeddings too."""
    post_by_text = {text: post for post in posts for text in re.split(REPOST_MARKER_PATTERN, post.text)}
    return [dataclasses.replace(post, text=text) for text, post in post_by_text.items()]


def build_trainer(
    config: SentimentConfig,
    tokenizer: Tokenizer,
    training_posts: Sequence[Post],
    validation_posts: Sequence[Post],
    unlabelled_posts: Sequence[Post],
    time_budget: TimeBudget,
    *,
    has_checkpoint: bool = False,
    pretrained: PretrainedBert | None = None,
    pseudo_labels: PseudoLabels[Post] | None = None,
) -> tuple[SentimentTrainer, NgramParameters | None]:
    """Seeds the random generators, builds the network, and fits the n-gram model.

    Args:
        config: The model's settings.
        tokenizer: The tokenizer for `config`.
        training_posts: The labelled training set.
        validation_posts: The validation set. Posts with a label that is not in the training set are ignored.
        unlabelled_posts: Additional text for the vocabulary and the embeddings.
        time_budget: The run's time budget.
        has_checkpoint: Whether the weights will be restored from a checkpoint, so that no embeddings are trained.
        pretrained: The encoder to fine-tune instead of `config.network`, or None.
        pseudo_labels: Additional training posts with a teacher's logits, or None.

    Returns:
        The trainer, and the parameters of the n-gram model, which are None without `config.ngrams`.
    """
    keras.utils.set_random_seed(config.seed)
    labels = find_labels(training_posts)
    corpus = split_reposts([*training_posts, *unlabelled_posts])
    if pretrained:  # Every character in the encoder's vocabulary gets an embedding, however rare it is in the corpus.
        character_posts = [dataclasses.replace(corpus[0], text=character) for character in pretrained.characters]
        corpus += character_posts * config.minimum_count
    corpus_tokens = tokenizer.tokenize_posts(corpus)
    vocabulary = Vocabulary.from_corpus(corpus, corpus_tokens, tokenizer, config.minimum_count)
    posts, targets = append_pseudo_labels(training_posts, labels, pseudo_labels or PseudoLabels())
    subclass_targets, subclass_counts = _split_targets(posts, targets, config.subclass_column)
    encoder = pretrained.build_encoder() if pretrained else None
    model = build_model(config, len(vocabulary.tokens), subclass_counts, encoder)
    if pretrained:
        get_embedding_matrix(model).assign(pretrained.compute_token_embeddings(vocabulary.bert_tokens))
    elif not has_checkpoint:
        log.info(f"Training embeddings for {len(vocabulary.tokens):,} tokens on {len(corpus):,} texts.")
        get_embedding_matrix(model).assign(vocabulary.initialize_embeddings(corpus_tokens.keys, config, time_budget))

    tokens = tokenizer.tokenize_posts(posts)
    ngram_training_set = ngram_parameters = ngram_classifier = None
    if config.ngrams:
        feature_extractor = FeatureExtractor(tokenizer)
        ngram_training_set = NgramTrainingSet(tokens, feature_extractor, targets, evidence_targets=subclass_targets)
        ngram_parameters = ngram_training_set.fit_parameters(config.seed)
        ngram_classifier = NgramClassifier(ngram_parameters, feature_extractor)
    ensemble = Ensemble(model, vocabulary, ngram_classifier, subclass_counts)
    encoded, evidence_table = ensemble.encode_tokens(tokens), ensemble.evidence_table
    if ngram_training_set:
        fold_ids = _assign_folds(posts, compute_deduplication_keys(tokens), config.seed)
        encoded, evidence_table = _apply_out_of_fold_evidence(encoded, ngram_training_set, fold_ids)
    training_data = TrainingData(
        encoded, subclass_targets, evidence_table, has_pseudo_labels=len(posts) > len(training_posts)
    )
    validation_data = encode_validation_posts(validation_posts, labels, tokenizer, ensemble)
    return SentimentTrainer(config, ensemble, training_data, validation_data), ngram_parameters


def encode_validation_posts(
    posts: Sequence[Post], labels: Sequence[str], tokenizer: Tokenizer, ensemble: Ensemble
) -> ValidationData:
    """Returns those of `posts` that have one of `labels`, as `tokenizer` and `ensemble` encode them."""
    posts = filter_known_labels(posts, [post.label for post in posts], labels)
    return ValidationData(ensemble.encode_tokens(tokenizer.tokenize_posts(posts)), encode_class_ids(posts, labels))


def fit_ngrams(
    posts: Sequence[Post],
    labels: Sequence[str],
    pseudo_labels: PseudoLabels[Post],
    tokenizer: Tokenizer,
    config: SentimentConfig,
) -> NgramParameters:
    """Fits the n-gram model of the classes `labels` on `posts` and `pseudo_labels`, with `tokenizer` and `config`."""
    posts, targets = append_pseudo_labels(posts, labels, pseudo_labels)
    subclass_targets, _ = _split_targets(posts, targets, config.subclass_column)
    training_set = NgramTrainingSet(
        tokenizer.tokenize_posts(posts), FeatureExtractor(tokenizer), targets, evidence_targets=subclass_targets
    )
    return training_set.fit_parameters(config.seed)


def _get_subclass_value(post: Post, column: str | None) -> str:
    return "" if column is None else format_cell(post.row.cells.get(column))


def _split_targets(posts: Sequence[Post], targets: np.ndarray, column: str | None) -> tuple[np.ndarray, list[int]]:
    """Gives each label one subclass per value that its `posts` have in `column`, or one if `column` is None.

    Returns:
        The `(rows, labels)` `targets` as `(rows, subclasses)`, and the number of subclasses of each label.
    """
    if column is None:
        return targets, [1] * targets.shape[1]
    values, value_ids = np.unique([_get_subclass_value(post, column) for post in posts], return_inverse=True)
    if len(values) > MAX_SUBCLASS_VALUES:
        raise InputError(f"subclass_column={column!r} has {len(values):,} values. Use at most {MAX_SUBCLASS_VALUES}.")
    split_targets = targets[:, :, None] * np.eye(len(values), dtype=np.float32)[value_ids, None]
    is_used = split_targets.any(axis=0)
    return split_targets[:, is_used], is_used.sum(axis=1).tolist()


def _filter_valid_posts(tokenizer: Tokenizer, posts: Sequence[Post]) -> list[Post]:
    text_errors = tokenizer.tokenize_posts(posts).errors.numpy()
    errors = [
        text_error.decode() or ("" if post.label else "it has no label")
        for post, text_error in zip(posts, text_errors, strict=True)
    ]
    return filter_valid_examples(posts, errors, "Each row needs a text and a label")


def encode_class_ids(posts: Sequence[Post], labels: Sequence[str]) -> np.ndarray:
    """Returns the `(len(posts),)` index of each post's label in `labels`."""
    return encode_labels([post.label for post in posts], labels)[0]


def append_pseudo_labels(
    posts: Sequence[Post], labels: Sequence[str], pseudo_labels: PseudoLabels[Post]
) -> tuple[list[Post], np.ndarray]:
    """Returns `posts` followed by the pseudo-labelled ones, and their `(rows, len(labels))` target probabilities."""
    hard_targets = np.eye(len(labels))[encode_class_ids(posts, labels)]
    soft_targets = softmax(np.reshape(pseudo_labels.targets, (-1, len(labels))), axis=1)
    return [*posts, *pseudo_labels.examples], np.concatenate([hard_targets, soft_targets], dtype=np.float32)


def _assign_folds(posts: Sequence[Post], deduplication_keys: Sequence[bytes], seed: int) -> np.ndarray:
    """Returns a random fold id per post. Duplicates share a fold, and so do a post and its fragments."""
    first_key_by_row: dict[int, bytes] = {}
    groups = [
        first_key_by_row.setdefault(id(post.row), key) for post, key in zip(posts, deduplication_keys, strict=True)
    ]
    random_folds = np.random.default_rng(seed).integers(FOLD_COUNT, size=len(groups)).tolist()
    fold_by_group = dict(zip(groups, random_folds, strict=True))
    return np.array([fold_by_group[group] for group in groups])


def _apply_out_of_fold_evidence(
    encoded: EncodedPosts, ngram_training_set: NgramTrainingSet, fold_ids: np.ndarray
) -> tuple[EncodedPosts, tf.Tensor]:
    """Returns `encoded` with each row's feature ids offset to its fold's table, and the concatenated tables."""
    fold_tables = ngram_training_set.compute_out_of_fold_evidence(fold_ids)
    _, table_size, label_count = fold_tables.shape
    offsets = np.append(np.repeat(fold_ids, encoded.row_lengths), 0).astype(np.int32) * table_size
    evidence_table = tf.constant(fold_tables.reshape(-1, label_count))
    return encoded._replace(feature_ids=encoded.feature_ids + offsets[:, None]), evidence_table
