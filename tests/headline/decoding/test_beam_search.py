import numpy as np
import tensorflow as tf

from headline.config import MAX_HEADLINE_WORDS
from headline.decoding.beam_search import BeamSearch


def test_incremental_decoding_matches_teacher_forcing(untrained):
    step_count, beam_index, source = 3, 2, untrained.examples.source
    search = BeamSearch(
        untrained.config, untrained.model, untrained.vocabulary, source, tf.constant(MAX_HEADLINE_WORDS)
    )
    state = search.create_initial_state(beam_width=3)
    for _ in range(step_count):
        state, _ = search.extend_beams(state)
    decoded_keys = state.hypotheses.keys[:, beam_index, step_count - 1 :: -1]
    expected = untrained.compute_probabilities(untrained.model, source, tf.pad(decoded_keys, [(0, 0), (0, 1)]))
    actual, _ = search.predict_next_token(state)
    np.testing.assert_allclose(actual[:, beam_index], expected[:, step_count], atol=1e-5)
