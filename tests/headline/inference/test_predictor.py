import re

import keras
import pandas
import pytest

import headline
from headline.inference.export_module import DECODING_BATCH_SIZE
from headline.metrics import compute_rouge
from headline.model import get_members
from headline.preprocessing.vocabulary import Vocabulary
from pentad import InputError
from pentad.atomic_files import read_json
from tests.support.paths import FIXTURES_DIRECTORY

FORMAT_1_DIRECTORY = FIXTURES_DIRECTORY / "headline-format-1"


def predict_headlines(predictor, *texts, **options):
    return [row["headline"] for row in predictor.predict(texts, **options)]


def predict_candidates(predictor, text):
    return [candidate["headline"] for candidate in predictor.predict([text], candidates=10)[0]["candidates"]]


def split_words(text):
    return re.findall(r"\w+", text.lower())


def test_headline_of_very_short_text_uses_only_its_words(predictor):
    texts = ["Banjir", "Hujan lebat. Harga naik.", "Banjir. . . Banjir. . .", "tidak", "بنجير بسر"]
    for text, generated in zip(texts, predict_headlines(predictor, *texts), strict=True):
        assert split_words(generated)
        assert set(split_words(generated)) <= set(split_words(text))


def test_invalid_row_keeps_its_position_and_gets_error(predictor):
    rows = [{"id": 1, "text": "<p> </p>"}, {"text": "Harga naik."}, {"text": "a " * 500_001}]
    empty_row, valid_row, overlong_row = predictor.predict(rows)
    assert empty_row == rows[0] | {"headline": "", "support": "", "review": False, "error": "the text is empty"}
    assert "error" not in valid_row
    assert "longer than 1,000,000" in overlong_row["error"]
    assert predictor.predict([]) == []
    assert predict_headlines(predictor, "", "") == ["", ""]


def test_request_larger_than_decoding_batch_matches_single_rows(predictor, sample_rows):
    texts = [row["text"] for row in sample_rows[: DECODING_BATCH_SIZE + 8]]
    expected = [predict_headlines(predictor, text)[0] for text in texts[::13]]
    assert predict_headlines(predictor, *texts)[::13] == expected


def test_names_and_numbers_are_copied_verbatim_and_never_spliced(predictor):
    text = (
        "IPOH: Syarikat eZqwork melantik Zubrin Tahwil dan McQuorra Vindt dengan gaji RM1.5 juta serta 3 bilion unit."
    )
    candidates = predict_candidates(predictor, text)
    assert len(set(candidates)) == 10
    assert "eZqwork" in " ".join(candidates)
    for candidate in candidates:
        assert len(set(split_words(candidate))) == len(split_words(candidate))
        _, _, after_first_word = candidate.partition(" ")
        for entity in re.findall(r"(?:\S*[A-Z\d][\w.]*(?: juta| bilion)? ?)+", after_first_word):
            assert re.search(rf"{re.escape(entity.strip())}(?! juta| bilion)", text)


def test_negated_word_is_never_output_without_its_negation(predictor):
    candidates = predict_candidates(predictor, "Tambang feri tidak naik tahun depan, kata pengendali jeti itu.")
    word_sets = [set(split_words(candidate)) for candidate in candidates if "naik" in split_words(candidate)]
    assert word_sets
    assert all(words & {"tidak", "tak"} for words in word_sets)


def test_review_flags_dropped_negation(predictor):
    text = "Cuaca baik. Polis menahan lima lelaki di Jalan Kenari, namun barang kemas itu belum ditemukan."
    candidates = predictor.predict([text], candidates=10, max_words=4)[0]["candidates"]
    assert any(candidate["review"] for candidate in candidates)
    for candidate in candidates:
        assert candidate["support"] in text
        is_mismatch = ("belum" in candidate["support"]) != ("belum" in split_words(candidate["headline"]))
        assert candidate["review"] == is_mismatch


@pytest.mark.parametrize("max_words", [1, 4])
def test_max_words_limits_every_headline(predictor, sample_rows, max_words):
    headlines = predict_headlines(predictor, *(row["text"] for row in sample_rows), max_words=max_words)
    assert {len(generated.split()) for generated in headlines} <= set(range(1, max_words + 1))


@pytest.mark.parametrize(
    ("source", "options", "expected_message"),
    [
        (["Banjir"], {"candidates": 11}, "--candidates must be from 1 to 10, not 11"),
        (["Banjir"], {"max_words": 0}, "--max-words must be at least 1, not 0"),
        ("Banjir di Kelantan", {}, "in a list"),
    ],
)
def test_predict_rejects_invalid_arguments(predictor, source, options, expected_message):
    with pytest.raises(InputError, match=expected_message):
        predictor.predict(source, **options)


def test_predict_preserves_dataframe_columns_and_index(predictor):
    frame = pandas.DataFrame({"Kandungan": ["Harga naik", None], "headline": ["lama", "lama"]}, index=["a", "b"])
    result = predictor.predict(frame)
    assert (result.input_headline["a"], result.headline["b"], result.error["b"]) == ("lama", "", "the text is empty")


def test_evaluate_computes_rouge_oov_rates_and_lead_baseline(predictor):
    rows = [{"text": "IPOH: Harga zzz naik.", "title": "Harga zzz, qqq gajah"}, {"text": "", "title": "Gajah"}]
    metrics = predictor.evaluate(rows)
    expected_rouge = compute_rouge([row["title"] for row in rows], predict_headlines(predictor, *rows))
    assert metrics["rouge1"] == expected_rouge["rouge1"] > 0
    assert (metrics["oov_rate"], metrics["unwritable_rate"]) == (1 / 5, 3 / 5)
    assert metrics["lead"]["rouge1"] == pytest.approx(2 * 2 / (4 + 3) / 2)


def test_format_1_run_gives_its_stored_predictions():
    expected = read_json(FORMAT_1_DIRECTORY / "answers.json")
    assert headline.load(FORMAT_1_DIRECTORY / "run").predict([row["text"] for row in expected]) == expected


def test_format_1_keras_model_and_vocabulary_load():
    (member, *_) = get_members(keras.saving.load_model(FORMAT_1_DIRECTORY / "run" / "model.keras"))
    stored_vocabulary = read_json(FORMAT_1_DIRECTORY / "run" / "vocabulary.json")
    vocabulary = Vocabulary.from_json(stored_vocabulary)
    assert vocabulary.to_json() == stored_vocabulary
    assert member.embedder.get_layer("tokens").input_dim == vocabulary.size
