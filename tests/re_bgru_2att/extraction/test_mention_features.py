import numpy as np
import tensorflow as tf

from re_bgru_2att.extraction.feature_sizes import PAIR_FEATURE_COUNT
from re_bgru_2att.extraction.mention_features import FIRST_IS_CONTAINED, SECOND_IS_CONTAINED, describe_mention_pairs
from tests.re_bgru_2att.extraction.helpers import encode_mentions

NAMES = ["张", "张伟", "张德昌", "德昌", "李娜", "亚历山大·谢尔盖耶维奇·普希金", "普希金"]


def test_containment_matches_set_inclusion_and_features_ignore_other_documents():
    text, indices = "和".join(NAMES), np.argwhere(~np.eye(len(NAMES), dtype=bool))
    alone, batched = (
        describe_mention_pairs(*encode_mentions(texts, NAMES)[:2], *tf.constant(indices.T + offset, tf.int32)).numpy()
        for texts, offset in (([text], 0), (["李娜。张。", text, "德昌"], 2))
    )
    assert alone.shape == (len(indices), PAIR_FEATURE_COUNT)
    np.testing.assert_array_equal(alone, batched)
    expected = [[set(first) <= set(second), set(second) <= set(first)] for first, second in np.array(NAMES)[indices]]
    assert alone[:, [FIRST_IS_CONTAINED, SECOND_IS_CONTAINED]].tolist() == expected
