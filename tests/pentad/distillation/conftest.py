import json
import shutil

import numpy as np
import pytest
import safetensors.numpy

from pentad.data.resources import get_resource_path

HIDDEN_DIM, INTERMEDIATE_DIM, LAYER_COUNT, MAX_POSITIONS = 16, 24, 2, 170


def _make_random_weights(vocabulary_size):
    """Returns BERT weights under the names that Hugging Face checkpoints use."""
    kernel_shapes = {"pooler.dense": (HIDDEN_DIM, HIDDEN_DIM)}
    norm_names = ["embeddings.LayerNorm"]
    for layer in (f"encoder.layer.{index}" for index in range(LAYER_COUNT)):
        for name in ("self.query", "self.key", "self.value", "output.dense"):
            kernel_shapes[f"{layer}.attention.{name}"] = (HIDDEN_DIM, HIDDEN_DIM)
        kernel_shapes[f"{layer}.intermediate.dense"] = (INTERMEDIATE_DIM, HIDDEN_DIM)
        kernel_shapes[f"{layer}.output.dense"] = (HIDDEN_DIM, INTERMEDIATE_DIM)
        norm_names += [f"{layer}.attention.output.LayerNorm", f"{layer}.output.LayerNorm"]
    embedding_rows = {"word": vocabulary_size, "position": MAX_POSITIONS, "token_type": 2}
    shapes = {f"embeddings.{name}_embeddings.weight": (rows, HIDDEN_DIM) for name, rows in embedding_rows.items()}
    for name, shape in (kernel_shapes | dict.fromkeys(norm_names, (HIDDEN_DIM,))).items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    rng = np.random.default_rng(0)
    weights = {name: rng.normal(0, 0.1, shape).astype(np.float32) for name, shape in shapes.items()}
    weights["embeddings.word_embeddings.weight"] *= 10
    return weights | {f"{name}.weight": 1 + weights[f"{name}.weight"] for name in norm_names}


@pytest.fixture(scope="session")
def tiny_bert_path(tmp_path_factory):
    """A directory with a tiny, untrained BERT whose vocabulary covers the built-in samples."""
    directory = tmp_path_factory.mktemp("teachers") / "tiny-bert"
    directory.mkdir()
    sample_paths = [get_resource_path(package, "sample.tsv") for package in ("re_bgru_2att", "sentiment")]
    text = "".join(path.read_text(encoding="utf-8") for path in sample_paths) + "甲乙"
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "good", "##ness", *sorted(set("".join(text.split())))]
    (directory / "vocab.txt").write_text("\n".join(tokens), encoding="utf-8")
    (directory / "tokenizer_config.json").write_text('{"do_lower_case": false}')
    config = {
        "model_type": "bert",
        "vocab_size": len(tokens),
        "num_hidden_layers": LAYER_COUNT,
        "num_attention_heads": 2,
        "hidden_size": HIDDEN_DIM,
        "intermediate_size": INTERMEDIATE_DIM,
        "max_position_embeddings": MAX_POSITIONS,
    }
    (directory / "config.json").write_text(json.dumps(config))
    safetensors.numpy.save_file(_make_random_weights(len(tokens)), directory / "model.safetensors")
    return directory


@pytest.fixture
def tiny_bert_copy(tiny_bert_path, tmp_path):
    return shutil.copytree(tiny_bert_path, tmp_path / tiny_bert_path.name)
