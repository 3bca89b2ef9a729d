import numpy as np
import pytest
import tensorflow as tf

from re_bgru_2att.data.text_folding import NAME_DOTS
from re_bgru_2att.extraction import preprocessor
from re_bgru_2att.extraction.preprocessor import MAX_UNIT_LENGTH, SEGMENT_LENGTH, map_segment_slices
from re_bgru_2att.ner.tag_ids import UNKNOWN_ID
from tests.re_bgru_2att.extraction.helpers import CHARACTERS, encode_texts, generate_texts


def test_traditional_characters_and_name_dots_fold_to_the_same_ids():
    documents = encode_texts([f"張偉{dot}Ａ\U000f0000" for dot in NAME_DOTS])
    expected_ids = [*map(CHARACTERS.index, "张伟·a"), UNKNOWN_ID]
    assert documents.character_ids.numpy().tolist() == expected_ids * len(NAME_DOTS)


def test_long_sentence_is_split_into_bounded_units_and_segments():
    documents = encode_texts(["和", "", "是。" + "的" * (3 * MAX_UNIT_LENGTH + 1)])
    assert documents.unit_starts.numpy().tolist() == [0, 1, *(3 + index * MAX_UNIT_LENGTH for index in range(4))]
    segment_lengths = np.bincount(documents.segment_ids)
    assert segment_lengths[0] == 1 and segment_lengths.max() < SEGMENT_LENGTH + MAX_UNIT_LENGTH


@pytest.mark.parametrize("texts", [[], ["", " \n"], generate_texts(0)])
@pytest.mark.parametrize("slice_length", [1, 10_000])
def test_segments_are_isolated_for_any_slice_length(texts, slice_length, monkeypatch):
    def shift_ids(ids, mask):
        assert (mask.numpy() == (ids.numpy() > 0)).all()
        return [tf.cast(tf.pad(ids, [[0, 0], [1, 0]])[:, :-1, None], tf.float32)]

    monkeypatch.setattr(preprocessor, "SLICE_LENGTH", slice_length)
    documents = encode_texts(texts)
    (outputs,) = map_segment_slices(shift_ids, documents, [1])
    expected = np.where(np.diff(documents.segment_ids, prepend=-1), 0, np.roll(documents.character_ids, 1))
    np.testing.assert_array_equal(outputs[:, 0], expected)
