import contextlib
import shutil

import pytest

from pentad.artifacts.metadata import read_metadata, write_metadata
from pentad.serving.limits import Limits
from pentad.serving.metrics import ServerMetrics
from pentad.serving.servable import Servable


def load_servable(saved_model_path, allow_batching=False):
    servable = Servable("model", 1, saved_model_path, "/CPU:0", allow_batching, Limits(), ServerMetrics())
    return contextlib.closing(servable)


@pytest.mark.parametrize(
    ("has_metadata", "allow_batching", "expected"),
    [(True, False, {"serving_default", "numbers", "raw"}), (False, False, set()), (False, True, {"serving_default"})],
)
def test_only_signatures_with_independent_rows_are_batchable(
    save_toy_model, tmp_path, has_metadata, allow_batching, expected
):
    with load_servable(save_toy_model(tmp_path / "toy", has_metadata=has_metadata), allow_batching) as servable:
        assert servable.session.batchable_signatures == expected


def test_signature_with_padded_outputs_is_not_batchable(run_paths, tmp_path):
    saved_model_path = shutil.copytree(run_paths["sentiment-model"] / "saved_model", tmp_path / "model")
    write_metadata(saved_model_path, {**read_metadata(saved_model_path), "joint_signatures": []})
    with load_servable(saved_model_path) as servable:
        assert servable.signatures.keys() - servable.session.batchable_signatures == {"explain"}
