import shutil
import types

import keras
import pytest
import tensorflow as tf
from scipy.special import softmax

import headline
from headline.config import UNLIMITED_WORD_BUDGET, resolve_config
from headline.data.examples import SAMPLE_PATH, read_labelled
from headline.model import build_model, call_model
from headline.preprocessing.preprocessor import Preprocessor
from headline.preprocessing.vocabulary import build_vocabulary
from headline.training.losses import build_teacher_forcing_batch
from headline.training.setup import encode_examples, tokenize_chunks
from pentad.layers.fused_lstm import set_fused_lstm

SMALL_SETTINGS = {"units": 24, "vector_dim": 8, "attention_units": 16, "members": 2, "minimum_count": 1}
TRAINING_SETTINGS = {"epochs": 4, "batch_size": 8, "learning_rate": 0.02}


@pytest.fixture(scope="session")
def sample_rows():
    return [article.row.fields for article in read_labelled(SAMPLE_PATH)]


@pytest.fixture(scope="session")
def fit_model(sample_rows):
    """Returns a function that trains a small copying model.

    The data includes invalid rows, titles with HTML and math markup, and test rows that overlap the training set.
    """
    train_rows = [*sample_rows[8:], {"text": "<p></p>", "title": "Kosong"}, {"text": "Tiada tajuk.", "title": ""}]
    validation_rows = [{**row, "title": row["title"] + " <3 $x$"} for row in sample_rows[:8]]
    test_rows = [*sample_rows[8:11], {"text": "", "title": "Kosong"}]

    def fit_small_model(output_directory, **options):
        settings = SMALL_SETTINGS | TRAINING_SETTINGS
        return headline.fit(train_rows, validation_rows, test_rows, out=output_directory, **settings, **options)

    return fit_small_model


@pytest.fixture(scope="session")
def trained_run(fit_model, tmp_path_factory):
    """The run directory of `fit_model`, moved after training."""
    directory = tmp_path_factory.mktemp("headline")
    fit_model(directory / "original")
    return shutil.move(directory / "original", directory / "moved")


@pytest.fixture(scope="session")
def predictor(trained_run):
    return headline.load(trained_run)


@pytest.fixture(scope="session", params=["default", "paper"])
def untrained(request):
    """A tiny untrained `model` of each preset, with its `config`, `vocabulary` and four encoded `examples`.

    `compute_probabilities(model, source, title_keys)` returns the first member's teacher-forced distributions.
    """
    config = resolve_config(
        request.param, None, {"units": 6, "vector_dim": 4, "attention_units": 5, "minimum_count": 1}
    )
    chunks = list(tokenize_chunks(Preprocessor(config), read_labelled(SAMPLE_PATH)[2:6]))
    vocabulary = build_vocabulary(config, chunks)
    keras.utils.set_random_seed(0)
    model = build_model(config, vocabulary.size, vocabulary.generated_count)
    set_fused_lstm(model, True)

    def compute_probabilities(model, source, title_keys):
        word_budgets = tf.fill(title_keys.shape, UNLIMITED_WORD_BUDGET)
        batch = build_teacher_forcing_batch(config, vocabulary, source, title_keys, word_budgets)
        return softmax(call_model(model, batch.inputs)["member_0"]["logits"], axis=-1)

    return types.SimpleNamespace(
        config=config,
        vocabulary=vocabulary,
        model=model,
        examples=encode_examples(config, vocabulary, chunks),
        compute_probabilities=compute_probabilities,
    )
