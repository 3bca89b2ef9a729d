import numpy as np
import pytest
import tensorflow as tf
from scipy.special import expit

from kgnas.modeling.cell import Cell
from kgnas.modeling.search_space import OPTION_COUNTS, parse_architecture, simplify_architecture

# The subject, the relation and the state, each with a batch size of 1.
CELL_INPUTS = np.array([[[0.1, -0.2, 0.3, 0.4]], [[0.5, 0.6, -0.7, 0.8]], [[-0.9, 0.1, 0.2, -0.3]]], "float32")
# The output followed by the next state, from Interstellar's released code.
REFERENCE_OUTPUTS = {
    "0,0,2,0,0,0,0,0,0,0,0": "0.18 -0.56 0.14 -0.08 0.6 0.4 -0.4 1.2",
    "0,2,7,0,0,0,0,0,0,0,0": "-0.256456 -0.206230 0.145683 -0.061684 0.26 -0.44 0.08 0.08",
    "0,4,10,1,1,0,0,1,1,0,1": "0.281243 0.057922 -0.105357 -0.013116 -0.507977 -0.522665 0.291313 0.272905",
    "2,1,11,1,1,0,0,0,0,0,0": "-0.050807 -0.026504 -0.225742 0.218819 0.049958 -0.119427 -0.206966 0.309507",
    "3,9,12,2,2,1,1,1,1,1,1": "-0.399146 -0.150244 -0.151965 -0.150294 0.493921 0.501248 0.499393 0.494461",
    "1,11,5,0,0,1,0,0,1,1,0": "-0.034379 -0.015362 -0.001189 -0.020386 -0.137515 -0.256039 0.039650 0.119919",
}
MATRICES = {k: np.fromfunction(lambda i, j, k=k: ((i + 2 * j + k) % 5 - 2) / 10, (4, 4)) for k in range(1, 7)}
BIASES = {k: (np.arange(4) - k) / 20 for k in (2, 4, 6)}
GATE_MATRIX = np.fromfunction(lambda i, j: ((i + j) % 3 - 1) / 4, (4, 8))
GATE_BIAS = np.arange(4) / 10


def build_reference_cell(architecture=None):
    """Returns a cell with the weights that produced `REFERENCE_OUTPUTS`."""
    cell = Cell(4, architecture)
    cell.build()
    for name, layer in cell.transforms.items():
        number = int(name[1])
        layer.set_weights([MATRICES[number].T, BIASES[number]] if number in BIASES else [MATRICES[number].T])
    if hasattr(cell, "gate"):
        cell.gate.set_weights([GATE_MATRIX.T, GATE_BIAS])
    return cell


def evaluate_equations(architecture, subject, relation, state):
    """Returns the output followed by the next state, from a NumPy implementation of the documented equations."""

    def multiply_complex(left, right):
        product = (left[:2] + 1j * left[2:]) * (right[:2] + 1j * right[2:])
        return np.r_[product.real, product.imag]

    def apply_gate(left, right):
        gate = expit(GATE_MATRIX @ np.r_[left, right] + GATE_BIAS)
        return (1 - gate) * left + gate * right

    def apply_transform(number, value):
        return MATRICES[number] @ value + BIASES.get(number, 0) if architecture[4 + number] else value

    def compute_node(choice, transform_number, sources, right):
        operation = [np.add, np.multiply, multiply_complex, apply_gate][choice % 4]
        left = sources[choice // 4]
        return operation(apply_transform(transform_number, left), apply_transform(transform_number + 1, right))

    activations = [np.positive, np.tanh, expit]
    intermediate = activations[architecture[3]](compute_node(architecture[0], 1, [subject], state))
    sources = [subject, state, intermediate, np.zeros(4)]
    next_state = activations[architecture[4]](compute_node(architecture[1], 3, sources, relation))
    return np.r_[compute_node(architecture[2], 5, sources, next_state), next_state]


@pytest.fixture(scope="module")
def supernet():
    return tf.function(build_reference_cell(), autograph=False)


@pytest.mark.parametrize("architecture_text", REFERENCE_OUTPUTS)
def test_fixed_cell_and_supernet_match_reference_outputs(architecture_text, supernet):
    architecture = parse_architecture(architecture_text)
    expected = np.array(REFERENCE_OUTPUTS[architecture_text].split(), float)
    assert np.ravel(build_reference_cell(architecture)(*CELL_INPUTS)) == pytest.approx(expected, abs=1e-6)
    assert np.ravel(supernet(*CELL_INPUTS, tf.constant(architecture))) == pytest.approx(expected, abs=1e-6)


def test_every_macro_architecture_matches_equations_and_its_simplification(supernet):
    rng = np.random.default_rng(0)
    for macro_choices in np.ndindex(OPTION_COUNTS[:3]):
        architecture = (*macro_choices, *rng.integers(OPTION_COUNTS[3:]).tolist())
        expected = evaluate_equations(architecture, *CELL_INPUTS[:, 0])
        assert np.ravel(supernet(*CELL_INPUTS, tf.constant(architecture))) == pytest.approx(expected, abs=1e-5)
        assert evaluate_equations(simplify_architecture(architecture), *CELL_INPUTS[:, 0]) == pytest.approx(expected)
