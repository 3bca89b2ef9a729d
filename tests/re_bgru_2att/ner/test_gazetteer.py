import numpy as np

from re_bgru_2att.ner.gazetteer import load_jieba_gazetteer
from re_bgru_2att.ner.tag_ids import CHARACTER_FEATURE_COUNT, RESERVED_TOKENS


def test_jieba_emission_table_provides_name_statistics():
    """`jieba.posseg.prob_emit.P` is not a public API, so this test fails if its structure changes."""
    gazetteer = load_jieba_gazetteer()
    surname_log_probabilities = gazetteer.emission_log_probabilities["B", "nr"]
    assert -14 < surname_log_probabilities["王"] < 0

    features = gazetteer.compute_character_features([*RESERVED_TOKENS, *"王明斯国京阿高a"])
    assert features.shape[1] == CHARACTER_FEATURE_COUNT
    assert features.any(axis=0).all()
    assert sorted(map(len, gazetteer.generate_names(6, np.random.default_rng(0)))) == [2, 2, 3, 3, 3, 3]
