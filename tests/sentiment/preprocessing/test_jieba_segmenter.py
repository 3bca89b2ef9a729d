import io
import itertools

import jieba
import numpy as np
import pytest
import tensorflow as tf

from pentad.tensor_ops import decode_code_points, to_string_tensor
from sentiment.preprocessing.dictionaries import load_jieba
from sentiment.preprocessing.jieba_segmenter import JiebaSegmenter
from sentiment.preprocessing.segment_ops import shift_right

USER_DICTIONARY = "绝绝子 50 a\n破防了\n天气真 99999\n杭研 0\n"


def segment_texts(segmenter, texts):
    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
    def find_word_starts(text_tensor):
        code_points = decode_code_points(text_tensor)
        row_numbers = code_points.value_rowids() + 1
        return code_points.with_values(segmenter(code_points.values, row_numbers != shift_right(row_numbers)))

    start_masks = find_word_starts(to_string_tensor(texts)).to_list()
    return [
        [text[start:end] for start, end in itertools.pairwise([*np.flatnonzero(is_start), len(is_start)])]
        for text, is_start in zip(texts, start_masks, strict=True)
    ]


@pytest.mark.parametrize("user_dictionary", ["", USER_DICTIONARY], ids=["default-dictionary", "user-dictionary"])
def test_segmentation_matches_jieba(user_dictionary, sample_rows, tmp_path):
    dictionary_path = tmp_path / "words.txt"
    dictionary_path.write_text(user_dictionary, "utf-8")
    segmenter = JiebaSegmenter(*load_jieba(str(dictionary_path) if user_dictionary else None, str))
    reference_tokenizer = jieba.Tokenizer()
    reference_tokenizer.tmp_dir = str(tmp_path)
    reference_tokenizer.load_userdict(io.StringIO(user_dictionary))

    rng = np.random.default_rng(0)
    sample_characters = list("".join(row["text"] for row in sample_rows))
    texts = [
        *(row["text"] for row in sample_rows),
        *("".join(rng.choice(sample_characters, 20)) for _ in range(200)),
        *("".join(rng.choice(list("a1.%+-#好的\r\n 龘丂"), 12)) for _ in range(200)),
        *("", "他来到了网易杭研大厦", "天气真好，绝绝子破防了", "C++和AT&T涨了3.5%"),
    ]
    assert segment_texts(segmenter, texts) == [reference_tokenizer.lcut(text) for text in texts]
