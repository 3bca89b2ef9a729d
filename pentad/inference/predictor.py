"""The base class of the objects that `fit` and `load` return."""

import abc
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from pentad.data.chunking import HasText, iter_chunks
from pentad.data.dataset_splits import HasRow
from pentad.inference.batch_inference import Outputs, call_on_device, predict_chunks
from pentad.tables import Source, merge_results


class Predictor(abc.ABC):
    """Runs a task's export module, either freshly trained or loaded from a SavedModel.

    Args:
        module: The export module.
        card: The model's metadata.
        device: The TensorFlow device to run on.

    Attributes:
        card: The model's task, labels, training data and scores, as in `assets.extra/pentad.json`.
        chunk_characters: The size of the chunks in which texts are streamed. Several are in memory at once.
    """

    chunk_characters = 100_000

    def __init__(self, module: Any, card: Mapping[str, Any], device: str) -> None:
        self._module, self._device = module, device
        self.card = card

    @abc.abstractmethod
    def predict(self, source: Source, *, columns: Mapping[str, str] | None = None, encoding: str | None = None) -> Any:
        """Returns each row of `source` with its result fields: a DataFrame for a DataFrame, else a list of dicts."""

    @abc.abstractmethod
    def stream(
        self, source: Source, *, columns: Mapping[str, str] | None = None, encoding: str | None = None
    ) -> Iterator[dict[str, Any]]:
        """Yields the same rows as `predict`, in constant memory."""

    @abc.abstractmethod
    def evaluate(
        self, source: Source, *, columns: Mapping[str, str] | None = None, encoding: str | None = None
    ) -> dict[str, Any]:
        """Returns the task's metrics on the labelled rows of `source`."""

    def call_function(self, function: Any, *args: Any, **kwargs: Any) -> Outputs:
        """Calls `function`, a `tf.function` of the module, and returns its outputs as NumPy arrays."""
        return call_on_device(function, self._device, *args, **kwargs)

    def call_signature(self, signature_name: str, **inputs: Any) -> Outputs:
        """Calls the serving signature `signature_name` on the tensors `inputs`, and returns NumPy arrays."""
        return self.call_function(self._module.signatures[signature_name], **inputs)

    def predict_in_chunks[Example: HasText](
        self, examples: Iterable[Example], predict_chunk: Callable[[list[Example]], Outputs], description: str
    ) -> Iterator[tuple[list[Example], Outputs]]:
        """Splits `examples` into chunks of `chunk_characters`, and passes them to `predict_chunks`."""
        return predict_chunks(iter_chunks(examples, self.chunk_characters), predict_chunk, description)


def iter_result_rows(
    predictions: Iterable[tuple[HasRow, Mapping[str, Any]]], result_fields: Sequence[str]
) -> Iterator[dict[str, Any]]:
    """Yields the input cells of each `(example, result)` pair followed by the result.

    An input column that is named like one of `result_fields` is renamed.
    """
    return (merge_results(example.row.cells, result, result_fields) for example, result in predictions)
