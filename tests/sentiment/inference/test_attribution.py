import numpy as np

from sentiment.inference.attribution import TokenAttributions, select_top_spans


def make_character_attributions(weights):
    starts = np.arange(len(weights))
    return TokenAttributions(starts, starts + 1, np.array(weights))


def test_span_includes_low_weight_inner_token_and_stops_at_negative_weight():
    spans = select_top_spans("不太好但贵啊", make_character_attributions([1, 0.1, 2, -1, 0.9, 0.05]))
    assert [(span["text"], span["weight"]) for span in spans] == [("不太好", 3.1), ("贵", 0.9)]


def test_adjacent_spans_are_merged():
    (span,) = select_top_spans("吓死了", make_character_attributions([4, 0.9, -1]))
    assert span == {"text": "吓死", "start": 0, "end": 2, "weight": 4.9}
