import numpy as np
import pytest

from pentad.tensor_ops import to_string_tensor
from sentiment.modeling.ngram_classifier import FOLD_COUNT, NgramClassifier, NgramTrainingSet
from sentiment.preprocessing.lexicon_features import FeatureExtractor


@pytest.fixture(scope="module")
def tokens(tokenizer, sample_rows):
    return tokenizer(to_string_tensor([row["text"] for row in sample_rows]))


@pytest.fixture(scope="module")
def feature_extractor(tokenizer):
    return FeatureExtractor(tokenizer)


def test_out_of_fold_evidence_is_independent_of_fold_labels(tokens, feature_extractor, sample_rows):
    fold_ids, original_ids = np.arange(len(sample_rows)) % FOLD_COUNT, np.arange(len(sample_rows)) % 3
    modified_ids = np.where(fold_ids == 0, (original_ids + 1) % 3, original_ids)
    original_evidence, modified_evidence = (
        NgramTrainingSet(tokens, feature_extractor, np.eye(3)[class_ids]).compute_out_of_fold_evidence(fold_ids)
        for class_ids in (original_ids, modified_ids)
    )
    np.testing.assert_allclose(original_evidence[0], modified_evidence[0], atol=1e-6)
    assert np.abs(original_evidence[1] - modified_evidence[1]).max() > 0.1


def test_classifier_logits_match_training_matrix(tokens, feature_extractor, sample_rows):
    class_ids = np.arange(len(sample_rows)) % 3
    training_set = NgramTrainingSet(tokens, feature_extractor, np.eye(3, dtype=np.float32)[class_ids])
    parameters = training_set.fit_parameters(seed=0)
    classifier = NgramClassifier(parameters, feature_extractor)
    logits = classifier.compute_logits(tokens.keys.with_values(classifier.lookup_feature_ids(tokens))).numpy()
    np.testing.assert_allclose(logits, training_set.matrix @ parameters.weights + parameters.bias, atol=1e-4)
    assert np.mean(logits.argmax(axis=1) == class_ids) > 0.95
