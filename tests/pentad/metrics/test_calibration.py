import numpy as np
import pytest
from scipy.special import softmax
from sklearn.calibration import calibration_curve

from pentad.metrics.calibration import BIN_COUNT, compute_calibration_metrics, fit_ensemble_weights


def test_calibration_error_matches_scikit_learn_curve():
    rng = np.random.default_rng(0)
    confidences = np.append(rng.uniform(0.4, 1, 500), 1)
    is_correct = rng.random(501) < confidences**2
    accuracies, mean_confidences = calibration_curve(is_correct, confidences, n_bins=BIN_COUNT, strategy="uniform")
    bin_sizes = np.histogram(confidences, np.linspace(0, 1, BIN_COUNT + 1))[0]
    expected = np.average(np.abs(accuracies - mean_confidences), weights=bin_sizes[bin_sizes > 0])
    assert compute_calibration_metrics(confidences, is_correct)["calibration_error"] == pytest.approx(expected)


def test_fit_ensemble_weights_recovers_generating_weights():
    rng = np.random.default_rng(0)
    expected_weights = (2, 0.3)
    logits = rng.normal(size=(20_000, 3, 2))
    y_true = (softmax(logits @ expected_weights, axis=1).cumsum(axis=1) < rng.random((20_000, 1))).sum(axis=1)
    assert fit_ensemble_weights(logits, y_true, np.ones(2)) == pytest.approx(expected_weights, abs=0.06)
