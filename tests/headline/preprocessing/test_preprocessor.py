import pytest

from headline.preprocessing.cleaner import Cleaner
from headline.preprocessing.preprocessor import MAX_TOKENIZED_CHARACTERS, extract_sentences
from pentad.tensor_ops import to_string_tensor

CLEANER = Cleaner()


def get_sentences(text):
    sentences, _ = extract_sentences(CLEANER, to_string_tensor([text]), MAX_TOKENIZED_CHARACTERS)
    return [sentence.decode() for sentence in sentences.values.numpy()]


@pytest.mark.parametrize(
    "template",
    [
        "KUALA LUMPUR 17 Mei - {}",
        "KANGAR 1 Sept. - {}",
        "Kuala Lumpur: {}",
        "PETALING JAYA &#8211; {}",
        "SEOUL/TOKYO&nbsp;&#x2014; {}",
        "MANCHESTER, England: {}",
        "IPOH, Mac 3 (Bernama) -- {}",
        "Oleh: Aminah Salleh\r\nSHAH ALAM: {}",
        "A+ A- <p><strong>IPOH:</strong> {}</p><script>if (a<b) alert('Hai.')</script>",
        "&lt;p&gt;{}&lt;/p&gt;<!-- iklan --><style>p {{}}",
        "{} - Bernama",
        "{}\n(SUMBER: Harian Contoh)",
        "\ufeff{}-- UTUSAN ONLINE",
    ],
)
def test_cleaning_removes_markup_datelines_and_credits(template):
    assert get_sentences(template.format("Polis tahan suspek.")) == ["Polis tahan suspek."]


@pytest.mark.parametrize(
    "expected",
    [
        ["Polis tahan suspek.", "Siasatan diteruskan."],
        ["Dr. Mahathir lawat Axiata Bhd. semalam."],
        ["Ia milik Maju Sdn. Bhd.", "Nilainya RM1.5 juta."],
        ["“Siapa yang salah?” soal M. Kula.", "“Bukan saya.”"],
        ["Harga <RM5 dan >RM2 naik.", "COVID-19 - dan banjir - puncanya."],
    ],
)
@pytest.mark.parametrize("separator", ["", " ", "\n"])
def test_sentence_boundaries_are_detected(expected, separator):
    assert get_sentences(separator.join(expected)) == expected


def test_hard_wrapped_lines_form_one_sentence():
    text = "Kerajaan negeri hari ini mengumumkan bantuan kepada penduduk\nKota Baru yang\nlemas.\nAkhir\nItu saja."
    assert [len(sentence.split()) for sentence in get_sentences(text)] == [12, 1, 2]
