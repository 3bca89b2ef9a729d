import pytest
import tensorflow as tf

from re_bgru_2att.extraction.mention_detection import OVERRIDE_THRESHOLD, merge_mentions
from tests.re_bgru_2att.extraction.helpers import decode_strings, encode_mentions


@pytest.mark.parametrize(
    ("predicted_names", "probability", "listed_names", "expected_names", "expected_is_listed"),
    [
        (["王明华", "李娜"], 1.0, ["王明"], ["王明华", "王明", "李娜"], [False, True, False]),
        (["王明华", "李娜"], OVERRIDE_THRESHOLD, ["王明"], ["王明", "王明", "李娜"], [True, True, False]),
        (["李娜", "华"], 1.0, ["李娜", "王明华"], ["王明华", "李娜"], [True, True]),
        (["王明李娜"], 1.0, ["李", "娜"], ["李", "娜"], [True, True]),
        (["李娜"], 0.1, [], ["李娜"], [False]),
        ([], 1.0, ["李娜"], ["李娜"], [True]),
        ([], 1.0, [], [], []),
    ],
)
def test_only_confident_longer_prediction_overrides_one_listed_name(
    predicted_names, probability, listed_names, expected_names, expected_is_listed
):
    predicted, listed = (encode_mentions(["王明华与王明李娜"], names)[1] for names in (predicted_names, listed_names))
    listed = listed._replace(is_listed=~listed.is_listed)
    mentions = merge_mentions(predicted, tf.fill(predicted.starts.shape, probability), listed)
    assert decode_strings(mentions.names) == expected_names
    assert mentions.is_listed.numpy().tolist() == expected_is_listed
