import math

import keras
import numpy as np
import pytest
from scipy.special import log_softmax

from kgnas.model import build_model
from kgnas.modeling.search_space import parse_architecture
from kgnas.presets import resolve_config
from kgnas.training.losses import BatchObjective, compute_cross_entropy
from kgnas.training.trainer import GraphTrainer


def build_small_trainer(graph, preset="default", **settings):
    config = resolve_config(graph, preset, None, {"dimension": 4, "dropout": 0, **settings})
    keras.utils.set_random_seed(0)
    return GraphTrainer(config, graph, build_model(config, graph, parse_architecture(config.architecture)))


def get_first_batch(trainer):
    return next(iter(trainer.build_dataset(1)[0]))


def test_paper_link_loss_has_two_passes_and_full_softmax(graph):
    trainer = build_small_trainer(graph, "paper", architecture="path-sum", initial_scale=0.5, batch_size=8)
    batch = get_first_batch(trainer)
    entities, relations = batch.entities.numpy(), batch.relations.numpy()
    subject_table, object_table = np.split(trainer.components.entity_table.numpy(), 2, axis=1)
    relation_table = trainer.components.relation_table.numpy()
    forward_queries = subject_table[entities[:, :1]] + np.cumsum(relation_table[relations], axis=1)
    inverse_queries = object_table[entities[:, :1]] + np.cumsum(relation_table[relations ^ 1], axis=1)
    expected_logits = forward_queries @ object_table.T + inverse_queries @ subject_table.T

    candidates = np.tile(np.arange(len(graph.entities)), (8, 1))
    inputs = {"subjects": entities[:, :-1], "relations": relations, "candidates": candidates}
    np.testing.assert_allclose(trainer.model(inputs)["logits"], expected_logits, atol=1e-5)
    expected_loss = -np.take_along_axis(log_softmax(expected_logits, axis=2), entities[:, 1:, None], 2).mean()
    assert float(trainer.train_step(batch, 0)) == pytest.approx(expected_loss, rel=1e-5)
    embedding_norms = np.linalg.norm(trainer.components.entity_table.numpy().reshape(-1, 4), axis=1)
    assert embedding_norms.max() == pytest.approx(1)


def test_initial_sampled_loss_equals_uniform_loss_over_all_entities(graph):
    trainer = build_small_trainer(graph, negatives=16, near_negatives=0)
    batch = get_first_batch(trainer)
    objective = BatchObjective(trainer.config, trainer.components, batch, trainer.negative_population)
    assert batch.shared_negatives.shape == [16]
    loss = compute_cross_entropy(objective.compute_logits([None])[0]) / len(batch.entities)
    assert float(loss) == pytest.approx(math.log(len(graph.entities)), abs=0.03)


def test_n3_penalty_counts_every_occurrence(graph):
    trainer = build_small_trainer(graph, negatives=16, near_negatives=0, penalty=2)
    batch, components = get_first_batch(trainer), trainer.components
    objective = BatchObjective(trainer.config, components, batch, trainer.negative_population)
    embeddings = [components.entity_table.numpy()[batch.entities], components.relation_table.numpy()[batch.relations]]
    expected = sum(np.sum(np.hypot(values[..., :2], values[..., 2:]) ** 3) for values in embeddings)
    assert float(objective.compute_penalty()) == pytest.approx(2 * expected, rel=1e-3)
