import itertools
import shutil

import pytest

import sentiment
from sentiment.config import SentimentConfig
from sentiment.data.examples import SAMPLE_PATH, read_labelled
from sentiment.preprocessing.tokenizer import Tokenizer

LABEL_BY_OPINION = {"太好吃了": "正面", "真开心": "正面", "太失望了": "负面", "好累": "负面"}


@pytest.fixture(scope="session")
def sample_rows():
    """The `text` and `label` of each row of the built-in sample."""
    return [post.row.fields for post in read_labelled(SAMPLE_PATH)]


@pytest.fixture(scope="session")
def tokenizer():
    return Tokenizer(SentimentConfig())


@pytest.fixture(scope="session")
def fit_model(sample_rows):
    """Returns a function that trains a small model, with subclasses and a tagger, on data with HTML and bad rows."""
    html_rows = [{**row, "text": row["text"] + "<b>", "has_emoticon": "[" in row["text"]} for row in sample_rows]
    clauses = list(itertools.product(["火锅", "快递", "手机", "地铁", "电影"], LABEL_BY_OPINION))
    aspect_rows = [
        {"text": "，".join(map("".join, pair)), "aspects": [[target, LABEL_BY_OPINION[text]] for target, text in pair]}
        for pair in itertools.combinations(clauses, 2)
    ]
    default_options = {
        "subclass_column": "has_emoticon",
        "aspects": aspect_rows,
        "aspect_epochs": 3,
        "train": [*html_rows, html_rows[0], {"text": " ", "label": "正面"}, {"text": "没有标签", "label": ""}],
        "test": [*html_rows[:3], {"text": "", "label": "正面"}],
        "unlabelled": ["鲸鱼很大", "鲸鱼会唱歌//@某人:鲸鱼在海里"],
        "units": 16,
        "vector_dim": 16,
    }

    def fit_small_model(output_directory, **options):
        return sentiment.fit(out=output_directory, **default_options | options)

    return fit_small_model


@pytest.fixture(scope="session")
def trained_run(tmp_path_factory, fit_model):
    """The run directory of one `fit_model` call, moved after training."""
    directory = tmp_path_factory.mktemp("sentiment")
    fit_model(directory / "original")
    return shutil.move(directory / "original", directory / "moved")


@pytest.fixture(scope="session")
def predictor(trained_run):
    return sentiment.load(trained_run)
