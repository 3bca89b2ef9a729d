import keras
import numpy as np
import pytest

import headline
from headline.model import get_token_embeddings
from headline.task import TASK_SPEC
from headline.training.trainer import HeadlineTrainer
from tests.support.task_suite import TaskTestSuite


class TestHeadlineTask(TaskTestSuite):
    package, spec, trainer_class = headline, TASK_SPEC, HeadlineTrainer

    @pytest.fixture
    def input_rows(self, sample_rows):
        texts = ["<p>IPOH: Polis menahan tiga lelaki di Taman Zamrud semalam.</p>", "", "Harga naik."]
        return [{"text": text} for text in [*texts, *(row["text"] for row in sample_rows[:4])]]

    def assert_signature_matches(self, signature_outputs, result, tolerance):
        assert signature_outputs == {name: result.get(name, "") for name in ("headline", "support", "review", "error")}

    def test_resumed_run_matches_uninterrupted_run(
        self, fit_model, predictor, input_rows, tmp_path, monkeypatch, trained_run
    ):
        """Also compares the frozen embeddings: a resumed run recomputes them, and headlines can hide a difference."""
        super().test_resumed_run_matches_uninterrupted_run(fit_model, predictor, input_rows, tmp_path, monkeypatch)
        actual, expected = (
            get_token_embeddings(keras.saving.load_model(run / "model.keras")) for run in (tmp_path, trained_run)
        )
        np.testing.assert_array_equal(actual, expected)
