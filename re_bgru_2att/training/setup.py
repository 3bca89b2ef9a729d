"""Builds a trainer from examples: row validation, the vocabulary, the embeddings and the n-gram classifier."""

import sys
from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
from gensim.models import KeyedVectors
from scipy.special import softmax

from pentad.console import log
from pentad.data.dataset_splits import DatasetSplits
from pentad.data.filtering import filter_known_labels, filter_valid_examples
from pentad.data.labels import normalize_label
from pentad.data.splitting import find_connected_groups, split_train_validation
from pentad.distillation.pretrained_bert import PretrainedBert
from pentad.distillation.pseudo_labelling import PseudoLabels
from pentad.errors import InputError
from pentad.runtime.time_budget import TimeBudget
from pentad.text.normalization import normalize_text
from pentad.text.word_embeddings import build_embedding_matrix, load_embeddings, train_word2vec
from re_bgru_2att.config import RelationConfig
from re_bgru_2att.data.examples import Example
from re_bgru_2att.data.labels import select_labels
from re_bgru_2att.model import build_model, get_character_embeddings
from re_bgru_2att.modeling.ngram_classifier import NgramClassifier, fit_ngram_classifier
from re_bgru_2att.modeling.vocabulary import Vocabulary
from re_bgru_2att.preprocessing.batching import concatenate_chunks, encode_in_chunks
from re_bgru_2att.preprocessing.character_table import select_frequent_characters
from re_bgru_2att.preprocessing.preprocessor import EncodedExamples, Preprocessor
from re_bgru_2att.preprocessing.token_ids import CHARACTER_CHANNEL, RESERVED_TOKEN_TEXTS, RESERVED_TOKENS
from re_bgru_2att.training.trainer import EncodedSplit, RelationTrainer

EMBEDDING_STD = 0.3
# A large corpus needs fewer epochs, so word2vec processes at most about this many characters.
MAX_WORD2VEC_CHARACTERS = 6_000_000
# Labelled rows are oversampled in each epoch, to keep the pseudo-labels per labelled row near this ratio.
PSEUDO_LABELS_PER_ROW = 2.5
MAX_OVERSAMPLING_FACTOR = 4
NGRAM_PSEUDO_LABEL_WEIGHT = 0.5


def find_example_errors(examples: Sequence[Example], config: RelationConfig) -> list[str]:
    """Returns the preprocessing error under `config` of each of `examples`; "" for a valid one."""
    chunks = encode_in_chunks(Preprocessor(config, RESERVED_TOKENS), examples) if examples else []
    return [error.decode() for chunk in chunks for error in chunk.error.numpy()]


def split_examples(splits: DatasetSplits[Example], config: RelationConfig) -> tuple[list[Example], list[Example]]:
    """Returns the valid training and validation examples of `splits`, and logs the invalid ones.

    Without a `dev` split, `config.development_share` of the training set is held out, grouped by pair and by text.
    """
    examples = _filter_trainable_examples(splits.examples["train"], config)
    if "dev" in splits.examples:
        return examples, _filter_trainable_examples(splits.examples["dev"], config)
    labels = [normalize_label(example.relation) for example in examples]
    groups = find_connected_groups(
        [frozenset(example.pair) for example in examples], [example.text for example in examples]
    )
    return split_train_validation(examples, labels, groups, config.development_share, config.seed)


def build_trainer(
    config: RelationConfig,
    train_examples: Sequence[Example],
    validation_examples: Sequence[Example],
    time_budget: TimeBudget,
    *,
    train_embeddings: bool = True,
    pretrained: PretrainedBert | None = None,
    pseudo_labels: PseudoLabels[Example] | None = None,
) -> RelationTrainer:
    """Seeds the random generators, and builds the vocabulary, the n-gram classifier, the network and its trainer.

    Args:
        config: The settings.
        train_examples: The valid training examples.
        validation_examples: The valid validation examples. Those with a label that is not in training are dropped.
        time_budget: The run's budget, which limits word2vec training.
        train_embeddings: Whether to run word2vec. It is unnecessary if a checkpoint will overwrite the weights.
        pretrained: A BERT that replaces the BiGRU, or None.
        pseudo_labels: Additional training examples with a teacher's logits, or None.
    """
    keras.utils.set_random_seed(config.seed)
    labels, no_relation = select_labels(train_examples, config.no_relation)
    pseudo_labels = pseudo_labels or PseudoLabels()
    texts = list(dict.fromkeys(example.text for example in (*train_examples, *pseudo_labels.examples)))
    characters = pretrained.characters if pretrained else select_frequent_characters(texts, config.minimum_count)
    embeddings = load_embeddings(Path(config.vectors)) if config.vectors and not pretrained else None
    if embeddings is not None:
        characters = _add_embedded_characters(characters, embeddings, config)
    vocabulary = Vocabulary([*RESERVED_TOKENS, *characters], labels, no_relation)

    validation_labels = [example.relation for example in validation_examples]
    validation_examples = filter_known_labels(validation_examples, validation_labels, labels)
    preprocessor = Preprocessor(config, vocabulary.characters)
    encoded_validation = concatenate_chunks(encode_in_chunks(preprocessor, validation_examples))
    validation_split = EncodedSplit.from_validation_examples(validation_examples, encoded_validation, labels)
    train_split, ngram_classifier = _prepare_training_data(config, preprocessor, train_examples, pseudo_labels, labels)

    if pretrained:
        matrix = pretrained.compute_token_embeddings([*RESERVED_TOKEN_TEXTS, *characters])
        model = build_model(config, len(matrix), matrix.shape[1], len(labels), pretrained.build_encoder())
        get_character_embeddings(model).assign(matrix)
        return RelationTrainer(config, vocabulary, model, ngram_classifier, train_split, validation_split)

    if embeddings is None and train_embeddings and config.vector_epochs:
        log.info("Training character embeddings.")
        embeddings = _train_embeddings(config, texts, train_split.encoded, vocabulary.characters, time_budget)
    character_dim = config.character_dim if embeddings is None else embeddings.vector_size
    model = build_model(config, len(vocabulary.characters), character_dim, len(labels))
    if embeddings is not None:
        matrix = build_embedding_matrix(embeddings, vocabulary.characters, EMBEDDING_STD, config.seed)
        get_character_embeddings(model).assign(matrix)
    return RelationTrainer(config, vocabulary, model, ngram_classifier, train_split, validation_split)


def _filter_trainable_examples(examples: Sequence[Example], config: RelationConfig) -> list[Example]:
    errors = [
        error or ("" if example.relation else "the relation is empty")
        for example, error in zip(examples, find_example_errors(examples, config), strict=True)
    ]
    return filter_valid_examples(examples, errors, "Each row must have a relation, and a text that contains both names")


def _prepare_training_data(
    config: RelationConfig,
    preprocessor: Preprocessor,
    train_examples: Sequence[Example],
    pseudo_labels: PseudoLabels[Example],
    labels: list[str],
) -> tuple[EncodedSplit, NgramClassifier | None]:
    """Returns the network's training split, and an n-gram classifier that is fitted to the same rows.

    Each pseudo-labelled example is a separate bag.
    """
    chunks = encode_in_chunks(preprocessor, train_examples)
    split = EncodedSplit.from_train_examples(train_examples, concatenate_chunks(chunks), labels)
    class_ids, sample_weights = split.targets.argmax(axis=1), np.bincount(split.bag_ids)[split.bag_ids] ** -0.5
    if pseudo_labels.examples:
        pseudo_chunks = encode_in_chunks(preprocessor, pseudo_labels.examples)
        soft_targets = softmax(np.array(pseudo_labels.targets, np.float32), axis=1)
        pseudo_split = EncodedSplit(concatenate_chunks(pseudo_chunks), soft_targets, np.arange(len(soft_targets)))
        oversampling_factor = round(len(soft_targets) / len(train_examples) / PSEUDO_LABELS_PER_ROW)
        oversampling_factor = min(max(oversampling_factor, 1), MAX_OVERSAMPLING_FACTOR)
        split = EncodedSplit.from_splits([*[split] * oversampling_factor, pseudo_split])
        chunks, class_ids = chunks + pseudo_chunks, np.append(class_ids, soft_targets.argmax(axis=1))
        sample_weights = np.append(sample_weights, NGRAM_PSEUDO_LABEL_WEIGHT * soft_targets.max(axis=1))
    if not config.ngrams:
        return split, None
    log.info("Fitting the n-gram classifier.")
    return split, fit_ngram_classifier(chunks, class_ids, sample_weights, len(labels), config.seed)


def _add_embedded_characters(characters: list[str], embeddings: KeyedVectors, config: RelationConfig) -> list[str]:
    """A character that is not in the training set is still informative if it has a pretrained embedding."""
    embedded_characters = [
        key for key in embeddings.index_to_key if len(key) == 1 and key == normalize_text(key) and key.isprintable()
    ]
    if not set(embedded_characters) & set(characters):
        raise InputError(
            f"{config.vectors} has no embedding for any character of the training set. "
            "Set vectors to a file of character embeddings."
        )
    return list(dict.fromkeys([*characters, *embedded_characters]))


def _train_embeddings(
    config: RelationConfig,
    texts: Sequence[str],
    encoded: EncodedExamples,
    characters: Sequence[str],
    time_budget: TimeBudget,
) -> KeyedVectors:
    sentences = [list(map(sys.intern, normalize_text(text))) for text in texts]
    if config.mask_names:  # The entity markers also need embeddings.
        tokens = np.array(characters, object)[encoded.tokens.values.numpy()[:, CHARACTER_CHANNEL]]
        masked_sentences = np.split(tokens, encoded.tokens.row_splits.numpy()[1:-1])
        sentences += map(list, dict.fromkeys(map(tuple, masked_sentences)))
    epoch_count = min(config.vector_epochs, max(MAX_WORD2VEC_CHARACTERS // sum(map(len, sentences)), 1))
    return train_word2vec(sentences, config.character_dim, epoch_count, config.seed, time_budget)
