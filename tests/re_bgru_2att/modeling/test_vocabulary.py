import json

import pytest

from re_bgru_2att.modeling.vocabulary import Vocabulary

REQUIRED_FIELDS = {
    "characters": ["<padding>", "的"],
    "labels": ["unknown", "师生"],
    "no_relation": "unknown",
    "row_blend": {"network": 0.5, "ngrams": 1.5, "offset": -1.0},
    "bag_blend": {"network": 0.25, "ngrams": 2.0, "offset": 0.75},
}


@pytest.mark.parametrize("optional_fields", [{}, {"directed": ["师生"], "both_orders": True}])
def test_round_trip_preserves_the_format_1_keys_that_are_used(tmp_path, optional_fields):
    path = tmp_path / "vocabulary.json"
    path.write_text(json.dumps(REQUIRED_FIELDS | optional_fields))
    vocabulary = Vocabulary.load(path)
    assert (vocabulary.row_ensemble_weights.ngram_weight, vocabulary.bag_ensemble_weights.network_weight) == (1.5, 0.25)
    vocabulary.save(path)
    assert json.loads(path.read_bytes()) == REQUIRED_FIELDS | {"directed": optional_fields.get("directed", [])}
