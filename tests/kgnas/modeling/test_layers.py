import numpy as np

from kgnas.modeling.layers import PathEncoder
from kgnas.modeling.search_space import parse_architecture


def standardize_values(values, axes):
    return (values - values.mean(axes, keepdims=True)) / np.sqrt(values.var(axes, keepdims=True) + 1e-5)


def test_batch_normalization_is_per_step_for_inputs_and_over_all_steps_for_outputs():
    subjects, relations = np.random.default_rng(0).normal(0, 0.01, (2, 6, 3, 4)).astype("float32")
    states = subjects[:, :1] + np.cumsum(standardize_values(relations, 0), axis=1)
    expected = standardize_values(standardize_values(subjects, 0) * states, (0, 1))

    encoder = PathEncoder(4, parse_architecture("0,4,1"), passes=1, normalization="batch", dropout=0)
    np.testing.assert_allclose(encoder(subjects, relations[:, :, None]), expected, atol=1e-4)
