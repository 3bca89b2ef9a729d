import itertools

import numpy as np
import pytest

from headline.config import HeadlineConfig
from headline.preprocessing.features import extract_features
from headline.preprocessing.preprocessor import Preprocessor
from headline.preprocessing.token_ids import SPECIAL_TOKENS
from headline.preprocessing.vocabulary import Vocabulary
from headline.syntax.compression_grammar import MAJOR_PENALTY, CompressionGrammar
from headline.syntax.pos_tagger import TaggedWords
from pentad.tensor_ops import to_string_tensor

PREPROCESSOR = Preprocessor(HeadlineConfig())
# Every word is out of vocabulary, so verbs are recognized only by their prefixes.
EMPTY_VOCABULARY = Vocabulary(
    SPECIAL_TOKENS, [[0, 0, 0]] * len(SPECIAL_TOKENS), [False] * len(SPECIAL_TOKENS), len(SPECIAL_TOKENS)
)


def compute_path_cost(sentence, compression):
    source = extract_features(PREPROCESSOR(to_string_tensor([sentence])), EMPTY_VOCABULARY, 24)
    grammar = CompressionGrammar(TaggedWords(source, EMPTY_VOCABULARY))
    words = [word.decode() for word in source.truecased_words[0].numpy()]
    path = [words.index(word) for word in compression.split()]
    transition_cost = sum(grammar.transition_costs[0, start, end] for start, end in itertools.pairwise(path))
    return float(grammar.start_costs[0, path[0]] + transition_cost + grammar.end_costs[0, path[-1]])


@pytest.mark.parametrize(
    ("sentence", "faithful", "unfaithful"),
    [
        ("Polis menahan lelaki yang memukul Aminah.", "Polis menahan lelaki", "Polis menahan Aminah"),
        ("Polis menahan lelaki yang memukul Aminah.", "lelaki memukul Aminah", "Polis memukul Aminah"),
        ("Peguam Rosli ditahan semalam.", "Peguam Rosli ditahan", "Rosli ditahan"),
        ("Ibu kepada Hasnah dilantik semalam.", "Ibu kepada Hasnah dilantik", "Hasnah dilantik"),
        ("Tambang dinaikkan jika harga melonjak.", "Tambang dinaikkan jika harga melonjak", "Tambang dinaikkan"),
        ("Daud sudah menafikan bahawa Salleh dipecat.", "Daud menafikan bahawa Salleh dipecat", "Salleh dipecat"),
        ("Aina mencipta sejarah apabila memenangi emas.", "Aina memenangi emas", "Aina mencipta emas"),
        ("Kedai ditutup, kata Pengurus, Datuk Lim.", "Kedai ditutup kata Lim", "Kedai ditutup Lim"),
        ("Kilang mengambil 15 hingga 18 pekerja.", "Kilang mengambil 15 hingga 18 pekerja", "Kilang mengambil 15"),
    ],
)
def test_unfaithful_compression_gets_major_penalty(sentence, faithful, unfaithful):
    assert compute_path_cost(sentence, faithful) < MAJOR_PENALTY / 2
    assert compute_path_cost(sentence, unfaithful) >= MAJOR_PENALTY


@pytest.mark.parametrize(
    ("sentence", "compression"),
    [
        ("Tambang tidak akan dinaikkan.", "Tambang dinaikkan"),
        ("Guru didakwa memukul murid.", "Guru memukul murid"),
        ("Cukai perlu diturunkan.", "Cukai diturunkan"),
        ("Kamal Idris menemui Zubir Osman.", "Kamal Osman"),
        ("Kamal menemui Zubir.", "Zubir menemui Kamal"),
        ("Kamal ditahan. Zubir dibebaskan.", "Kamal dibebaskan"),
    ],
)
def test_hard_constraint_violation_has_infinite_cost(sentence, compression):
    assert compute_path_cost(sentence, compression) == np.inf
