import pytest

import headline
from headline.config import HeadlineConfig
from headline.preprocessing.preprocessor import Preprocessor
from headline.task import TASK_SPEC
from headline.training.setup import split_articles
from pentad import InputError
from pentad.data.loading import DataSources


def test_reprints_stay_in_same_split(sample_rows):
    reprints = [{"text": f"<p>{row['text']}</p>", "title": row["title"] + " lagi"} for row in sample_rows]
    splits = TASK_SPEC.load_splits(DataSources(train=sample_rows + reprints))
    config = HeadlineConfig(development_share=0.3)
    train_titles, validation_titles = (
        {article.title.removesuffix(" lagi") for article in articles}
        for articles in split_articles(splits, config, Preprocessor(config))
    )
    assert validation_titles
    assert not train_titles & validation_titles


def test_fit_without_titles_fails_before_creating_run_directory(tmp_path):
    with pytest.raises(InputError, match="row 1: the title has no words"):
        headline.fit([{"text": "Harga naik.", "title": ""}], out=tmp_path / "run")
    assert not list(tmp_path.iterdir())
