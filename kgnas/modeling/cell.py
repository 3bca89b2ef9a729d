"""The searchable recurrent cell."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import keras
from keras import ops

from kgnas.modeling.search_space import FIRST_TRANSFORM_INDEX, GATE_OPERATION, simplify_architecture

Tensor = Any


@keras.saving.register_keras_serializable(package="pentad")
class Cell(keras.layers.Layer):
    """Computes one step along a path. docs/kgnas.md gives the equations.

    The class name and the attribute names `transforms` and `gate` are stored in `model.keras`.

    Args:
        dimension: The width of all inputs and outputs.
        architecture: The eleven choices; the cell then has only the weights that they use. With None it is the
            supernet, which has all weights and takes the choices as a tensor, so that one trace serves a whole search.

    Attributes:
        transforms: The dense layers T1 to T6, by the keys "t1" to "t6". The even ones have a bias.
        gate: The dense layer of the gate operation, if the architecture uses it.
    """

    def __init__(self, dimension: int, architecture: Sequence[int] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dimension = dimension
        self.architecture = simplify_architecture(architecture) if architecture else None

    def build(self, _: Any = None) -> None:
        architecture = self.architecture
        self.transforms = {
            f"t{number}": self._build_dense(f"t{number}", self.dimension, use_bias=number % 2 == 0)
            for number in range(1, 7)
            if not architecture or architecture[FIRST_TRANSFORM_INDEX + number - 1]
        }
        if not architecture or any(choice % 4 == GATE_OPERATION for choice in architecture[:3]):
            self.gate = self._build_dense("gate", 2 * self.dimension, use_bias=True)

    def call(self, subject: Tensor, relation: Tensor, state: Tensor, choices: Tensor = None) -> tuple[Tensor, Tensor]:
        """Returns the output and the next state, both `(batch, dimension)`.

        Args:
            subject: The `(batch, dimension)` subject embeddings.
            relation: The `(batch, dimension)` relation embeddings.
            state: The `(batch, dimension)` recurrent state.
            choices: For the supernet, the `(11,)` int32 architecture to run.
        """
        architecture = self.architecture or ops.unstack(choices)

        def apply_transform(number: int, value: Tensor) -> Tensor:
            branches = [_identity, lambda inputs: self.transforms[f"t{number}"](inputs)]
            return _run_branch(architecture[FIRST_TRANSFORM_INDEX + number - 1], branches, value)

        def combine_operands(operation: Any, transform_number: int, left: Tensor, right: Tensor) -> Tensor:
            operands = apply_transform(transform_number, left), apply_transform(transform_number + 1, right)
            return _run_branch(operation, [ops.add, ops.multiply, multiply_complex, self._apply_gate], *operands)

        def select_source(choice: Any) -> Tensor:
            sources = [lambda: subject, lambda: state, lambda: intermediate, lambda: ops.zeros_like(subject)]
            return _run_branch(choice // 4, sources)

        activations = [_identity, ops.tanh, ops.sigmoid]
        intermediate = _run_branch(architecture[3], activations, combine_operands(architecture[0], 1, subject, state))
        preactivation = combine_operands(architecture[1] % 4, 3, select_source(architecture[1]), relation)
        next_state = _run_branch(architecture[4], activations, preactivation)
        return combine_operands(architecture[2] % 4, 5, select_source(architecture[2]), next_state), next_state

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "dimension": self.dimension, "architecture": self.architecture}

    def _apply_gate(self, left: Tensor, right: Tensor) -> Tensor:
        return left + ops.sigmoid(self.gate(ops.concatenate([left, right], axis=-1))) * (right - left)

    def _build_dense(self, name: str, input_width: int, use_bias: bool) -> keras.layers.Dense:
        bias_initializer = keras.initializers.RandomUniform(-(input_width**-0.5), input_width**-0.5)
        layer = keras.layers.Dense(self.dimension, use_bias=use_bias, bias_initializer=bias_initializer, name=name)
        layer.build((None, input_width))
        return layer


def multiply_complex(left: Tensor, right: Tensor) -> Tensor:
    """Returns the element-wise complex product of `left` and `right`, with neither one conjugated.

    All three have shape `(..., dimension)`: the real parts, followed by the imaginary parts.
    """
    left_real, left_imaginary = ops.split(left, 2, axis=-1)
    right_real, right_imaginary = ops.split(right, 2, axis=-1)
    real = left_real * right_real - left_imaginary * right_imaginary
    imaginary = left_real * right_imaginary + left_imaginary * right_real
    return ops.concatenate([real, imaginary], axis=-1)


def _run_branch(index: Any, branches: Sequence[Callable[..., Tensor]], *inputs: Tensor) -> Tensor:
    """Calls only `branches[index]` on `inputs`. `index` is a Python integer or a scalar tensor."""
    if isinstance(index, int):
        return branches[index](*inputs)
    return ops.switch(index, [functools.partial(branch, *inputs) for branch in branches])


def _identity(value: Tensor) -> Tensor:
    return value
