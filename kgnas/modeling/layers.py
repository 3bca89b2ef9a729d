"""The path encoder, which unrolls the cell along paths, and its normalization."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from kgnas.modeling.cell import Cell, Tensor
from pentad.layers.dropout import Dropout

# The Keras default of 1e-3 would dominate the variance of a newly initialized table, which is below 1e-4.
BATCH_NORM_EPSILON = 1e-5
# The L2 norm of each query with `normalization="length"`.
QUERY_NORM = 12.0


@keras.saving.register_keras_serializable(package="pentad")
class BatchScaling(keras.layers.Layer):
    """Batch normalization without moving averages, which alignment does not need: it uses only the entity table.

    The output has the shape of the input. The class name and the weight names are stored in `model.keras`.

    Args:
        axes: The axes over which the mean and the variance are computed.

    Attributes:
        scale: The learned factor (gamma) of each feature on the last axis.
        shift: The learned offset (beta) of each feature.
    """

    def __init__(self, axes: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axes = tuple(axes)

    def build(self, shape: Any) -> None:
        self.scale = self.add_weight((shape[-1],), "ones", name="scale")
        self.shift = self.add_weight((shape[-1],), "zeros", name="shift")

    def call(self, values: Tensor) -> Tensor:
        centred = values - ops.mean(values, self.axes, keepdims=True)
        variance = ops.mean(ops.square(centred), self.axes, keepdims=True)
        return centred * (ops.rsqrt(variance + BATCH_NORM_EPSILON) * self.scale) + self.shift

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "axes": self.axes}


@keras.saving.register_keras_serializable(package="pentad")
class PathEncoder(keras.layers.Layer):
    """Encodes each step of a path as a query, whose dot product with an entity's object embedding is its logit.

    With two tables, an entity's row is the concatenation of its subject embedding U and its object embedding V. A
    second pass runs the cell on V with the inverse relations, and is scored against U.

    The class name, the parameter names and the attribute names `cell`, `dropout` and `scalings` are stored in
    `model.keras`.

    Args:
        dimension: The width of the cell.
        architecture: The cell's eleven choices, or None for the supernet.
        passes: The number of passes, 1 or 2.
        normalization: "none", "batch" or "length" (L2), for the cell's inputs and output.
        dropout: The dropout rate of the cell's output.

    Attributes:
        scalings: The batch normalization layers of the subjects, the relations and the output; otherwise empty.
    """

    def __init__(
        self,
        dimension: int,
        architecture: Sequence[int] | None,
        passes: int,
        normalization: str,
        dropout: float,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.dimension, self.passes, self.normalization = dimension, passes, normalization
        self.cell = Cell(dimension, architecture, name="cell")
        self.dropout = Dropout(dropout)
        self.scalings = [BatchScaling(axes) for axes in ([0], [0], [0, 1])] if normalization == "batch" else []

    def build(self, _: Any = None) -> None:
        self.cell.build()
        for layer in self.scalings:
            layer.build((None, self.dimension))

    def call(self, subjects: Tensor, relations: Tensor, choices: Tensor = None, training: bool = False) -> Tensor:
        """Returns the `(batch, steps, passes * dimension)` queries.

        Args:
            subjects: The `(batch, steps, tables * dimension)` entity rows.
            relations: The `(batch, steps, passes, dimension)` relation embeddings.
            choices: For the supernet, the `(11,)` int32 architecture to run.
            training: Whether to apply dropout.
        """
        subjects_by_table = ops.split(subjects, subjects.shape[-1] // self.dimension, axis=-1)
        queries = [
            self._encode_pass(pass_subjects, pass_relations, choices, training)
            for pass_subjects, pass_relations in zip(subjects_by_table, ops.unstack(relations, axis=2), strict=False)
        ]
        return ops.concatenate(queries[::-1], axis=-1)

    def select_object_embeddings(self, entity_rows: Tensor) -> Tensor:
        """Returns the `(..., passes * dimension)` columns of `entity_rows` that queries are scored against."""
        width = self.passes * self.dimension
        return entity_rows if entity_rows.shape[-1] == width else entity_rows[..., width:]

    def expand_relation_ids(self, relation_ids: Tensor) -> Tensor:
        """Returns the `(..., passes)` ids that the passes read: `relation_ids`, and then their inverses.

        Relation 2k + 1 is the inverse of relation 2k.
        """
        inverse_ids = relation_ids + 1 - 2 * (relation_ids % 2)
        return ops.stack([relation_ids, inverse_ids][: self.passes], axis=-1)

    def compute_output_shape(self, subjects_shape: Any) -> tuple[Any, ...]:
        return (*subjects_shape[:2], self.passes * self.dimension)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "dimension": self.dimension,
            "passes": self.passes,
            "normalization": self.normalization,
            "architecture": self.cell.architecture,
            "dropout": self.dropout.rate,
        }

    def _encode_pass(self, subjects: Tensor, relations: Tensor, choices: Tensor, training: bool) -> Tensor:
        subject_steps = ops.unstack(self._normalize_values(subjects, 0, self.dimension**0.5), axis=1)
        relation_steps = ops.unstack(self._normalize_values(relations, 1, self.dimension**0.5), axis=1)
        # As in the paper, the initial state bypasses batch normalization.
        state = subjects[:, 0] if self.scalings else subject_steps[0]
        outputs = []
        for subject, relation in zip(subject_steps, relation_steps, strict=True):
            output, state = self.cell(subject, relation, state, choices)
            outputs.append(output)
        return self._normalize_values(self.dropout(ops.stack(outputs, axis=1), training=training), 2, QUERY_NORM)

    def _normalize_values(self, values: Tensor, scaling_index: int, target_norm: float) -> Tensor:
        if self.normalization == "length":
            return values * (target_norm * ops.rsqrt(ops.sum(ops.square(values), axis=-1, keepdims=True) + 1e-7))
        return self.scalings[scaling_index](values) if self.scalings else values
