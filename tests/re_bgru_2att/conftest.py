import shutil

import pytest

import re_bgru_2att
from re_bgru_2att.data.examples import SAMPLE_PATH, read_labelled_examples


@pytest.fixture(scope="session")
def sample_rows():
    return [example.row.fields for example in read_labelled_examples(SAMPLE_PATH)]


@pytest.fixture(scope="session")
def fit_model(sample_rows):
    """Returns a function that trains a small model with the default preset and, by default, no name tagger."""
    invalid_row = {"head": "张三", "tail": "王五", "relation": "师生", "text": "张三是李四的老师。"}
    # The HTML tag lets the report test check escaping.
    train_rows = [{**row, "text": row["text"] + "<b>"} for row in sample_rows]

    def fit_small_model(output_directory, **options):
        settings = {"units": 24, "character_dim": 24, "epochs": 8, "name_epochs": 0} | options
        return re_bgru_2att.fit(train_rows, test=[*sample_rows[:6], invalid_row], out=output_directory, **settings)

    return fit_small_model


@pytest.fixture(scope="session")
def trained_run(tmp_path_factory, fit_model):
    """The run directory of a small model that can extract, moved after training."""
    directory = tmp_path_factory.mktemp("relation")
    fit_model(directory / "original", name_epochs=8, document_epochs=5, document_dim=48, document_units=24)
    return shutil.move(directory / "original", directory / "moved")


@pytest.fixture(scope="session")
def predictor(trained_run):
    return re_bgru_2att.load(trained_run)
