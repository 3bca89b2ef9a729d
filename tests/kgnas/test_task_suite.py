import pytest

import kgnas
from kgnas.task import TASK_SPEC
from kgnas.training.trainer import GraphTrainer
from tests.support.task_suite import TaskTestSuite


class TestGraphTask(TaskTestSuite):
    package, spec, trainer_class = kgnas, TASK_SPEC, GraphTrainer

    @pytest.fixture
    def input_rows(self):
        queries = [
            ("NA", "speaks", ""),
            ("", "lives in", "Hollin"),
            ("Galt Harbour", "located in", "?"),
            ("<b>张 三</b>", "speaks", ""),
            ("holin", "located in", ""),
            ("007", "speaks", "7"),
        ]
        return [{"head": head, "relation": relation, "tail": tail} for head, relation, tail in queries]

    def assert_signature_matches(self, signature_outputs, result, tolerance):
        answers, padding_count = result["answers"], 10 - len(result["answers"])
        expected_scores = [answer["score"] for answer in answers] + [0] * padding_count
        assert signature_outputs["answers"] == [answer["entity"] for answer in answers] + [""] * padding_count
        assert signature_outputs["scores"] == pytest.approx(expected_scores, abs=tolerance)
        assert signature_outputs["known"] == [False] * 10

    def use_small_chunks(self, predictor, monkeypatch):
        monkeypatch.setattr(predictor, "chunk_rows", 2)
