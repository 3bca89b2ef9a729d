import itertools

import keras
import numpy as np
import pytest
import tensorflow as tf

from re_bgru_2att.config import RelationConfig
from re_bgru_2att.extraction import passages as passages_module
from re_bgru_2att.extraction.alias_linking import find_link_candidates
from re_bgru_2att.extraction.model import CHARACTER_MODEL, LINK_MODEL, RELATION_MODEL, build_document_model
from re_bgru_2att.extraction.preprocessor import map_segment_slices
from tests.re_bgru_2att.extraction.helpers import CHARACTERS, encode_mentions

TEXT = "张伟的妻子是李娜。父亲是张德昌"


@pytest.fixture(scope="module")
def model():
    """A model with random weights, including the biases, so that unmasked padding changes the outputs."""
    keras.utils.set_random_seed(0)
    model = build_document_model(RelationConfig(document_dim=8, document_units=4), len(CHARACTERS), 2, None)
    rng = np.random.default_rng(0)
    for variable in model.trainable_weights:
        variable.assign(rng.normal(0, 0.4, variable.shape))
    return model


def compute_outputs(model, texts):
    """Returns the link probabilities and the relation outputs of `TEXT`, which is one of `texts`."""
    documents, mentions, person_ids = encode_mentions(texts)
    is_selected = tf.gather(documents.document_ids, mentions.starts).numpy() == texts.index(TEXT)
    (states,) = map_segment_slices(lambda *inputs: model.get_layer(CHARACTER_MODEL)(list(inputs))[:1], documents, [8])
    candidates = find_link_candidates(documents, mentions)
    links = candidates.compute_probabilities(model.get_layer(LINK_MODEL)(candidates.build_inputs(mentions, states)))
    passages, batches = passages_module.build_passages(documents, mentions, person_ids, 512), []
    for start, end in itertools.pairwise(passages.find_batch_splits().numpy()):
        pairs = passages_module.MentionPairs(*(values[start:end] for values in passages.pairs))
        batches.append(model.get_layer(RELATION_MODEL)(passages.build_inputs(pairs, states)[0]))
    outputs = {key: np.concatenate([batch[key] for batch in batches]) for key in batches[0]}
    outputs = {key: values[is_selected[passages.pairs.targets]] for key, values in outputs.items()}
    return outputs | {"links": links.numpy()[is_selected[candidates.anaphors]]}


def test_outputs_are_independent_of_other_documents_and_batch_splits(model, monkeypatch):
    expected = compute_outputs(model, [TEXT])
    assert expected["logits"].shape == (6, 5)
    np.testing.assert_allclose([expected["weight"].sum(), *expected["attention"].sum(1)], [3] + [1] * 6, rtol=1e-5)
    for batch_steps in (10_000, 1):
        monkeypatch.setattr(passages_module, "BATCH_STEPS", batch_steps)
        for key, values in compute_outputs(model, ["王强和李娜", "", TEXT, "李娜和张伟" * 4]).items():
            np.testing.assert_allclose(values, expected[key], atol=1e-4, err_msg=f"{key}, {batch_steps=}")
