import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from pentad.tensor_ops import compute_row_ids, map_by_length, map_ranges

ROW_LENGTHS = st.lists(st.sampled_from([0, 1, 3, 40, 900]), max_size=12)


@given(ROW_LENGTHS)
def test_compute_row_ids_matches_value_rowids(lengths):
    ragged = tf.RaggedTensor.from_row_lengths(tf.zeros(sum(lengths)), tf.constant(lengths, tf.int32))
    assert compute_row_ids(ragged).numpy().tolist() == ragged.value_rowids().numpy().tolist()


@given(ROW_LENGTHS.filter(len))
def test_map_by_length_respects_batch_limits_and_row_order(lengths):
    def check_batch(rows):
        assert len(rows) == 1 or (len(rows) <= 4 and len(rows) * max(lengths[row] for row in rows) <= 100)
        return [tf.cast(rows, tf.float32)[:, None]]

    (indices,) = map_by_length(
        check_batch, tf.constant(lengths), [1], batch_size=4, overhead_rows=1, max_batch_tokens=100
    )
    assert indices[:, 0].numpy().tolist() == list(range(len(lengths)))


@pytest.mark.parametrize("splits", [[0], [0, 5], [1, 1, 2, 5, 5]])
@pytest.mark.parametrize("is_traced", [False, True])
def test_map_ranges_concatenates_outputs_in_order(splits, is_traced):
    values, specs = tf.reshape(tf.range(10.0), (5, 2)), [tf.TensorSpec([None, 2]), tf.TensorSpec([None], tf.int32)]

    def slice_values(splits):
        return map_ranges(lambda start, end: [values[start:end], end[None]], splits, specs)

    rows, ends = (tf.function(slice_values, autograph=False) if is_traced else slice_values)(tf.constant(splits))
    assert rows.shape[1] == 2 and rows.numpy().tolist() == values[splits[0] : splits[-1]].numpy().tolist()
    assert ends.dtype == tf.int32 and ends.numpy().tolist() == splits[1:]
