import dataclasses
from types import SimpleNamespace

import keras
import numpy as np
import pytest

from pentad.artifacts.run_directory import RunDirectory
from pentad.distillation import pseudo_labelling
from pentad.distillation.config import DistillationConfig
from pentad.distillation.pseudo_labelling import Distiller, Teacher
from pentad.runtime.time_budget import TimeBudget
from pentad.training.context import TrainingContext
from pentad.training.distribution import DistributionContext
from pentad.training.optimizer import Optimizer
from pentad.training.trainer import Trainer
from pentad.training.training_run import TrainingRun


@dataclasses.dataclass
class FakeExample:
    index: int
    text = "字" * 970  # A labelling chunk then holds twelve examples.

    @property
    def content(self):
        return (self.index,)


EXAMPLES = [FakeExample(index) for index in range(240)]


class FakeTeacherTrainer(Trainer):
    """A training step takes one second of a fake clock, and so does labelling one example."""

    def __init__(self, directory, monkeypatch, epoch_count=2, interrupt_after=None, **settings):
        model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
        super().__init__(model, Optimizer(model.weights, 0.1, 0, 0, 1), epoch_count)
        self.clock_seconds, self.step_count, self.labelled_examples = 0, 0, []
        self.interrupt_after = interrupt_after
        monkeypatch.setattr("pentad.runtime.time_budget.time", SimpleNamespace(monotonic=lambda: self.clock_seconds))
        config = DistillationConfig(**settings)
        context = TrainingContext("toy", RunDirectory(directory), TimeBudget(), False, DistributionContext())
        self.distiller = Distiller(SimpleNamespace(name="bert", config=config), TrainingRun(context, config, {}))

    def build_dataset(self, epoch):
        return range(50), 50

    def train_step(self, batch, progress):
        self.clock_seconds += 1
        self.step_count += 1
        return 1.0

    def compute_validation_metrics(self):
        return {"score": 0.0, "accuracy": 0.9}

    def predict_targets(self, examples):
        if self.interrupt_after and len(self.labelled_examples) >= self.interrupt_after:
            raise KeyboardInterrupt
        self.clock_seconds += len(examples)
        self.labelled_examples += examples
        return [[-example.index] for example in examples]

    def generate_pseudo_labels(self, examples=EXAMPLES, minutes=None, **teacher_options):
        def compute_margins(examples):
            return np.array([example.index for example in examples])

        teacher = Teacher(self, self.predict_targets, compute_margins, **teacher_options)
        pseudo_labels = self.distiller.generate_pseudo_labels("toy", examples, lambda: teacher, TimeBudget(minutes))
        assert pseudo_labels.targets == [[-example.index] for example in pseudo_labels.examples]
        return pseudo_labels


def test_duplicate_examples_are_labelled_once(tmp_path, monkeypatch):
    trainer = FakeTeacherTrainer(tmp_path, monkeypatch)
    pseudo_labels = trainer.generate_pseudo_labels(EXAMPLES * 2)
    assert (trainer.step_count, len(trainer.labelled_examples)) == (100, len(EXAMPLES))
    assert pseudo_labels.teacher_summary == {"name": "bert", "lessons": len(EXAMPLES), "dev": {"accuracy": 0.9}}


def test_time_limit_shortens_both_stages_and_reserves_time_for_student(tmp_path, monkeypatch):
    trainer = FakeTeacherTrainer(tmp_path, monkeypatch)
    pseudo_labels = trainer.generate_pseudo_labels(minutes=3)
    assert 70 < trainer.step_count <= 90
    assert 48 <= len(pseudo_labels.examples) <= 72
    assert trainer.clock_seconds < 0.9 * 180


@pytest.mark.parametrize("settings", [{"teacher_characters": 48_500}, {}])
def test_character_limit_prefers_low_margin_examples(tmp_path, monkeypatch, settings):
    monkeypatch.setattr(pseudo_labelling, "DEFAULT_TRANSFER_CHARACTERS", 1 if settings else 48_500)
    pseudo_labels = FakeTeacherTrainer(tmp_path, monkeypatch, **settings).generate_pseudo_labels()
    indices = [example.index for example in pseudo_labels.examples]
    assert len(indices) == 50
    assert np.mean(indices) < 70 < max(indices)


def test_labelling_resumes_without_further_fine_tuning_and_is_then_final(tmp_path, monkeypatch):
    expected = FakeTeacherTrainer(tmp_path / "uninterrupted", monkeypatch).generate_pseudo_labels()
    with pytest.raises(KeyboardInterrupt):
        FakeTeacherTrainer(tmp_path, monkeypatch, interrupt_after=150).generate_pseudo_labels()
    resumed = FakeTeacherTrainer(tmp_path, monkeypatch, epoch_count=3)
    assert resumed.generate_pseudo_labels() == expected
    assert (resumed.step_count, len(resumed.labelled_examples)) == (0, 96)

    finished = FakeTeacherTrainer(tmp_path, monkeypatch)
    assert finished.generate_pseudo_labels([*reversed(EXAMPLES), FakeExample(999)]) == expected
    assert finished.clock_seconds == 0


def test_empty_input_gives_no_pseudo_labels(tmp_path, monkeypatch):
    assert FakeTeacherTrainer(tmp_path, monkeypatch).generate_pseudo_labels([]).examples == []


def test_teacher_below_quality_threshold_labels_nothing(tmp_path, monkeypatch, caplog):
    trainer = FakeTeacherTrainer(tmp_path, monkeypatch)
    pseudo_labels = trainer.generate_pseudo_labels(meets_quality_threshold=lambda metrics: metrics["accuracy"] > 0.95)
    assert pseudo_labels.examples == []
    assert "below the quality threshold" in caplog.text
