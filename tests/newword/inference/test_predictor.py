import json
import shutil

import pandas
import pytest

import newword
from pentad import InputError
from tests.support.paths import FIXTURES_DIRECTORY

FIXTURE_DIRECTORY = FIXTURES_DIRECTORY / "newword-format-1"
POSTS_PATH = FIXTURE_DIRECTORY / "posts.txt"


@pytest.mark.parametrize("method", ["ranker", "cascade"])
def test_format_1_run_reproduces_stored_predictions(method):
    expected = json.loads((FIXTURE_DIRECTORY / "answers.json").read_bytes())[method]
    rows = newword.load(FIXTURE_DIRECTORY / method).predict(POSTS_PATH)
    assert {row["word"]: row["score"] for row in rows} == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("method", ["ranker", "cascade"])
def test_to_json_reproduces_format_1_keys_and_values(method):
    expected = json.loads((FIXTURE_DIRECTORY / method / "model.json").read_bytes())[method]
    assert json.dumps(newword.load(FIXTURE_DIRECTORY / method).method.to_json()) == json.dumps(expected)


def test_setting_overrides_tuned_threshold():
    assert newword.load(FIXTURE_DIRECTORY / "cascade", minimum_entropy=9).predict(POSTS_PATH) == []


@pytest.mark.parametrize(
    ("method", "content"),
    [
        ("cascade", "{"),
        ("ranker", '{"sample": false, "ranker": []}'),
        ("ranker", '{"sample": false, "ranker": {"unknown": {}}}'),
    ],
)
def test_corrupt_model_file_is_named_in_error(tmp_path, method, content):
    run_path = shutil.copytree(FIXTURE_DIRECTORY / method, tmp_path / "run")
    (run_path / "model.json").write_text(content)
    with pytest.raises(InputError, match=r"model\.json is missing or corrupt"):
        newword.load(run_path)


def test_dataframe_input_returns_dataframe(posts):
    frame = pandas.DataFrame(posts).astype({"date": "datetime64[s]"})
    frame = frame.rename(columns={"text": "正文", "date": "发布时间"})
    expected = newword.discover(posts, since="2025-10-01")
    assert newword.discover(frame, since="2025-10-01").to_dict("records") == expected
