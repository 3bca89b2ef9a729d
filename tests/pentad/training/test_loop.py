import keras
import pytest

from pentad import InputError
from pentad.runtime.time_budget import TimeBudget
from pentad.training.loop import train_epochs, train_until_epoch
from pentad.training.optimizer import Optimizer
from pentad.training.summary_writer import SummaryWriter
from pentad.training.trainer import Trainer


class FakeTimeBudget(TimeBudget):
    elapsed_seconds = 0.0


class CountingTrainer(Trainer):
    """Adds 1 to its only weight per step, with ten one-second steps per epoch. The validation optimum is 30."""

    def __init__(self, epoch_count=100, minutes=None, loss=1.0):
        dense = keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")
        model = keras.Sequential([keras.Input((1,)), dense])
        super().__init__(model, Optimizer(model.weights, 0.1, 0, 0, 1), epoch_count)
        self.time_budget, self.loss, self.progress = FakeTimeBudget(minutes), loss, 0

    @property
    def weight_value(self):
        return self.model.weights[0].numpy().item()

    def build_dataset(self, epoch):
        return range(10), 10

    def train_step(self, batch, progress):
        self.model.weights[0].assign_add([[1.0]])
        self.time_budget.elapsed_seconds += 1
        self.progress = progress
        return self.loss

    def compute_validation_metrics(self):
        return {"score": -abs(self.weight_value - 30)}


def run_loop(trainer, directory, patience=2):
    return train_epochs(
        trainer,
        epoch_count=trainer.epoch_count,
        patience=patience,
        time_budget=trainer.time_budget,
        finalization_epochs=1,
        checkpoint_path=directory / "last.npz",
        summary_writer=SummaryWriter(directory, {}),
    )


def test_early_stopping_restores_best_epoch(tmp_path):
    trainer = CountingTrainer()
    history = run_loop(trainer, tmp_path)
    assert (len(history.epochs), history.best_epoch, trainer.weight_value) == (5, 3, 30)


def test_resume_restores_best_epoch_from_checkpoint(tmp_path):
    run_loop(CountingTrainer(epoch_count=4), tmp_path)
    trainer = CountingTrainer()
    assert run_loop(trainer, tmp_path).best_epoch == 3
    assert (trainer.time_budget.elapsed_seconds, trainer.weight_value) == (10, 30)


def test_resume_continues_within_an_epoch(tmp_path, monkeypatch):
    def iter_seven_batches():
        yield from range(7)
        raise KeyboardInterrupt

    monkeypatch.setattr("pentad.training.loop.CHECKPOINT_INTERVAL_SECONDS", 3.5)
    interrupted, resumed = CountingTrainer(), CountingTrainer(epoch_count=1)
    interrupted.build_dataset = lambda epoch: (iter_seven_batches(), 10)
    with pytest.raises(KeyboardInterrupt):
        run_loop(interrupted, tmp_path)
    run_loop(resumed, tmp_path)
    assert (resumed.time_budget.elapsed_seconds, resumed.weight_value, resumed.progress) == (6, 10, 1)


def test_deadline_reserves_finalization_time_and_completes_schedule(tmp_path):
    trainer = CountingTrainer(minutes=1)
    run_loop(trainer, tmp_path, patience=100)
    assert 40 <= trainer.time_budget.elapsed_seconds <= 47
    assert trainer.progress > 0.9


def test_train_until_epoch_follows_full_schedule():
    trainer = CountingTrainer(epoch_count=10)
    train_until_epoch(trainer, last_epoch=4)
    assert (trainer.weight_value, trainer.progress) == (40, 0.4)


def test_non_finite_loss_raises_input_error(tmp_path):
    with pytest.raises(InputError, match="lower learning_rate"):
        run_loop(CountingTrainer(loss=float("nan")), tmp_path)
