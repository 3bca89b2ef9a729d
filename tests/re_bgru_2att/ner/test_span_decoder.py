import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from re_bgru_2att.ner.span_decoder import MAX_SPAN_LENGTH, decode_spans
from re_bgru_2att.ner.tag_ids import BEGIN, END, MIDDLE, OUTSIDE, SINGLE, TAG_COUNT


@given(st.lists(st.integers(0, MAX_SPAN_LENGTH), min_size=1, max_size=8))
def test_confident_tags_decode_to_their_spans(span_lengths):
    """A length of 0 is one `OUTSIDE` step."""
    tags, expected_spans = [], []
    for length in span_lengths:
        if length == 0:
            tags.append(OUTSIDE)
            continue
        expected_spans.append((len(tags), len(tags) + length))
        tags += [SINGLE] if length == 1 else [BEGIN, *[MIDDLE] * (length - 2), END]
    mask = tf.ones(len(tags), tf.bool)
    starts, ends, _ = decode_spans(8 * tf.one_hot(tags, TAG_COUNT), padding_mask=mask, boundary_mask=mask)
    assert list(zip(starts.numpy(), ends.numpy(), strict=True)) == expected_spans
