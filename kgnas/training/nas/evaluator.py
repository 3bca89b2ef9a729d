"""The two stages of evaluating a candidate: one-shot selection of its micro choices, and stand-alone training."""

import itertools
import math
from collections.abc import Iterator, Sequence

import keras
import numpy as np

from kgnas.config import GraphConfig
from kgnas.data.knowledge_graph import KnowledgeGraph, add_inverse_triples
from kgnas.data.random_walks import Paths
from kgnas.model import build_model
from kgnas.modeling.search_space import Architecture, simplify_architecture
from kgnas.training.losses import PathBatch
from kgnas.training.nas.controller import Controller
from kgnas.training.trainer import GraphTrainer
from pentad.errors import DivergedError
from pentad.runtime.time_budget import TimeBudget

# The number of validation edges on which the micro controller compares two samples, in link prediction.
CONTROLLER_BATCH_SIZE = 128
# Stand-alone training stops early after this many validations without improvement.
EARLY_STOPPING_PATIENCE = 3
# An epoch of a small graph has too few steps to distinguish between cells.
MIN_STEPS_PER_EPOCH = 50


class CandidateEvaluator:
    """Evaluates candidates in one supernet, whose weights are reset at the start of each stage.

    Args:
        config: The run's settings. Its `search_` settings are applied here.
        graph: The data.
        time_budget: A stage stops early when this expires.

    Attributes:
        initial_values: The values of the supernet's variables at the start of each stage.
    """

    def __init__(self, config: GraphConfig, graph: KnowledgeGraph, time_budget: TimeBudget) -> None:
        self._config, self.time_budget = config.apply_search_settings(), time_budget
        keras.utils.set_random_seed(config.seed)
        self._trainer = GraphTrainer(self._config, graph, build_model(self._config, graph, None))
        self.initial_values = [variable.numpy() for variable in self._trainer.model.variables]
        if graph.is_alignment:
            rng = np.random.default_rng(config.seed)
            self._controller_paths = self._trainer.walker.sample_paths(config.path_length, 1, rng)
            self._controller_batch_size = self._config.batch_size
        else:
            edges = add_inverse_triples(graph.examples["dev"])
            self._controller_paths = Paths(edges[:, ::2], edges[:, 1:2])
            self._controller_batch_size = CONTROLLER_BATCH_SIZE

    def select_micro_choices(
        self, macro_choices: Sequence[int], micro_controller: Controller, rng: np.random.Generator
    ) -> Architecture:
        """Trains the supernet on sampled micro choices, and updates `micro_controller` with their costs.

        Returns:
            `macro_choices` followed by the controller's most probable choices, simplified.
        """

        def sample_micro_pair() -> list[list[int]]:
            return [micro_controller.sample_choices(rng) for _ in range(2)]

        def prepend_macro_choices(micro_samples: list[list[int]]) -> list[list[int]]:
            return [[*macro_choices, *micro_choices] for micro_choices in micro_samples]

        for batch, progress in self._iter_stage_batches(self._config.supernet_epochs):
            self._trainer.train_step(batch, progress, prepend_macro_choices(sample_micro_pair()))
            if progress >= self._config.supernet_warm_up:
                micro_samples = sample_micro_pair()
                controller_batch = self._trainer.sample_batch(self._controller_paths, self._controller_batch_size, rng)
                costs = self._trainer.compute_costs(controller_batch, prepend_macro_choices(micro_samples))
                micro_controller.update_probabilities(micro_samples, costs.tolist())
        return simplify_architecture([*macro_choices, *micro_controller.get_most_probable_choices()])

    def score_architecture(self, architecture: Architecture) -> float | None:
        """Trains `architecture` alone, and returns its best validation score, or None if it diverges."""
        scores: list[float] = []
        try:
            for batch, progress in self._iter_stage_batches(self._config.trial_epochs):
                if int(progress * self._config.trial_checks) > len(scores):
                    scores.append(self._trainer.compute_validation_metrics(architecture)["score"])
                    if len(scores) - np.argmax(scores) > EARLY_STOPPING_PATIENCE:
                        return max(scores)
                if not math.isfinite(self._trainer.train_step(batch, progress, [architecture])):
                    return None
            return max([*scores, self._trainer.compute_validation_metrics(architecture)["score"]])
        except DivergedError:
            return None

    def _iter_stage_batches(self, epoch_count: float) -> Iterator[tuple[PathBatch, float]]:
        """Resets the supernet, and yields each batch with the completed fraction of the stage.

        Every stage has the same initial weights and the same batches, which reduces the variance between candidates.
        """
        for variable, value in zip(self._trainer.model.variables, self.initial_values, strict=True):
            variable.assign(value)
        self._trainer.optimizer.reset_state()
        step_count = math.ceil(epoch_count * max(self._trainer.steps_per_epoch, MIN_STEPS_PER_EPOCH))
        batches = (batch for epoch in itertools.count(1) for batch in self._trainer.build_dataset(epoch)[0])
        for step, batch in enumerate(itertools.islice(batches, step_count)):
            yield batch, step / step_count
            if self.time_budget.remaining_seconds <= 0:
                break
