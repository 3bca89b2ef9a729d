"""Fine-tunes a teacher and pseudo-labels a transfer set with it. Both stages are time-limited and resumable."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from pentad.artifacts.integrity import compute_fingerprint
from pentad.console import log, log_progress, track_progress
from pentad.data.chunking import iter_chunks
from pentad.distillation.labelling_state import LabellingState
from pentad.distillation.pretrained_bert import PretrainedBert
from pentad.layers.bert_encoder import merge_adapters
from pentad.runtime.devices import is_gpu_device
from pentad.runtime.memory import release_memory
from pentad.runtime.time_budget import TimeBudget
from pentad.training.distribution import broadcast_from_chief, run_on_chief
from pentad.training.loop import CHECKPOINT_INTERVAL_SECONDS
from pentad.training.trainer import Trainer
from pentad.training.training_run import TrainingRun

# Fractions of the time that remains when each stage starts. The student gets the rest.
FINE_TUNING_TIME_FRACTION, LABELLING_TIME_FRACTION = 0.5, 0.7
# The size limit of the transfer set when there is neither a time limit nor a GPU.
DEFAULT_TRANSFER_CHARACTERS = 750_000
LABELLING_CHUNK_CHARACTERS = 12_000
# The standard deviation of the noise on each confidence rank, without which the student would see only hard examples.
RANK_NOISE_STD = 0.25


class TransferExample(Protocol):
    """An example for the teacher to label. `content` identifies it across resumes."""

    @property
    def text(self) -> str: ...

    @property
    def content(self) -> tuple[Any, ...]: ...


class Teacher[Example](NamedTuple):
    """The task-specific parts of distillation.

    Attributes:
        trainer: Fine-tunes the encoder.
        predict_targets: Returns a JSON-serializable target, such as logits, for each example after fine-tuning.
        compute_margins: Returns a cheap model's `(examples,)` confidences. The lowest are labelled first.
        meets_quality_threshold: Returns whether the teacher's validation metrics are good enough to distil from.
    """

    trainer: Trainer[Any, Any]
    predict_targets: Callable[[list[Example]], list[Any]]
    compute_margins: Callable[[Sequence[Example]], np.ndarray]
    meets_quality_threshold: Callable[[dict[str, float]], bool] = lambda metrics: True


@dataclasses.dataclass(frozen=True)
class PseudoLabels[Example]:
    """The labelled `examples`, the teacher's `targets` for them, and the `teacher_summary` that the run reports."""

    examples: list[Example] = dataclasses.field(default_factory=list)
    targets: list[Any] = dataclasses.field(default_factory=list)
    teacher_summary: dict[str, Any] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True)
class Distiller:
    """Produces pseudo-labels with teachers that start from `pretrained`, and checkpoints them in `run`."""

    pretrained: PretrainedBert
    run: TrainingRun

    def describe_teacher(self, pseudo_labels: PseudoLabels[Any]) -> dict[str, Any]:
        """Returns the `encoder` entry or, from `pseudo_labels`, the `teacher` entry of the metadata and the metrics."""
        if self.pretrained.config.encoder:
            return {"encoder": self.pretrained.name}
        return {"teacher": pseudo_labels.teacher_summary}

    def has_started_labelling(self, name: str) -> bool:
        """Returns whether the chief has stored pseudo-labelling state for the teacher `name`."""
        return broadcast_from_chief(self._get_state_path(name).exists())

    def generate_pseudo_labels[Example: TransferExample](
        self,
        name: str,
        examples: Sequence[Example],
        build_teacher: Callable[[], Teacher[Example]],
        time_budget: TimeBudget,
        character_fraction: float = 1,
    ) -> PseudoLabels[Example]:
        """Fine-tunes a teacher, and labels as many of `examples` as the limits allow.

        Args:
            name: The teacher's name in checkpoint files and logs.
            examples: The transfer set.
            build_teacher: Builds the teacher. It is not called if labelling finished before a resume.
            time_budget: The time for the teacher and the student together.
            character_fraction: This teacher's fraction of the `teacher_characters` limit.
        """
        examples_by_key = {compute_fingerprint(example.content)[:16]: example for example in examples}
        state_path = self._get_state_path(name)
        state = LabellingState.load(state_path)
        if state is None or not state.is_finished:
            log.info(f"Fine-tuning the {name} teacher.")
            teacher = build_teacher()
            # A teacher that has started labelling is not trained further, so that all its labels are consistent.
            fine_tuning_budget = time_budget.allocate_fraction(FINE_TUNING_TIME_FRACTION)
            metrics = self._fine_tune(name, teacher.trainer, fine_tuning_budget, restore_only=state is not None)
            state = state or LabellingState(metrics)
            if teacher.meets_quality_threshold(metrics):
                labelling_budget = time_budget.allocate_fraction(LABELLING_TIME_FRACTION)
                max_characters = character_fraction * self._get_character_limit(labelling_budget)
                label_examples = functools.partial(
                    self._label_examples, teacher, examples_by_key, state, state_path, labelling_budget, max_characters
                )
                state.targets = run_on_chief(label_examples)
            else:
                log.warning(
                    f"The {name} teacher is below the quality threshold and labels nothing. "
                    "Add training rows or increase --minutes."
                )
            state.is_finished = True
            state.save(state_path)
            del teacher
            release_memory()
        keys = [key for key in state.targets if key in examples_by_key]
        log.info(f"The {name} teacher labelled {len(keys):,} of {len(examples_by_key):,} texts.")
        summary = {"name": self.pretrained.name, "lessons": len(keys), "dev": state.teacher_metrics}
        return PseudoLabels([examples_by_key[key] for key in keys], [state.targets[key] for key in keys], summary)

    def _get_state_path(self, name: str) -> Path:
        return self.run.directory.checkpoint_path.with_name(f"{name}-lessons.json")

    def _get_character_limit(self, time_budget: TimeBudget) -> float:
        needs_default_limit = not time_budget.is_limited and not is_gpu_device(self.run.device)
        default_limit = DEFAULT_TRANSFER_CHARACTERS if needs_default_limit else math.inf
        return self.pretrained.config.teacher_characters or default_limit

    def _fine_tune(
        self, name: str, trainer: Trainer[Any, Any], time_budget: TimeBudget, restore_only: bool
    ) -> dict[str, float]:
        self.run.train_model(trainer, time_budget=time_budget, stage=f"{name}-teacher", restore_only=restore_only)
        merge_adapters(trainer.model)
        metrics = broadcast_from_chief(trainer.compute_validation_metrics())
        return {metric_name: value for metric_name, value in metrics.items() if metric_name != "score"}

    def _label_examples[Example: TransferExample](
        self,
        teacher: Teacher[Example],
        examples_by_key: dict[str, Example],
        state: LabellingState,
        state_path: Path,
        time_budget: TimeBudget,
        max_characters: float,
    ) -> dict[str, Any]:
        keys = _select_by_uncertainty(
            examples_by_key, teacher.compute_margins, max_characters, self.pretrained.config.seed
        )
        pending_keys = [key for key in keys if key not in state.targets]
        chunks = list(iter_chunks((examples_by_key[key] for key in pending_keys), LABELLING_CHUNK_CHARACTERS))
        key_iterator, last_save_seconds = iter(pending_keys), 0.0
        state.save(state_path)
        for chunk_count, chunk in enumerate(track_progress(chunks, "Labelling", len(chunks)), 1):
            chunk_keys = itertools.islice(key_iterator, len(chunk))
            state.targets |= zip(chunk_keys, teacher.predict_targets(chunk), strict=True)
            if time_budget.remaining_seconds < time_budget.elapsed_seconds / chunk_count:
                break
            if time_budget.elapsed_seconds - last_save_seconds > CHECKPOINT_INTERVAL_SECONDS:
                state.save(state_path)
                last_save_seconds = time_budget.elapsed_seconds
                log_progress(f"Labelled {len(state.targets):,} of at most {len(keys):,} texts.")
        return state.targets


def _select_by_uncertainty[Example: TransferExample](
    examples_by_key: dict[str, Example],
    compute_margins: Callable[[Sequence[Example]], np.ndarray],
    max_characters: float,
    seed: int,
) -> list[str]:
    """Returns keys in ascending order of noisy confidence rank, up to a total text length of `max_characters`."""
    from scipy.stats import rankdata

    if not examples_by_key:
        return []
    keys, examples = list(examples_by_key), list(examples_by_key.values())
    confidence_ranks = rankdata(compute_margins(examples)) / len(examples)
    order = np.argsort(confidence_ranks + np.random.default_rng(seed).normal(0, RANK_NOISE_STD, len(examples)))
    cumulative_characters = np.cumsum([len(examples[index].text) for index in order])
    return [keys[index] for index in order[cumulative_characters <= max_characters]]
