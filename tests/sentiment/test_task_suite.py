import pytest

import sentiment
from sentiment.task import TASK_SPEC
from sentiment.training.trainer import SentimentTrainer
from tests.support.task_suite import TaskTestSuite

POSITIVE_TEXT = "这家店绝绝子，太开心了[哈哈]"


class TestSentimentTask(TaskTestSuite):
    package = sentiment
    spec = TASK_SPEC
    trainer_class = SentimentTrainer

    @pytest.fixture
    def input_rows(self, sample_rows):
        """Short posts, an empty one, and one that is long enough to pad any batch that contains it heavily."""
        texts = [row["text"] for row in sample_rows[::6]]
        texts[5] *= 41
        return [{"text": text} for text in [POSITIVE_TEXT, "", *texts]]

    def assert_export_matches(self, saved_model_path, predictor, rows, tolerance=1e-5):
        """Also asserts that the model has learned something, which the GPU test would not check otherwise."""
        assert predictor.predict([POSITIVE_TEXT])[0]["predicted"] == "正面"
        super().assert_export_matches(saved_model_path, predictor, rows, tolerance)
