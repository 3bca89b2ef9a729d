import keras
import numpy as np


def test_probabilities_are_independent_of_padding_and_other_rows(untrained):
    model, source, title_keys = untrained.model, untrained.examples.source, untrained.examples.title_keys
    batched = untrained.compute_probabilities(model, source, title_keys)
    single_row = untrained.compute_probabilities(model, source.select_rows([1]), title_keys[1:2, :4])
    np.testing.assert_allclose(batched[1, :4, : single_row.shape[-1]], single_row[0], atol=1e-5)


def test_keras_file_round_trip_preserves_probabilities(untrained, tmp_path):
    untrained.model.save(tmp_path / "model.keras")
    loaded_model = keras.saving.load_model(tmp_path / "model.keras")
    expected, actual = (
        untrained.compute_probabilities(model, untrained.examples.source, untrained.examples.title_keys)
        for model in (untrained.model, loaded_model)
    )
    np.testing.assert_allclose(actual, expected, atol=1e-5)
