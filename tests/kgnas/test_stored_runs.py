import keras
import pytest

import kgnas
from pentad.atomic_files import read_json
from tests.support.paths import FIXTURES_DIRECTORY

FIXTURE_DIRECTORY = FIXTURES_DIRECTORY / "kgnas-format-1"


def summarize_result(result):
    return [answer["entity"] for answer in result["answers"]], result.get("match"), result.get("error")


@pytest.mark.parametrize("model_kind", ["links", "alignment"])
def test_format_1_run_reproduces_stored_results(model_kind):
    predictor = kgnas.load(FIXTURE_DIRECTORY / model_kind)
    expected = read_json(FIXTURE_DIRECTORY / "answers.json")[model_kind]
    results = predictor.predict(expected["questions"], top=3)
    assert list(map(summarize_result, results)) == list(map(summarize_result, expected["results"]))
    assert predictor.evaluate(expected["rows"]) == pytest.approx(expected["scores"])
    assert keras.saving.load_model(FIXTURE_DIRECTORY / model_kind / "model.keras").name == "kgnas"
