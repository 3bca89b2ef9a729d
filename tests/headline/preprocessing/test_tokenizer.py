from hypothesis import given
from hypothesis import strategies as st

from headline.malay.syllables import split_syllables
from headline.preprocessing.tokenizer import NBSP, tokenize_syllables, tokenize_words
from pentad.tensor_ops import to_string_tensor


def run_tokenizer(tokenizer, text):
    return [token.decode() for token in tokenizer(to_string_tensor([text])).values.numpy()]


def test_compound_words_and_numbers_are_single_tokens():
    expected = [
        *("kanak-kanak", "al-Qur'an", "RM1.5 juta", ",", "kafé"),
        *("RM1,200", "10:30", "dua puluh lima", "-2.1%", "AS$5"),
    ]
    tokens = run_tokenizer(tokenize_words, " ".join(expected).replace(" ,", ","))
    assert [token.replace(NBSP, " ") for token in tokens] == expected


@given(st.text("aiueongykhrstANÉé-'1", min_size=1))
def test_tensorflow_syllabification_matches_python(word):
    assert run_tokenizer(tokenize_syllables, word) == split_syllables(word)
