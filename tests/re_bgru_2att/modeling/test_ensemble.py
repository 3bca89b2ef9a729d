import numpy as np

from re_bgru_2att.modeling.ensemble import calibrate_ensemble


def test_calibration_gives_higher_weight_to_informative_logits():
    rng = np.random.default_rng(0)
    y_true = rng.integers(0, 3, 3000)
    informative_logits = 2 * np.eye(3)[y_true] + rng.normal(size=(3000, 3))
    weights = calibrate_ensemble(informative_logits, rng.normal(size=(3000, 3)), y_true, np.array([1.0, 0, 0]))
    assert weights.network_weight > 4 * weights.ngram_weight
