"""Checks the networks' outputs and gradients with Keras on JAX, on JAX's default device.

python -m benchmarks.backends record reference.npz
KERAS_BACKEND=jax python -m benchmarks.backends check reference.npz
"""

import argparse
import dataclasses
import itertools
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
from keras import ops

import headline.config
import headline.model
import kgnas.model
from kgnas.data.knowledge_graph import KnowledgeGraph
from kgnas.modeling.search_space import parse_architecture
from kgnas.presets import resolve_config
from pentad.layers.bert_encoder import PretrainedEncoder
from re_bgru_2att.config import PRESETS, RelationConfig
from re_bgru_2att.model import build_model
from re_bgru_2att.modeling.gru import set_use_cudnn
from re_bgru_2att.ner.model import build_tagger_model
from re_bgru_2att.ner.tag_ids import WORD_CLASS_COUNT, WORD_FEATURE_COUNT
from re_bgru_2att.preprocessing.token_ids import ENTITY_TYPE_COUNT, MAX_DISTANCE, NAME_SUFFIX_LENGTH, PAIR_FEATURE_COUNT

RELATION_VARIANTS = {
    "default": {},
    "paper": PRESETS["paper"],
    "projected": {**PRESETS["paper"], "attention_form": "projected"},
    "encoder": {"encoder": True},
}
BATCH_SIZE, MAX_LENGTH, VOCABULARY_SIZE, LABEL_COUNT, TITLE_LENGTH = 48, 40, 500, 12, 9
TOLERANCE = 1e-4

# A name, a model with deterministic weights, and its inputs.
type Case = tuple[str, keras.Model, dict[str, np.ndarray]]


def _disable_dropout(config_class: Any) -> dict[str, int]:
    """Training mode is needed to run the custom gradients, but dropout masks would differ between backends."""
    return {name: 0 for name in config_class.model_fields if name.endswith("dropout")}


def _randomize_weights(weights: list[keras.Variable], rng: np.random.Generator, std: float = 0.1) -> None:
    for weight in weights:
        weight.assign(rng.normal(0, std, weight.shape))


def _iter_relation_cases() -> Iterator[Case]:
    for name, settings in RELATION_VARIANTS.items():
        rng = np.random.default_rng(0)
        config = RelationConfig.model_validate(settings | _disable_dropout(RelationConfig))
        encoder = PretrainedEncoder(100, 4, 200, depth=3, tuned=2, length=MAX_LENGTH) if config.encoder else None
        model = build_model(config, VOCABULARY_SIZE, 100, LABEL_COUNT, encoder)
        for block in encoder.blocks if encoder else ():
            block.dropout.rate = 0
        _randomize_weights(model.weights, rng)
        positions, lengths = np.arange(MAX_LENGTH), rng.integers(2, MAX_LENGTH + 1, (BATCH_SIZE, 1))
        channels = [rng.integers(1, limit, (BATCH_SIZE, MAX_LENGTH)) for limit in (VOCABULARY_SIZE, ENTITY_TYPE_COUNT)]
        channels += [positions - rng.integers(0, lengths) + MAX_DISTANCE for _ in range(2)]
        inputs = {
            "tokens": (np.stack(channels, axis=-1) * (positions < lengths)[..., None]).astype("int32"),
            "pair": rng.integers(0, 2, (BATCH_SIZE, PAIR_FEATURE_COUNT)).astype("float32"),
            "names": rng.integers(1, VOCABULARY_SIZE, (BATCH_SIZE, 2, NAME_SUFFIX_LENGTH)).astype("int32"),
            "bag": rng.integers(0, BATCH_SIZE // 3, BATCH_SIZE).astype("int32"),
        }
        yield f"relation, {name}", model, inputs


def _iter_tagger_cases() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    tagger = build_tagger_model(RelationConfig.model_validate({}), VOCABULARY_SIZE)
    _randomize_weights(tagger.weights, rng)
    for layer in tagger.layers:
        if hasattr(layer, "rate"):
            layer.rate = 0
    length = BATCH_SIZE * MAX_LENGTH
    is_character = np.arange(length) % MAX_LENGTH > 3
    inputs = {
        "characters": (rng.integers(1, VOCABULARY_SIZE, (1, length)) * is_character).astype("int32"),
        "words": rng.integers(0, WORD_CLASS_COUNT, (1, length, WORD_FEATURE_COUNT)).astype("int32"),
    }
    yield "name tagger", keras.Model(tagger.input, {"logits": tagger.output}), inputs


def _iter_headline_cases() -> Iterator[Case]:
    config_class = headline.config.HeadlineConfig
    # The dynamic dimensions after the batch; `[MAX_LENGTH]` for any other input.
    title_shape, attention_shape = [TITLE_LENGTH], [TITLE_LENGTH, MAX_LENGTH]
    dynamic_shapes = {"last": title_shape, "room": title_shape, "focus": attention_shape, "relations": attention_shape}
    for name, settings in headline.config.PRESETS.items():
        keras.utils.set_random_seed(0)
        rng = np.random.default_rng(0)
        config = config_class.model_validate(settings | _disable_dropout(config_class))
        model = headline.model.build_model(config, VOCABULARY_SIZE, LABEL_COUNT)
        _randomize_weights(model.weights, rng)
        inputs = {}
        for input_name, spec in model.input.items():
            dynamic_shape = dynamic_shapes.get(input_name, [MAX_LENGTH])
            shape = (BATCH_SIZE, *dynamic_shape, *filter(None, spec.shape))
            values = rng.integers(1, 20, shape) if spec.dtype == "int32" else rng.random(shape) / 9
            inputs[input_name] = values.astype(spec.dtype)
        inputs["ids"] *= (np.arange(MAX_LENGTH) < rng.integers(2, MAX_LENGTH + 1, (BATCH_SIZE, 1)))[..., None]
        yield f"headline, {name}", model, inputs


def _iter_graph_cases() -> Iterator[Case]:
    """Yields each preset and the supernet, for link prediction and for alignment."""
    rng = np.random.default_rng(0)
    triples = rng.integers(0, 20, (50, 3), np.int32)
    names = list(map(str, range(VOCABULARY_SIZE)))
    links = KnowledgeGraph("synthetic", {"train": triples}, {}, False, names, names[:LABEL_COUNT], VOCABULARY_SIZE)
    graphs = {"links": links, "alignment": dataclasses.replace(links, alignment_triples=triples)}
    for (task, graph), variant in itertools.product(graphs.items(), ("default", "paper", "supernet")):
        is_supernet = variant == "supernet"
        config = resolve_config(graph, "default" if is_supernet else variant, None, {"dropout": 0, "dimension": 32})
        architecture = None if is_supernet else parse_architecture(str(config.architecture))
        model = kgnas.model.build_model(config, graph, architecture)
        _randomize_weights(model.trainable_weights, rng, std=0.3)
        inputs = {name: rng.integers(0, LABEL_COUNT, (BATCH_SIZE, 3), np.int32) for name in model.input}
        if is_supernet:
            inputs["choices"] = np.array(parse_architecture("3,10,7,1,2,1,0,1,1,0,1"), np.int32)
        yield f"{task}, {variant}", model, inputs


def _iter_cases() -> Iterator[Case]:
    return itertools.chain(_iter_relation_cases(), _iter_tagger_cases(), _iter_headline_cases(), _iter_graph_cases())


def _compute_loss(outputs: dict[str, Any]) -> Any:
    """Returns a scalar that depends on every logits output, and on a graph model's target embeddings (`wanted`)."""
    flat_outputs = keras.tree.flatten_with_path(outputs)
    logits = (tensor for path, tensor in flat_outputs if path[-1].endswith("logits"))
    target_means = (ops.mean(tensor) for path, tensor in flat_outputs if path[-1] == "wanted")
    return sum(target_means) - sum(ops.mean(ops.log_softmax(tensor)[..., index]) for index, tensor in enumerate(logits))


def _flatten_results(case_name: str, outputs: dict[str, Any], gradients: list[Any]) -> dict[str, np.ndarray]:
    results = keras.tree.flatten_with_path({"outputs": outputs, "gradients": gradients})
    # Masked scores would dominate the relative error.
    return {f"{case_name}: {path}": np.where(np.asarray(value) < -1e3, 0, value) for path, value in results}


def record_reference(path: str) -> None:
    """Writes TensorFlow's outputs and gradients to `path`, using Keras's GRU and pentad's fused LSTM."""
    import tensorflow as tf

    from pentad.layers.fused_lstm import set_fused_lstm

    arrays: dict[str, Any] = {}
    for name, model, inputs in _iter_cases():
        set_use_cudnn(model, True)
        set_fused_lstm(model, True)
        with tf.GradientTape() as tape:
            outputs = model(inputs, training=True)
            loss = _compute_loss(outputs)
        variables = [weight.value for weight in model.trainable_weights]
        gradients = tape.gradient(loss, variables, unconnected_gradients="zero")
        arrays |= _flatten_results(name, outputs, list(map(tf.convert_to_tensor, gradients)))
    np.savez(path, **arrays)


def check_against_reference(path: str) -> None:
    """Compares JAX's outputs and gradients with those in `path`, and exits with status 1 above `TOLERANCE`."""
    import jax

    jax.config.update("jax_default_matmul_precision", "highest")
    print(jax.devices()[0].device_kind)
    reference, max_error = np.load(path), 0.0
    for name, model, inputs in _iter_cases():

        def compute_loss(weights: list[Any], model: keras.Model = model, inputs: Any = inputs) -> tuple[Any, Any]:
            state = [variable.value for variable in model.non_trainable_variables]
            outputs, _ = model.stateless_call(weights, state, inputs, training=True)
            return _compute_loss(outputs), outputs

        for use_keras_gru in (False, True) if name.startswith("relation") else (True,):
            set_use_cudnn(model, use_keras_gru)
            weights = [weight.value for weight in model.trainable_weights]
            gradients, outputs = jax.grad(compute_loss, has_aux=True)(weights)
            errors = [
                np.abs(value - reference[key]).max() / np.abs(reference[key]).max(initial=1e-6)
                for key, value in _flatten_results(name, outputs, gradients).items()
            ]
            print(f"{name}{'' if use_keras_gru else ', custom GRU'}: largest relative difference {np.max(errors):.1e}")
            max_error = float(np.max([max_error, *errors]))
    raise SystemExit(0 if max_error < TOLERANCE else 1)


def main() -> None:
    actions = {"record": record_reference, "check": check_against_reference}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=actions)
    parser.add_argument("path")
    args = parser.parse_args()
    actions[args.action](args.path)


if __name__ == "__main__":
    main()
