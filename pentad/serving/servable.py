"""One loaded version of a model: its metadata, its session and its batcher."""

from pathlib import Path

from pentad.artifacts.metadata import DEFAULT_SIGNATURE
from pentad.artifacts.signatures import Signature
from pentad.serving.batcher import CPU_COUNT, THREADS_PER_QUEUE, Batcher
from pentad.serving.limits import Limits
from pentad.serving.metrics import ServerMetrics
from pentad.serving.model_discovery import has_independent_rows, read_optional_metadata
from pentad.serving.session import ModelSession

_SAMPLE_WARNING_HEADER = (b"pentad-warning", b"Trained on the built-in sample; do not rely on its answers.")


class Servable:
    """Loads and warms up one version of a model, and starts its worker threads.

    Args:
        name: The model name.
        version: The version number.
        saved_model_path: The SavedModel directory.
        device: The TensorFlow device name.
        allow_batching: Whether the user declared, with `--batch`, that the default signature's rows are independent.
        limits: The queue limits.
        metrics: Receives the batch sizes.

    Attributes:
        metadata: The content of `pentad.json`; empty for a third-party model.
        response_headers: The extra headers of a predict response.
        session: The loaded SavedModel.
        signatures: The signatures of `session`, by name.
        batcher: Runs requests on `session`.
    """

    def __init__(
        self,
        name: str,
        version: int,
        saved_model_path: Path,
        device: str,
        allow_batching: bool,
        limits: Limits,
        metrics: ServerMetrics,
    ) -> None:
        self.name = name
        self.version = version
        self.saved_model_path = saved_model_path
        self.metadata = read_optional_metadata(saved_model_path)
        self.response_headers = [(b"pentad-version", b"%d" % version)]
        if self.metadata.get("sample"):
            self.response_headers.append(_SAMPLE_WARNING_HEADER)

        def is_batchable(signature: Signature) -> bool:
            if signature.has_padded_outputs:  # The padding would leak the length of another client's text.
                return False
            is_allowed_by_user = allow_batching and signature.name == DEFAULT_SIGNATURE
            return has_independent_rows(self.metadata, signature.name) or is_allowed_by_user

        # pentad's networks are too small to gain from intra-op parallelism while every worker thread has a batch.
        intra_op_thread_count = CPU_COUNT // THREADS_PER_QUEUE if self.metadata else 0
        self.session = ModelSession(saved_model_path, device, intra_op_thread_count, is_batchable)
        self.signatures = self.session.signatures
        self.batcher = Batcher(
            self.session.run_signature,
            self.session.batchable_signatures,
            limits,
            metrics.batch_sizes.labels(name).observe,
        )

    def close(self) -> None:
        """Blocks until the queued requests have run, then frees the session."""
        self.batcher.close()
        self.session.close()
