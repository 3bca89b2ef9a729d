import numpy as np
import pytest

from kgnas.modeling.search_space import MACRO_OPTION_COUNTS, MICRO_OPTION_COUNTS
from kgnas.training.nas.controller import Controller


def assert_controller_state(controller, non_uniform_distributions, inverse_step_size, expected_norm, actual_norm):
    """Both norms are squared norms of `accumulated_direction`."""
    for index, distribution in enumerate(controller.probabilities):
        uniform = [1 / len(distribution)] * len(distribution)
        assert distribution == pytest.approx(non_uniform_distributions.get(index, uniform), abs=1e-6)
    assert controller.inverse_step_size == pytest.approx(inverse_step_size, abs=1e-6)
    assert controller.expected_squared_norm == pytest.approx(expected_norm, abs=1e-6)
    assert np.sum(np.square(controller.accumulated_direction)) == pytest.approx(actual_norm, abs=1e-6)


def test_updates_match_reference_implementation():
    controller = Controller.from_option_counts(MICRO_OPTION_COUNTS)
    controller.update_probabilities([(0, 1, 0, 0, 0, 0, 0, 0), (2, 1, 1, 0, 0, 0, 0, 1)], [1.0, 2.0])
    expected = {0: [0.600595, 0.333333, 0.066072], 2: [0.767261, 0.232739], 7: [0.767261, 0.232739]}
    assert_controller_state(controller, expected, 1.057731, 0.532456, 0.532456)

    controller.update_probabilities([(1, 2, 1, 0, 0, 0, 0, 0), (0, 0, 0, 0, 1, 0, 0, 0)], [3.0, 2.5])
    expected |= {
        0: [0.810610, 0.123318, 0.066072],
        1: [0.543349, 0.333333, 0.123318],
        2: [0.875, 0.125],
        4: [0.289984, 0.710016],
    }
    assert_controller_state(controller, expected, 1.080628, 0.781402, 1.070517)


@pytest.mark.parametrize("costs", [(0, 0), (-0.4, -0.4), (-0.4, -0.4001), (np.nan, 1), (1, np.nan)])
def test_tied_or_nan_costs_change_nothing(costs):
    controller = Controller.from_option_counts(MACRO_OPTION_COUNTS)
    controller.update_probabilities([(0, 1, 2), (3, 4, 5)], costs)
    assert controller == Controller.from_option_counts(MACRO_OPTION_COUNTS)


def test_controller_converges_to_optimum_and_keeps_minimum_probabilities():
    controller, rng, optimum = Controller.from_option_counts(MACRO_OPTION_COUNTS), np.random.default_rng(0), [2, 7, 12]
    for _ in range(200):
        samples = [controller.sample_choices(rng) for _ in range(2)]
        controller.update_probabilities(samples, [1 + np.sum(np.not_equal(sample, optimum)) for sample in samples])
    assert controller.get_most_probable_choices() == optimum
    assert list(map(min, controller.probabilities)) == pytest.approx([1 / 9, 1 / 36, 1 / 36], abs=0.01)
