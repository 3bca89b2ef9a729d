import numpy as np
from sklearn.linear_model import LogisticRegression

from newword.modeling.logistic_regression import compute_log_odds, fit_group_weights, fit_logistic_regression

ROW_COUNT = 400


def generate_examples(rng):
    features = rng.normal([0, 5, -1], [1, 10, 0.1], (ROW_COUNT, 3))
    return features, features @ [2, 0.1, 5] + rng.logistic(size=ROW_COUNT) > -4


def test_log_odds_match_scikit_learn():
    features, labels = generate_examples(np.random.default_rng(1))
    columns = dict(zip("abc", features.T, strict=True))
    standardized = (features - features.mean(axis=0)) / features.std(axis=0)
    expected = LogisticRegression(alpha=5, tol=1e-8).fit(standardized, labels).decision_function(standardized)
    weights = fit_logistic_regression(columns, labels, l2_penalty=5)
    np.testing.assert_allclose(compute_log_odds(weights, columns), expected, atol=2e-3)


def test_group_weights_match_scikit_learn():
    rng = np.random.default_rng(1)
    _, labels = generate_examples(rng)
    group_ids = rng.integers(0, 9, ROW_COUNT)
    reference_model = LogisticRegression(alpha=0.7, fit_intercept=False, tol=1e-8).fit(np.eye(10)[group_ids], labels)
    weights = fit_group_weights(group_ids, 10, labels, l2_penalty=0.7, offset=np.zeros(ROW_COUNT))
    np.testing.assert_allclose(weights, reference_model.coef_[0], atol=1e-3)
