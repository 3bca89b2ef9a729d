import pytest

import re_bgru_2att
from re_bgru_2att.task import TASK_SPEC
from re_bgru_2att.training.trainer import RelationTrainer
from tests.support.task_suite import TaskTestSuite


class TestRelationTask(TaskTestSuite):
    package = re_bgru_2att
    spec = TASK_SPEC
    trainer_class = RelationTrainer

    @pytest.fixture
    def input_rows(self, sample_rows):
        texts = ["张三的妻子是李梅。", "没有人名。", "天气很好。" * 120 + "李梅和张三都来了。"]
        return [
            *({"head": "张三", "tail": "李梅", "text": text} for text in texts),
            *({field: row[field] for field in ("head", "tail", "text")} for row in sample_rows[::60]),
        ]
