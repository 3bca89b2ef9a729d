"""Continues a trained model on new rows, for `--init-from`.

A run stores no training text. To limit forgetting, the new rows are therefore mixed with model-written posts, whose
targets are the base model's own probabilities.
"""

import random
from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf
from scipy.special import softmax

from pentad.artifacts.integrity import translate_read_errors
from pentad.atomic_files import read_json
from pentad.console import log
from pentad.distillation.pseudo_labelling import PseudoLabels
from pentad.layers.fused_lstm import set_fused_lstm
from sentiment.aspects.model import TAGGER_FILE
from sentiment.config import SentimentConfig
from sentiment.data.examples import Post
from sentiment.data.written_rows import read_written_posts
from sentiment.model import build_model, copy_weights, load_model
from sentiment.modeling.ensemble import Ensemble
from sentiment.modeling.ngram_classifier import NGRAMS_FILE, NgramClassifier, NgramParameters, NgramTrainingSet
from sentiment.preprocessing.lexicon_features import FeatureExtractor
from sentiment.preprocessing.tokenizer import Tokenizer
from sentiment.preprocessing.vocabulary import Vocabulary
from sentiment.training.base_run import BaseRun
from sentiment.training.label_alignment import align_labels
from sentiment.training.setup import append_pseudo_labels, encode_class_ids, encode_validation_posts, find_labels
from sentiment.training.trainer import SentimentTrainer, TrainingData

# A small training set is repeated within each epoch, up to this many times, until it has as many rows as the replay.
MAX_REPETITIONS = 3
ABSENT_CLASS_LOGIT = -30.0


class FineTuner:
    """Builds the successor of a stored model.

    Args:
        base_run: The stored run.
        config: The new run's settings, from `base_run.derive_config`.
        tokenizer: The tokenizer for `config`.
        training_posts: The new training set.

    Attributes:
        labels: The class names of the new model.
        tagger: The base model's tagger of opinion targets, or None.
    """

    def __init__(
        self, base_run: BaseRun, config: SentimentConfig, tokenizer: Tokenizer, training_posts: Sequence[Post]
    ) -> None:
        self._config, self._tokenizer, self._training_posts = config, tokenizer, training_posts
        directory = base_run.directory
        with translate_read_errors(directory.path):
            stored = read_json(directory.vocabulary_path)
            model = load_model(directory.keras_model_path)
            self._ngram_parameters = NgramParameters.load(directory.path / NGRAMS_FILE) if config.ngrams else None
            self.tagger = load_model(directory.path / TAGGER_FILE) if base_run.metadata.get("aspects") else None
        self._feature_extractor = FeatureExtractor(tokenizer)
        vocabulary = Vocabulary.from_tokens(stored["tokens"], tokenizer)
        subclass_counts = stored.get("subclass_counts", [1] * len(stored["labels"]))
        self._base = Ensemble(model, vocabulary, self._build_classifier(self._ngram_parameters), subclass_counts)
        set_fused_lstm(model, True)
        self._compute_base_logits = tf.function(
            self._base.compute_member_logits, autograph=False, reduce_retracing=True
        )
        self._ensemble_weights = tuple(stored["amounts"])

        new_labels = find_labels(training_posts)
        class_masks = np.eye(len(new_labels))[encode_class_ids(training_posts, new_labels)]
        affinities = softmax(self._predict_base_logits(training_posts), axis=1).T @ (class_masks / class_masks.sum(0))
        self._alignment = align_labels(stored["labels"], new_labels, affinities)
        self.labels = self._alignment.labels
        class_pairs = (
            f"{stored['labels'][old]} → {self.labels[new]}" for old, new in np.argwhere(self._alignment.matrix)
        )
        log.info(f"Classes that continue from the base model: {', '.join(class_pairs) or 'none'}.")
        self._replay = self._label_replay_posts()

    def build_trainer(
        self, validation_posts: Sequence[Post], unlabelled_posts: Sequence[Post]
    ) -> tuple[SentimentTrainer, NgramParameters | None]:
        """Returns what `setup.build_trainer` does. `unlabelled_posts` only add tokens to the vocabulary."""
        config, tokenizer, corpus = self._config, self._tokenizer, [*self._training_posts, *unlabelled_posts]
        keras.utils.set_random_seed(config.seed)
        new_vocabulary = Vocabulary.from_corpus(
            corpus, tokenizer.tokenize_posts(corpus), tokenizer, config.minimum_count
        )
        vocabulary = self._base.vocabulary.merge(new_vocabulary)
        subclass_counts, subclass_matrix = self._alignment.map_subclasses(self._base.subclass_counts)
        evidence_class_count = self._base.evidence_table.shape[1]
        model = build_model(config, len(vocabulary.tokens), subclass_counts, evidence_class_count=evidence_class_count)
        copy_weights(self._base.model, model)
        base_output_layer, output_layer = (
            network.get_layer("reader").get_layer("labels") for network in (self._base.model, model)
        )
        output_layer.set_weights([weights @ subclass_matrix for weights in base_output_layer.get_weights()])

        ngram_parameters = self.fit_ngrams(self._training_posts) if config.ngrams else None
        ensemble = Ensemble(model, vocabulary, self._build_classifier(ngram_parameters), subclass_counts)
        repetitions = min(max(len(self._replay.examples) // len(self._training_posts), 1), MAX_REPETITIONS)
        posts, targets = append_pseudo_labels([*self._training_posts] * repetitions, self.labels, self._replay)
        encoded = ensemble.encode_tokens(tokenizer.tokenize_posts(posts))
        training_data = TrainingData(encoded, targets, ensemble.evidence_table, has_pseudo_labels=False)
        validation_data = encode_validation_posts(validation_posts, self.labels, tokenizer, ensemble)
        return SentimentTrainer(config, ensemble, training_data, validation_data), ngram_parameters

    def fit_ngrams(self, posts: Sequence[Post]) -> NgramParameters:
        """Returns the base model's n-gram parameters, with the weights corrected for the labelled `posts`."""
        assert self._ngram_parameters
        base_parameters = self._ngram_parameters.map_classes(self._alignment.matrix)
        posts, targets = append_pseudo_labels(posts, self.labels, self._replay)
        tokens = self._tokenizer.tokenize_posts(posts)
        training_set = NgramTrainingSet(tokens, self._feature_extractor, targets, base_parameters.keys)
        return training_set.fine_tune_parameters(base_parameters)

    def _label_replay_posts(self) -> PseudoLabels[Post]:
        """Returns a sample of the model-written posts with the base model's logits, unless it loses a class."""
        if not (self._alignment.keeps_base_labels and self._config.replay_rows):
            return PseudoLabels()
        posts = read_written_posts()
        posts = random.Random(self._config.seed).sample(posts, min(self._config.replay_rows, len(posts)))
        matrix = self._alignment.matrix
        logits = np.where(matrix.any(axis=0), self._predict_base_logits(posts) @ matrix, ABSENT_CLASS_LOGIT)
        return PseudoLabels(posts, list(logits))

    def _predict_base_logits(self, posts: Sequence[Post]) -> np.ndarray:
        encoded = self._base.encode_tokens(self._tokenizer.tokenize_posts(posts))
        return self._compute_base_logits(encoded).numpy() @ self._ensemble_weights

    def _build_classifier(self, parameters: NgramParameters | None) -> NgramClassifier | None:
        return NgramClassifier(parameters, self._feature_extractor) if parameters else None
