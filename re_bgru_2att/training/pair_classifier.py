"""The part of a relation run that gives it `predict`: training, refitting and evaluating the pair classifier."""

import dataclasses
import functools
from typing import Any, NamedTuple

from pentad.artifacts.history import History
from pentad.console import log
from pentad.data.dataset_splits import DatasetSplits, log_split_sizes
from pentad.data.overlap import log_overlap
from pentad.layers.bert_encoder import merge_adapters
from pentad.runtime.devices import is_gpu_device
from pentad.runtime.time_budget import TimeBudget
from pentad.training.deadline import estimate_refit_seconds
from pentad.training.distribution import broadcast_from_chief
from pentad.training.loop import train_until_epoch
from pentad.training.training_run import TrainingRun
from re_bgru_2att.config import TASK_NAME, RelationConfig
from re_bgru_2att.data.examples import Example
from re_bgru_2att.inference.export_module import RelationExportModule
from re_bgru_2att.inference.predictor import RelationPredictor
from re_bgru_2att.metrics import compute_overlap
from re_bgru_2att.model import get_character_embeddings
from re_bgru_2att.modeling.gru import set_use_cudnn
from re_bgru_2att.training.direction_probe import BERT_PROBE_ROWS, GRU_PROBE_ROWS, probe_label_directions
from re_bgru_2att.training.report import SamplePrediction, predict_samples
from re_bgru_2att.training.setup import build_trainer, split_examples
from re_bgru_2att.training.trainer import RelationTrainer


class PairRows(NamedTuple):
    """The valid rows of `splits`: `train`, the `held_out` splits `dev` and any `test`, and their `overlaps` with it."""

    splits: DatasetSplits[Example]
    train: list[Example]
    held_out: dict[str, list[Example]]
    overlaps: dict[str, dict[str, float]]


class PairClassifier(NamedTuple):
    """A trained classifier, its training `history`, and `samples` of its predictions on the validation set."""

    export_module: RelationExportModule
    predictor: RelationPredictor
    history: History
    samples: list[SamplePrediction]


def split_rows(splits: DatasetSplits[Example], config: RelationConfig) -> PairRows:
    """Splits the rows of `splits` as `config` says, and logs their counts and overlaps."""
    train_examples, validation_examples = split_examples(splits, config)
    held_out = {"dev": validation_examples}
    if "test" in splits.examples:
        held_out["test"] = splits.examples["test"]
    log_split_sizes({"train": train_examples, **held_out})
    return PairRows(splits, train_examples, held_out, _measure_overlaps(splits, train_examples, validation_examples))


def train_pair_classifier(
    run: TrainingRun, trainer: RelationTrainer, rows: PairRows, time_budget: TimeBudget, setup_seconds: float | None
) -> PairClassifier:
    """Trains or resumes the main model of `run`, and adds its metrics to `run.metrics`.

    Args:
        run: The active training run.
        trainer: The trainer for `rows`.
        rows: The data.
        time_budget: The time for training and for any refit.
        setup_seconds: The time that building `trainer` took, or None to skip the refit.
    """
    splits, train_examples, held_out, overlaps = rows
    config, validation_examples = trainer.config, held_out["dev"]
    set_use_cudnn(trainer.model, is_gpu_device(run.device))
    probe_rows = BERT_PROBE_ROWS if config.encoder else GRU_PROBE_ROWS
    finalization_rows = (
        2 * len(validation_examples) + sum(map(len, held_out.values())) + 2 * min(probe_rows, len(train_examples))
    )
    log.info("Training the relation model.")
    history = run.train_model(
        trainer,
        patience=config.patience,
        time_budget=time_budget,
        finalization_epochs=finalization_rows / trainer.rows_per_epoch / 2,
    )
    merge_adapters(trainer.model)
    trainer.compute_validation_metrics()  # Fits the ensemble weights to the restored best weights.
    export_module, predictor = _build_predictor(trainer, splits, run.device)
    directed_labels = probe_label_directions(predictor, train_examples, probe_rows)
    run.evaluate_splits(functools.partial(_compute_metrics, predictor), {"dev": validation_examples}, overlaps)
    samples = predict_samples(predictor, validation_examples)
    run.summary_writer.write_table("dev/predictions", [sample.record for sample in samples], history.best_epoch)

    if (
        setup_seconds is not None
        and _is_refit_useful(splits, config, train_examples, validation_examples)
        and broadcast_from_chief(time_budget.remaining_seconds > setup_seconds + estimate_refit_seconds(history))
    ):
        trainer = _refit_on_all_rows(trainer, train_examples, validation_examples, history.best_epoch, run)
        export_module, predictor = _build_predictor(trainer, splits, run.device)
        run.metrics["dev"]["refitted"] = True
    embeddings = get_character_embeddings(trainer.model).numpy()
    run.summary_writer.write_embeddings("characters", trainer.vocabulary.characters, embeddings)
    if "test" in held_out:
        run.evaluate_splits(functools.partial(_compute_metrics, predictor), {"test": held_out["test"]}, overlaps)

    export_module.vocabulary = dataclasses.replace(export_module.vocabulary, directed_labels=directed_labels)
    return PairClassifier(export_module, predictor, history, samples)


def _measure_overlaps(
    splits: DatasetSplits[Example], train_examples: list[Example], validation_examples: list[Example]
) -> dict[str, dict[str, float]]:
    """Returns the overlap of each held-out split with the earlier ones, and logs it for those that the user passed."""
    overlaps = {"dev": compute_overlap(train_examples, validation_examples)}
    if "test" in splits.examples:
        overlaps["test"] = compute_overlap([*train_examples, *validation_examples], splits.examples["test"])
    for split, overlap in overlaps.items():
        if split in splits.examples:
            log_overlap(split, overlap, f" ({overlap['pairs']:.0%} by pair, {overlap['texts']:.0%} by text)")
    return overlaps


def _is_refit_useful(
    splits: DatasetSplits[Example],
    config: RelationConfig,
    train_examples: list[Example],
    validation_examples: list[Example],
) -> bool:
    """Returns whether the validation set was split from a user's training set of at most `refit_rows` rows."""
    was_split = "dev" not in splits.examples and train_examples != validation_examples
    return was_split and not splits.is_sample and len(train_examples) + len(validation_examples) <= config.refit_rows


def _refit_on_all_rows(
    validated_trainer: RelationTrainer,
    train_examples: list[Example],
    validation_examples: list[Example],
    best_epoch: int,
    run: TrainingRun,
) -> RelationTrainer:
    """Trains a new model up to `best_epoch`, with the schedule and the ensemble weights of `validated_trainer`."""
    log.info(f"Refitting to epoch {best_epoch} on the training and validation sets.")
    config = validated_trainer.config.model_copy(update={"epochs": validated_trainer.epoch_count})
    trainer = build_trainer(config, [*train_examples, *validation_examples], validation_examples, run.time_budget)
    set_use_cudnn(trainer.model, is_gpu_device(run.device))
    train_until_epoch(trainer, best_epoch)
    trainer.vocabulary = dataclasses.replace(
        trainer.vocabulary,
        row_ensemble_weights=validated_trainer.vocabulary.row_ensemble_weights,
        bag_ensemble_weights=validated_trainer.vocabulary.bag_ensemble_weights,
    )
    return trainer


def _build_predictor(
    trainer: RelationTrainer, splits: DatasetSplits[Example], device: str
) -> tuple[RelationExportModule, RelationPredictor]:
    """Returns an export module and its predictor, so that the reported metrics are those of the saved graph."""
    vocabulary = trainer.vocabulary
    export_module = RelationExportModule(trainer.config, vocabulary, trainer.model, trainer.ngram_classifier)
    metadata = splits.build_metadata(TASK_NAME, vocabulary.labels, no_relation=vocabulary.no_relation)
    return export_module, RelationPredictor(export_module, metadata, device)


def _compute_metrics(predictor: RelationPredictor, examples: list[Example]) -> dict[str, Any]:
    row_metrics, bag_metrics = predictor.evaluate_examples(examples)
    return {**row_metrics, "bags": bag_metrics}
