import keras
import numpy as np
import pytest

from re_bgru_2att.config import PRESETS, RelationConfig
from re_bgru_2att.data.examples import read_labelled_examples
from re_bgru_2att.model import build_model, load_model
from re_bgru_2att.preprocessing.batching import to_input_tensors
from re_bgru_2att.preprocessing.preprocessor import Preprocessor
from re_bgru_2att.preprocessing.token_ids import RESERVED_TOKENS

VOCABULARY = [*RESERVED_TOKENS, *"的是，。和与"]
SETTINGS_BY_VARIANT = {
    "default": {},
    **{name: {**PRESETS["paper"], "attention": name} for name in ("none", "word", "sentence", "both")},
    "projected": {**PRESETS["paper"], "attention_form": "projected"},
}


@pytest.mark.parametrize("variant", SETTINGS_BY_VARIANT)
def test_outputs_are_invariant_to_padding_other_bags_and_reloading(variant, sample_rows, tmp_path):
    config = RelationConfig(**SETTINGS_BY_VARIANT[variant] | {"units": 6})
    model = build_model(config, len(VOCABULARY), character_dim=8, label_count=3)
    encoded = Preprocessor(config, VOCABULARY)(*to_input_tensors(read_labelled_examples(sample_rows[:8])))
    lengths = encoded.tokens.row_lengths().numpy()
    shortest_rows = np.argsort(lengths)[:2]
    assert lengths[shortest_rows].max() < lengths.max()

    bag_ids = keras.ops.cast(np.isin(np.arange(8), shortest_rows), "int32")
    expected = model({**encoded.gather_batch(np.arange(8)), "bag": bag_ids})
    model.save(tmp_path / "model.keras")
    reloaded_model = load_model(tmp_path / "model.keras")
    actual = reloaded_model({**encoded.gather_batch(shortest_rows), "bag": keras.ops.zeros(2, "int32")})
    for name in ("logits", "bag_logits", "weight"):
        np.testing.assert_allclose(actual[name], expected[name].numpy()[shortest_rows], atol=1e-5)
    is_uniform = {"word": np.ptp(actual["attention"][1]) == 0, "sentence": np.ptp(actual["weight"]) == 0}
    assert is_uniform == {level: config.attention not in (level, "both") for level in is_uniform}
